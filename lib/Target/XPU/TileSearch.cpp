//===- TileSearch.cpp - Find the cheapest tile that fits ------------------===//

#include "LanePlan.h"
#include "Partition.h"
#include "VectorUnit.h"
#include "scull/Dialect/Plan/IR/Schedule.h"
#include "scull/Target/XPU/Summary.h"

#include <map>
#include <numeric>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

// Costs are in bytes, and only rank one tile against another.
/// Starting a transfer takes as long as moving this many bytes.
constexpr double kTransferCost = 512;
/// So do one instruction, and the launch that combines partial results.
constexpr double kInstructionCost = 16, kLaunchCost = 16384;
/// A shorter transfer is worth it only where it cannot be avoided, even if it
/// would keep more cores busy.
constexpr int64_t kShortestRun = 512;
constexpr double kShortRunPenalty = 4;
/// Up to this, the idle share of the cores counts a second time.
constexpr double kWorstImbalance = 1.25;
/// In instructions: a fold across lanes, and a barrier.
constexpr double kFoldCost = 40, kBarrierCost = 64;
/// As many cores as this use up a cluster's bandwidth to global memory.
constexpr double kCoresAtBandwidth = 8;
/// Bounds the rounding error of a sum within one tile.
constexpr int64_t kMaxUpdates = 64;
/// What a dimension that is cut, and all whole ones together, are taken to be
/// where they are not known.
constexpr int64_t kGuessedCutSize = 4096;
constexpr double kGuessedSliceSize = 1024;
/// These bound the search, and so the time to compile.
constexpr size_t kMaxOuterChoices = 4;
constexpr int kMaxRefinements = 3;
constexpr double kUnfit = INFINITY;

namespace {
class TileSearch {
public:
  TileSearch(const SweepInfo &info, const Hardware &target);
  std::optional<Tiling> run();
  /// Searches among the tiles that have these extents, where they are not 0.
  /// Fails, with a reason, if none fits.
  llvm::Expected<Tiling> runWith(ArrayRef<int64_t> extents);

private:
  struct Candidate {
    Tiling tiling;
    double cost = kUnfit;
  };
  /// For one element, or for one vector of them.
  struct PhaseCost {
    double scalar = 0, vector = 0, folds = 0;
  };

  void measure(const PhaseInfo &phase);
  /// What a partition takes of what is scarce.
  struct Demand {
    int64_t cores = 0, local = 0, shared = 0, updates = 0;
  };

  Demand measure(const Partition &partition) const;
  bool fits(const Partition &partition) const;
  double getTrafficCost(const Partition &partition,
                        const TileBuffer &buffer) const;
  double getWorkCost(const Partition &partition) const;
  Candidate evaluate(Tiling tiling) const;

  SmallVector<Dims> getOuterChoices() const;
  SmallVector<int64_t> getSmallestTile() const;
  SmallVector<int64_t> getExtents(int64_t dim) const;
  Candidate grow(Tiling tiling) const;
  Candidate refine(Candidate best) const;

  const SweepInfo &info;
  const Hardware &target;
  SmallVector<int64_t> sizes;
  /// Empty, or what `runWith` was given.
  ArrayRef<int64_t> fixed;
  bool isGuess = false;
  SmallVector<PhaseCost> phaseCosts;
  int64_t slots = 0, reads;
};
} // namespace

TileSearch::TileSearch(const SweepInfo &info, const Hardware &target)
    : info(info), target(target),
      sizes(plan::SweepOp(info.sweep).getStaticDomain()),
      reads(Partition::countReads(info)) {
  int64_t unknownWholeDims = llvm::count_if(info.wholeDims, [&](int64_t dim) {
    return ShapedType::isDynamic(sizes[dim]);
  });
  for (auto [dim, size] : llvm::enumerate(sizes)) {
    isGuess |= ShapedType::isDynamic(size);
    if (ShapedType::isDynamic(size))
      size =
          info.isWhole(dim)
              ? std::lround(std::pow(kGuessedSliceSize, 1.0 / unknownWholeDims))
              : kGuessedCutSize;
    size = std::max<int64_t>(size, 1);
  }
  // Many guesses must not multiply past what a count can hold.
  for (int64_t total = 1; int64_t &size : llvm::reverse(sizes)) {
    size = std::min(size, (int64_t(1) << 50) / total);
    total *= size;
  }
  for (const PhaseInfo &phase : info.phases)
    measure(phase);
}

void TileSearch::measure(const PhaseInfo &phase) {
  LanePlan plan(phase.op, [&](OpOperand &operand) {
    const TileBuffer *buffer = info.find(operand.get());
    return fitsLane(buffer->getElementType()) &&
           buffer->dims.back() == phase.dims.back();
  });
  slots = std::max(slots, std::min(plan.slots, kMaxSlots));
  PhaseCost &cost = phaseCosts.emplace_back();
  cost.scalar = cost.vector = phase.op->getNumOperands();
  for (Operation *op : plan.ops) {
    Unit unit = plan.getPlace(op).unit;
    cost.scalar += unit != Unit::Uniform;
    cost.vector += unit == Unit::Scalar ? kLanes : unit == Unit::Vector;
  }
  cost.vector += 2.0 * kLanes * plan.runs.size();
  if (!plan.isWorthwhile())
    cost.vector = cost.scalar * kLanes;
  cost.folds = llvm::count_if(plan.outputs,
                              std::mem_fn(&LanePlan::Output::isHorizontal));
}

/// Follows scull-xpu-allocate, which reuses an array for one of the same type.
TileSearch::Demand TileSearch::measure(const Partition &partition) const {
  int64_t cores = partition.groupSize.getStatic(), updates = 0;
  if (cores > target.cores)
    return {cores};
  std::map<std::pair<const void *, int64_t>, SmallVector<int64_t>> live;
  int64_t shared = 0;
  for (const TileBuffer &buffer : info.buffers) {
    Type element = buffer.getElementType();
    int64_t bytes = partition.getArraySize(buffer) * getDeviceBytes(element);
    bool isStreamed = partition.isStreamed(buffer);
    bool isInner = partition.getLevel(buffer) == Level::Inner;
    auto &counts = live[{element.getAsOpaquePointer(), bytes}];
    counts.resize(info.phases.size());
    for (auto [phase, count] : llvm::enumerate(counts))
      if (isStreamed || (!isInner && !partition.staysShared(buffer)) ||
          (isInner && phase >= buffer.writer.value_or(0) &&
           phase <= buffer.lastUser))
        count += 1 + isStreamed + partition.isCompensated(buffer);
    if ((buffer.isReduction() || !isInner) &&
        (isGuess || !partition.countCores(buffer, Role::Peer).is(1)))
      shared += llvm::alignTo(target.cores * bytes, kVectorBytes);
    if (partition.isPartial(buffer))
      updates = std::max(updates, partition.countUpdates(buffer));
  }
  int64_t local =
      (partition.tiling.isPadded ? slots : kMaxSlots) * kVectorBytes +
      reads * (Partition::getLineBytes(reads) + sizeof(int32_t));
  for (const auto &[type, counts] : live)
    local += type.second * *llvm::max_element(counts);
  return {cores, local, shared, updates};
}

bool TileSearch::fits(const Partition &partition) const {
  auto [cores, local, shared, updates] = measure(partition);
  return cores <= target.cores && local <= target.localBudget &&
         shared <= target.sharedBytes && updates <= kMaxUpdates;
}

double TileSearch::getTrafficCost(const Partition &partition,
                                  const TileBuffer &buffer) const {
  SmallVector<int64_t> global = buffer.getGlobalStrides(),
                       local = partition.getLocalStrides(buffer);
  int64_t elements = 1, run = 1;
  for (size_t at : llvm::reverse(llvm::seq(buffer.dims.size()))) {
    int64_t extent = partition.tiling.tile[buffer.dims[at]];
    if (run == elements && global[at] == run && local[at] == run)
      run *= extent;
    elements *= extent;
  }
  if (Partition::isGathered(buffer))
    run = partition.tiling.tile[buffer.dims.back()];
  int64_t bytes = getDeviceBytes(buffer.getElementType());
  int64_t transfers = elements / run;
  double cost = kTransferCost * static_cast<double>(transfers) +
                static_cast<double>(elements * bytes);
  if (run * bytes < kShortestRun && !buffer.dims.empty() &&
      global.back() == 1 && run < sizes[buffer.dims.back()])
    cost *= kShortRunPenalty;

  const Axis &outer = partition.outer, &inner = partition.inner;
  auto count = [](Size size) { return static_cast<double>(size.getStatic()); };
  double own =
      count(outer.steps * inner.steps / partition.countStepsWithin(buffer));
  double all = count(partition.groupSize);
  switch (partition.getLevel(buffer)) {
  case Level::Inner:
    all *= count(outer.tiles * inner.tiles);
    break;
  case Level::Outer:
    all *= count(outer.tiles * inner.clusters);
    break;
  case Level::Kernel:
    all *= count(outer.clusters * inner.clusters);
  }
  // Partial results are read again.
  if (partition.isPartial(buffer) && !partition.countPartials(buffer).is(1))
    all *= 2;
  // The first phase waits for the last step's output, if that has one array.
  if (buffer.writer == 0 && !partition.tiling.streamsOutputs)
    own *= 2;
  return cost * (own + all / count(outer.clusters * inner.clusters) /
                           kCoresAtBandwidth);
}

double TileSearch::getWorkCost(const Partition &partition) const {
  ArrayRef<int64_t> tile = partition.tiling.tile;
  double perStep = 0, exchanges = 0;
  for (auto [phase, cost] : llvm::zip_equal(info.phases, phaseCosts)) {
    double rows = 1;
    int64_t lanes = 1;
    for (int64_t dim : phase.dims)
      rows *= static_cast<double>(std::exchange(lanes, tile[dim]));
    bool isVector = lanes >= kMinLanes && (partition.tiling.isPadded ||
                                           lanes % kLanes == 0 || rows == 1);
    perStep +=
        rows * (isVector ? cost.folds * kFoldCost +
                               cost.vector * llvm::divideCeil(lanes, kLanes)
                         : cost.scalar * lanes);
  }
  double steps = (partition.outer.steps * partition.inner.steps).getStatic();
  for (const TileBuffer &buffer : info.buffers) {
    double peers = partition.countCores(buffer, Role::Peer).getStatic();
    if (!buffer.isReduction() || peers == 1)
      continue;
    int64_t size = partition.getArraySize(buffer);
    double work = size % kLanes ? size : size / kLanes;
    work = partition.isPartial(buffer) ? work + peers : work * peers;
    exchanges += (kBarrierCost + 3 * work) * steps /
                 partition.countStepsWithin(buffer).getStatic();
  }
  return kInstructionCost * (perStep * steps + exchanges);
}

TileSearch::Candidate TileSearch::evaluate(Tiling tiling) const {
  for (auto [extent, wanted] : llvm::zip(tiling.tile, fixed))
    if (wanted && extent != wanted)
      return {std::move(tiling)};
  Partition partition(info, tiling, llvm::to_vector_of<Size>(sizes), target);
  partition.isGuess = isGuess;
  if (!fits(partition))
    return {std::move(tiling)};
  double cost = getWorkCost(partition);
  for (const TileBuffer &buffer : info.buffers)
    if (buffer.global)
      cost += getTrafficCost(partition, buffer);
  if (llvm::any_of(info.buffers, [&](const TileBuffer &buffer) {
        return partition.isPartial(buffer) &&
               !partition.countPartials(buffer).is(1);
      }))
    cost += kLaunchCost;
  double imbalance =
      static_cast<double>(target.clusters * target.cores) *
      (partition.outer.steps * partition.inner.steps).getStatic();
  for (auto [extent, size] : llvm::zip_equal(tiling.tile, sizes))
    imbalance *= static_cast<double>(extent) / static_cast<double>(size);
  return {std::move(tiling), cost * std::min(imbalance, kWorstImbalance)};
}

/// The cut dimensions of each operand that lacks some, outputs first.
SmallVector<Dims> TileSearch::getOuterChoices() const {
  SmallVector<Dims> choices;
  for (const TileBuffer &buffer : llvm::reverse(info.buffers)) {
    Dims dims = llvm::filter_to_vector<4>(
        info.cutDims, [&](int64_t dim) { return buffer.has(dim); });
    if (!dims.empty() && dims != info.cutDims &&
        !llvm::is_contained(choices, dims) && choices.size() < kMaxOuterChoices)
      choices.push_back(dims);
  }
  if (choices.empty() || !info.sweep->hasAttr(kFinalAttr))
    choices.insert(choices.begin(), Dims());
  return choices;
}

/// One element of each cut dimension, and a slice that a whole cluster shares.
SmallVector<int64_t> TileSearch::getSmallestTile() const {
  SmallVector<int64_t> tile(sizes.size(), 1);
  for (int64_t dim : info.wholeDims)
    tile[dim] = sizes[dim];
  for (int64_t cores = 1; cores < target.cores && !tile.empty(); cores *= 2) {
    int64_t &longest = *llvm::max_element(tile);
    longest = llvm::divideCeilSigned(longest, 2);
  }
  for (auto [extent, wanted] : llvm::zip(tile, fixed))
    extent = wanted ? wanted : extent;
  return tile;
}

/// Equal shares of the dimension, and sizes that suit one that is not known.
SmallVector<int64_t> TileSearch::getExtents(int64_t dim) const {
  bool isRow = llvm::any_of(info.phases, [&](const PhaseInfo &phase) {
    return !phase.dims.empty() && phase.dims.back() == dim;
  });
  SmallVector<int64_t> extents;
  auto add = [&](int64_t extent) {
    if (isRow && extent > kLanes)
      extent = llvm::alignTo(extent, kLanes);
    extent = std::min(extent, sizes[dim]);
    if (extent <= target.localBudget)
      extents.push_back(extent);
  };
  for (int64_t power = 1; power <= sizes[dim]; power *= 2) {
    for (int64_t factor : {1, 3, 5, 7}) {
      add(factor * power);
      add(llvm::divideCeilSigned(sizes[dim], factor * power));
    }
  }
  llvm::sort(extents);
  extents.erase(llvm::unique(extents), extents.end());
  return extents;
}

/// Doubles whichever extent is cheapest until none can grow, since small tiles
/// that cannot be vectorised or merged may all cost the same.
TileSearch::Candidate TileSearch::grow(Tiling tiling) const {
  Candidate best = evaluate(std::move(tiling)), current = best;
  while (current.cost != kUnfit) {
    Candidate next;
    for (size_t dim : llvm::reverse(llvm::seq(sizes.size()))) {
      Tiling larger = current.tiling;
      larger.tile[dim] = std::min(2 * larger.tile[dim], sizes[dim]);
      if (larger.tile[dim] == current.tiling.tile[dim])
        continue;
      if (Candidate tried = evaluate(std::move(larger)); tried.cost < next.cost)
        next = std::move(tried);
    }
    current = std::move(next);
    if (current.cost < best.cost)
      best = current;
  }
  return best;
}

/// Tries every extent of one dimension at a time, alone or in exchange for half
/// of another.
TileSearch::Candidate TileSearch::refine(Candidate best) const {
  auto consider = [&](Tiling tiling) {
    if (Candidate tried = evaluate(std::move(tiling)); tried.cost < best.cost)
      best = std::move(tried);
  };
  for (int round = 0; round < kMaxRefinements && best.cost != kUnfit; ++round) {
    double before = best.cost;
    for (size_t dim : llvm::reverse(llvm::seq(sizes.size()))) {
      for (int64_t extent : getExtents(dim)) {
        Tiling tiling = best.tiling;
        bool grows = std::exchange(tiling.tile[dim], extent) < extent;
        consider(tiling);
        for (size_t other : llvm::seq(grows ? sizes.size() : 0)) {
          Tiling traded = tiling;
          traded.tile[other] /= 2;
          if (other != dim && traded.tile[other] > 0)
            consider(std::move(traded));
        }
      }
    }
    if (best.cost == before)
      break;
  }
  return best;
}

std::optional<Tiling> TileSearch::run() {
  Candidate best;
  for (const Dims &outerDims : getOuterChoices()) {
    for (auto [isPadded, streamsOutputs] :
         {std::pair(true, true), {true, false}, {false, true}}) {
      Candidate found = refine(
          grow({getSmallestTile(), outerDims, isPadded, streamsOutputs}));
      if (found.cost < best.cost)
        best = std::move(found);
    }
  }
  return best.cost == kUnfit ? std::nullopt : std::optional(best.tiling);
}

llvm::Expected<Tiling> TileSearch::runWith(ArrayRef<int64_t> extents) {
  fixed = extents;
  SmallVector<int64_t> tile = getSmallestTile();
  // Counting the bytes of such a tile could overflow.
  if (std::accumulate(tile.begin(), tile.end(), 1.0,
                      std::multiplies<double>()) > INT32_MAX)
    return makeError("a core has only {0} bytes of local memory for a tile",
                     target.localBudget);
  if (std::optional<Tiling> found = run())
    return *found;
  Partition partition(info, {tile, getOuterChoices().front(), true, false},
                      llvm::to_vector_of<Size>(sizes), target);
  partition.isGuess = isGuess;
  auto [cores, local, shared, updates] = measure(partition);
  if (cores > target.cores)
    return makeError("a slice would have more tiles than the {0} cores of a "
                     "cluster that share it",
                     target.cores);
  if (local > target.localBudget)
    return makeError("it needs {0} bytes of a core's local memory, which has "
                     "{1} for tiles",
                     local, target.localBudget);
  if (updates > kMaxUpdates)
    return makeError("a sum would take {0} rows of a tile one after another, "
                     "and stays accurate for {1}",
                     updates, kMaxUpdates);
  return makeError("it needs {0} bytes of a cluster's shared memory, which has "
                   "{1}",
                   shared, target.sharedBytes);
}

/// A slice is the tiles that the cores of one group hold, so they differ only
/// along whole dimensions.
FailureOr<Tiling> xpu::followSchedule(const SweepInfo &info,
                                      const Hardware &target) {
  using namespace plan;
  SweepOp sweep = info.sweep;
  FailureOr<UserSchedule> schedule = UserSchedule::of(sweep);
  if (failed(schedule))
    return failure();
  if (schedule->registers || schedule->lanes)
    return refuseSchedule(sweep, schedule->lanes ? kLanesKey : kRegistersKey)
           << "an XPU's core takes one vector of " << kLanes
           << " lanes at a time from its local memory. Set its tile instead";
  StringRef key = schedule->tile ? kTileKey : kSliceKey;
  const auto &given = schedule->tile ? *schedule->tile : *schedule->slice;
  SmallVector<int64_t> extents;
  for (auto [dim, size] : llvm::enumerate(sweep.getStaticDomain())) {
    bool isAll = given[dim] == UserSchedule::kAll;
    if (ShapedType::isDynamic(size) && (isAll || info.isWhole(dim)))
      return refuseSchedule(sweep, key)
             << "a cluster would hold all of dimension " << dim
             << ", whose size is not known";
    if (schedule->slice && !info.isWhole(dim) &&
        (*schedule->slice)[dim] != given[dim])
      return refuseSchedule(sweep, kSliceKey)
             << "on an XPU a slice is as long as the tile, "
             << formatShape(given) << ", along each dimension that is cut";
    int64_t all =
        ShapedType::isStatic(size) ? std::max<int64_t>(size, 1) : INT64_MAX;
    extents.push_back(info.isWhole(dim) && !schedule->tile ? 0
                      : isAll ? all
                              : std::min(given[dim], all));
  }
  llvm::Expected<Tiling> tiling = TileSearch(info, target).runWith(extents);
  if (!tiling)
    return refuseSchedule(sweep, key) << llvm::toString(tiling.takeError());
  return *tiling;
}

std::optional<Tiling> xpu::chooseTiling(const SweepInfo &info,
                                        const Hardware &target) {
  return TileSearch(info, target).run();
}

std::optional<TilingSummary> xpu::summarizeTiling(plan::SweepOp sweep,
                                                  const Hardware &target) {
  FailureOr<SweepInfo> info = SweepInfo::analyze(sweep);
  if (failed(info) ||
      (suitsLibrary(*info) && failed(checkLibrarySchedule(sweep))))
    return std::nullopt;
  if (suitsLibrary(*info))
    return TilingSummary{.tiles = 0, .usesLibrary = true};
  std::optional<Tiling> tiling =
      plan::hasTargetSchedule(sweep)
          ? std::optional<Tiling>(followSchedule(*info, target))
          : chooseTiling(*info, target);
  if (!tiling)
    return std::nullopt;
  Partition partition(*info, *tiling,
                      llvm::to_vector_of<Size>(sweep.getStaticDomain()),
                      target);
  TilingSummary summary = {product(partition.tiles).getStatic(), 0};
  summary.tile.assign(tiling->tile.begin(), tiling->tile.end());
  summary.slice = summary.tile;
  for (int64_t dim : info->wholeDims)
    summary.slice[dim] = sweep.getStaticDomain()[dim];
  summary.registers = {{{1, 1}, kLanes}};
  for (const TileBuffer &buffer : info->buffers) {
    int64_t rows = partition.isPartial(buffer)
                       ? partition.countPartials(buffer).getStatic()
                       : 1;
    if (rows > 1)
      summary.partialBytes +=
          rows * cast<MemRefType>(buffer.global.getType()).getNumElements() *
          getDeviceBytes(buffer.getElementType());
  }
  return summary;
}
