//===- ProductPartition.cpp - How a sweep with contractions is cut --------===//
//
// Each cut across a contraction makes more tasks fetch the same part of an
// operand. So the sweep starts as one task, and is halved along the dimension
// where that costs least, until the tasks are many and fit the cache.
//
//===----------------------------------------------------------------------===//

#include "scull/Target/CPU/Partition.h"

#include "ProductSchedule.h"
#include "Schedule.h"
#include "scull/Dialect/Plan/IR/Contraction.h"
#include "scull/Dialect/Plan/IR/RareSums.h"
#include "scull/Planner/CostModel.h"

#include <numeric>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

// The cycles that a task takes to fetch one vector of an operand.
/// From the shared cache, mostly behind the arithmetic.
constexpr double kStreamCycles = 0.5;
/// The same with no prefetch, as for the factor whose elements are broadcast.
constexpr double kFetchCycles = 2;
constexpr double kCopyCycles = 2;
/// From memory, with nothing to hide behind.
constexpr double kMemoryCycles = 12;
constexpr double kTransposeCycles = 4;
/// The arithmetic of so few rows does not hide a prefetch.
constexpr double kFewRows = 64;
/// To start on a piece of a row of the result.
constexpr double kRowCycles = 4;
/// To start on rows that do not follow the task's last ones.
constexpr double kJumpCycles = 16;

/// What further tasks may cost, as a share of the work. The first few are worth
/// any price, one for each core a high one, a second half of that, and those
/// up to `leastTasks` a fair one.
constexpr int64_t kFewTasks = 4;
constexpr double kPriceOfIdleCores = 0.5;
constexpr double kPriceOfCores = 0.25;
constexpr double kPriceOfEnough = 0.08;
constexpr double kPriceOfMany = 0.01;
/// What stays in the cache may fill so much of it. Panels pass through the
/// rest.
constexpr double kShareOfCache = 0.75;
/// A `?` is cut as if it were only this long, so that the static dimensions
/// give tasks when it turns out short. That is for all of a product's rows.
constexpr int64_t kAssumedSize = 256;

namespace {
/// A tensor that a phase touches.
struct Traffic {
  /// Of the sweep: those of the tensor, and the others of the phase.
  SmallVector<int64_t> own, shared;
  double cyclesPerElement;
};

/// A buffer that a task keeps in the cache.
struct Resident {
  SmallVector<int64_t> dims;
  int64_t bytes;
};

class ProductCutter {
public:
  ProductCutter(SweepOp sweep, const Hardware &target);
  /// Gives the extents of a task.
  SmallVector<int64_t> run() const;

  /// The dimensions of each phase, and its cycles for each element of them.
  SmallVector<std::pair<ArrayRef<int64_t>, double>> work;
  /// The cut dimensions of unknown size that together are a product's rows, the
  /// innermost first.
  SmallVector<int64_t> openRows;

private:
  using Extents = SmallVector<int64_t>;

  void addProduct(linalg::GenericOp phase, const ProductSchedule &schedule);
  SmallVector<Extents> listCuts(const Extents &task, int64_t leastExtent) const;
  std::optional<int64_t> halve(int64_t dim, int64_t extent) const;
  double countTasks(const Extents &task, ArrayRef<int64_t> dims) const;
  double estimateOverhead(const Extents &task) const;
  double estimateFootprint(const Extents &task) const;
  /// Each chooses among the `cuts` of `task`, if one is wanted: the cheapest,
  /// or the one that frees the cache at the least price.
  std::optional<Extents> cutForThreads(const Extents &task,
                                       ArrayRef<Extents> cuts, double cycles,
                                       int64_t cores) const;
  std::optional<Extents> cutForCache(const Extents &task,
                                     ArrayRef<Extents> cuts) const;

  ArrayRef<int64_t> domain, slice;
  const Hardware &target;
  /// What a task's extent must be a multiple of, and be at least.
  Extents sizes, steps, least;
  SmallVector<Traffic> traffic;
  /// Of each contraction: the dimensions of its rows, the outermost first.
  SmallVector<SmallVector<int64_t>> rowDims;
  SmallVector<Resident> residents;
  /// Of all panels, once. With few rows that takes longer than the work.
  double fetchCycles = 0;
  /// Whether a phase besides the contractions reduces.
  bool hasSums = false;
  /// Those along which each cut makes more partial results.
  SmallVector<int64_t> partialDims;
};
} // namespace

static double multiply(ArrayRef<int64_t> extents, ArrayRef<int64_t> dims) {
  double count = 1;
  for (int64_t dim : dims)
    count *= static_cast<double>(extents[dim]);
  return count;
}

/// The dimensions of the sweep for those loops of `phase` that are `wanted`.
static SmallVector<int64_t> getDims(linalg::GenericOp phase,
                                    function_ref<bool(unsigned)> wanted) {
  SmallVector<int64_t> dims;
  for (auto [loop, dim] : llvm::enumerate(getPhaseDims(phase)))
    if (wanted(loop))
      dims.push_back(dim);
  return dims;
}

void ProductCutter::addProduct(linalg::GenericOp phase,
                               const ProductSchedule &schedule) {
  using Source = ProductSchedule::Source;
  ArrayRef<int64_t> dims = getPhaseDims(phase);
  auto lanes = static_cast<double>(schedule.lanes);
  auto addTraffic = [&](function_ref<bool(unsigned)> isOwn, double cycles) {
    traffic.push_back(
        {getDims(phase, isOwn), getDims(phase, std::not_fn(isOwn)), cycles});
  };
  auto addFactor = [&](const Factor &factor, double cycles) {
    AffineMap map = factor.getIndexed().map;
    addTraffic([&](unsigned loop) { return map.isFunctionOfDim(loop); },
               cycles / lanes);
  };
  auto isAmong = [](ArrayRef<unsigned> loops) {
    return [=](unsigned loop) { return llvm::is_contained(loops, loop); };
  };
  addFactor(schedule.panel, schedule.isTransposed ? kTransposeCycles
                            : schedule.source == Source::Packed ? kStreamCycles
                                                                : kCopyCycles);
  Traffic &panels = traffic.back();
  fetchCycles += multiply(sizes, panels.own) * kMemoryCycles / lanes;
  if (multiply(sizes, panels.shared) <= kFewRows)
    panels.cyclesPerElement =
        std::max(panels.cyclesPerElement, kFetchCycles / lanes);
  addFactor(schedule.other,
            schedule.copiesOther ? kTransposeCycles : kFetchCycles);
  addTraffic(
      [&](unsigned loop) {
        return !isAmong(schedule.columnLoops)(loop) &&
               !isAmong(schedule.summedLoops)(loop);
      },
      kRowCycles);
  work.emplace_back(dims, (schedule.isDepthwise ? 2 : 1) / lanes /
                              static_cast<double>(target.vectorUnits));

  // Each panel passes a group of the other factor, and each group the result.
  int64_t bytes = getElementBytes(phase.getOutputs().front().getType());
  auto terms = static_cast<int64_t>(
      std::min(multiply(sizes, getDims(phase, isAmong(schedule.summedLoops))),
               static_cast<double>(kSectionTerms)));
  SmallVector<int64_t> rows = getDims(phase, isAmong(schedule.rowLoops));
  rowDims.push_back(rows);
  if (openRows.size() < 2)
    openRows = llvm::filter_to_vector(llvm::reverse(rows), [&](int64_t dim) {
      return ShapedType::isDynamic(domain[dim]) &&
             slice[dim] != SweepOp::kWhole;
    });
  residents.push_back(
      {rows, (std::min(terms, kGroupTerms) + schedule.getWidth()) * bytes});
  if (terms > kGroupTerms && isa<BlockArgument>(phase.getOutputs().front())) {
    llvm::append_range(rows, getDims(phase, isAmong(schedule.columnLoops)));
    residents.push_back({rows, bytes});
  }

  int64_t step = schedule.getWidth();
  for (unsigned loop : llvm::reverse(schedule.columnLoops)) {
    steps[dims[loop]] = std::lcm(steps[dims[loop]], step);
    step /= std::gcd(step, sizes[dims[loop]]);
  }
}

ProductCutter::ProductCutter(SweepOp sweep, const Hardware &target)
    : domain(sweep.getStaticDomain()), slice(sweep.getSlice()), target(target),
      steps(sweep.getRank(), 1), least(sweep.getRank(), 1) {
  for (const SweepOperand &operand : sweep.getSweepOperands())
    for (int64_t dim : llvm::seq(sweep.getRank()))
      if (operand.isReduction() && !operand.has(dim) && !sweep.isWhole(dim))
        partialDims.push_back(dim);
  for (auto [size, extent, floor] :
       llvm::zip_equal(sweep.getStaticDomain(), sweep.getSlice(), least)) {
    bool isKnown = ShapedType::isStatic(size);
    sizes.push_back(isKnown ? std::max<int64_t>(size, 1)
                            : std::max(kAssumedSize, extent));
    floor = isKnown ? 1 : extent;
  }
  for (auto phase : sweep.getOps<linalg::GenericOp>()) {
    if (getPhaseDims(phase).size() != phase.getNumLoops())
      continue;
    if (std::optional<Factors> factors = matchContraction(phase))
      addProduct(phase, ProductSchedule(phase, *factors, target));
    else if (!getRareMask(phase))
      work.emplace_back(
          getPhaseDims(phase),
          static_cast<double>(estimateWork(phase) * getLaneBytes(phase)) /
              static_cast<double>(target.vectorBytes * target.vectorUnits));
    for (OpOperand &output : phase.getDpsInitsMutable()) {
      AffineMap map = phase.getMatchingIndexingMap(&output);
      hasSums |=
          !isContraction(phase) && map.getNumResults() < map.getNumDims();
      if (!isa<BlockArgument>(output.get()))
        residents.push_back(
            {getDims(phase,
                     [&](unsigned loop) { return map.isFunctionOfDim(loop); }),
             getElementBytes(output.get().getType())});
    }
  }
  for (int64_t dim : llvm::drop_begin(openRows, !openRows.empty()))
    sizes[dim] = least[dim];
  // The task's extent along an open row follows from that along the one inside.
  if (llvm::any_of(openRows, [&](int64_t dim) {
        return llvm::is_contained(partialDims, dim);
      }))
    partialDims.append(openRows);
}

/// Prefers equal tasks, whose loops have static bounds, and an even number.
std::optional<int64_t> ProductCutter::halve(int64_t dim, int64_t extent) const {
  int64_t units = llvm::divideCeilSigned(sizes[dim], steps[dim]);
  int64_t count = llvm::divideCeilSigned(sizes[dim], extent);
  int64_t next = std::min(2 * count, units);
  for (int64_t each = next; each <= 3 * count && count > 1; each += 2)
    if (units % each == 0) {
      next = each;
      break;
    }
  int64_t halved = llvm::divideCeilSigned(units, next) * steps[dim];
  if (slice[dim] == SweepOp::kWhole || halved >= extent || halved < least[dim])
    return std::nullopt;
  return halved;
}

SmallVector<ProductCutter::Extents>
ProductCutter::listCuts(const Extents &task, int64_t leastExtent) const {
  SmallVector<Extents> cuts;
  for (int64_t dim : llvm::seq(std::ssize(task)))
    if (int64_t extent = halve(dim, task[dim]).value_or(0);
        extent >= leastExtent)
      cuts.emplace_back(task)[dim] = extent;
  return cuts;
}

double ProductCutter::countTasks(const Extents &task,
                                 ArrayRef<int64_t> dims) const {
  double count = 1;
  for (int64_t dim : dims)
    count *= static_cast<double>(llvm::divideCeilSigned(sizes[dim], task[dim]));
  return count;
}

double ProductCutter::estimateOverhead(const Extents &task) const {
  double cycles = 0;
  for (const auto &[own, shared, cyclesPerElement] : traffic)
    cycles += multiply(sizes, own) * cyclesPerElement *
              (countTasks(task, shared) - 1);
  for (ArrayRef<int64_t> dims : rowDims) {
    while (!dims.empty() && countTasks(task, dims.back()) == 1)
      dims = dims.drop_back();
    if (dims.size() > 1)
      cycles += multiply(sizes, dims.drop_back()) *
                (countTasks(task, dims.back()) - 1) * kJumpCycles;
  }
  return cycles;
}

double ProductCutter::estimateFootprint(const Extents &task) const {
  double total = 0;
  for (const auto &[dims, bytes] : residents)
    total += multiply(task, dims) * static_cast<double>(bytes);
  return total;
}

std::optional<ProductCutter::Extents>
ProductCutter::cutForThreads(const Extents &task, ArrayRef<Extents> cuts,
                             double cycles, int64_t cores) const {
  auto all = llvm::to_vector(llvm::seq(std::ssize(sizes)));
  double tasks = countTasks(task, all);
  if (cuts.empty() || std::max(cycles, fetchCycles) / tasks <
                          static_cast<double>(2 * target.leastTaskCycles))
    return std::nullopt;
  // Cores come in pairs, of which one waits while the other does an odd task.
  auto estimateLoss = [&](const Extents &cut) {
    double count = countTasks(cut, all);
    return estimateOverhead(cut) + std::fmod(count, 2) * cycles / count;
  };
  const Extents &best = *std::ranges::min_element(cuts, {}, estimateLoss);
  double price = tasks < static_cast<double>(cores)       ? kPriceOfIdleCores
                 : tasks < static_cast<double>(2 * cores) ? kPriceOfCores
                 : tasks < static_cast<double>(target.leastTasks)
                     ? kPriceOfEnough
                     : kPriceOfMany;
  if (tasks >= kFewTasks &&
      estimateLoss(best) > std::max(price * cycles, estimateLoss(task)))
    return std::nullopt;
  return best;
}

std::optional<ProductCutter::Extents>
ProductCutter::cutForCache(const Extents &task, ArrayRef<Extents> cuts) const {
  double footprint = estimateFootprint(task), overhead = estimateOverhead(task);
  if (footprint <= static_cast<double>(target.coreCacheBytes) * kShareOfCache)
    return std::nullopt;
  std::optional<Extents> best;
  double leastPrice = INFINITY;
  for (const Extents &cut : cuts) {
    // Past the planner's least slice, fetching again costs more than missing.
    bool isTooFine = llvm::any_of(llvm::seq(cut.size()), [&](size_t dim) {
      return cut[dim] != task[dim] && 4 * cut[dim] < 3 * slice[dim];
    });
    double saved = footprint - estimateFootprint(cut);
    if (isTooFine || saved <= 0)
      continue;
    if (double price = (estimateOverhead(cut) - overhead) / saved;
        price < leastPrice) {
      leastPrice = price;
      best = cut;
    }
  }
  return best;
}

SmallVector<int64_t> ProductCutter::run() const {
  auto all = llvm::to_vector(llvm::seq(std::ssize(sizes)));
  double cycles = 0;
  for (const auto &[dims, cyclesPerElement] : work)
    cycles += multiply(sizes, dims) * cyclesPerElement;
  Extents task = llvm::map_to_vector(all, [&](int64_t dim) {
    return roundUp(sizes[dim], steps[dim]).getStatic();
  });
  while (true) {
    SmallVector<Extents> cuts = listCuts(task, 1);
    std::optional<Extents> next = cutForThreads(task, cuts, cycles, 0);
    if (!next)
      next = cutForCache(task, cuts);
    if (!next)
      break;
    task = *next;
  }
  // No bit may depend on the cores. The order of a sum depends on the number of
  // its partial results, and on whether the loops around it fill a vector.
  int64_t leastExtent =
      hasSums ? target.vectorBytes / int64_t{sizeof(float)} : 1;
  while (countTasks(task, all) < static_cast<double>(2 * target.cores)) {
    SmallVector<Extents> cuts = listCuts(task, leastExtent);
    llvm::erase_if(cuts, [&](const Extents &cut) {
      return llvm::any_of(partialDims,
                          [&](int64_t dim) { return cut[dim] != task[dim]; });
    });
    std::optional<Extents> next =
        cutForThreads(task, cuts, cycles, target.cores);
    if (!next)
      break;
    task = *next;
  }
  return task;
}

void Partition::cutForProducts(SweepOp sweep, ArrayRef<Size> extents,
                               const Hardware &target) {
  ProductCutter cutter(sweep, target);
  for (auto [dim, extent] : llvm::enumerate(cutter.run()))
    task.push_back(sweep.isWhole(dim) ||
                           extent >= extents[dim].getStaticOr(INT64_MAX)
                       ? extents[dim]
                       : extent);
  // Where a row of an image is short, a task takes several.
  Size spare = 1;
  for (int64_t dim : cutter.openRows) {
    task[dim] = task[dim] * spare;
    spare = max(task[dim] / extents[dim], 1);
  }
  slice = task;
  // In 1024ths, since most phases take far less than a cycle for an element.
  cycles = movedBytes / target.lineBytes;
  for (const auto &[dims, cyclesPerElement] : cutter.work) {
    Size elements = 1;
    for (int64_t dim : dims)
      elements = elements * extents[dim];
    cycles = cycles +
             elements / 1024 * static_cast<int64_t>(cyclesPerElement * 1024);
  }
}
