//===- Tiling.cpp - How a sweep is spread over a GPU ----------------------===//

#include "Tiling.h"

#include "ScheduledTiling.h"
#include "scull/Dialect/Plan/IR/Schedule.h"
#include "scull/Planner/CostModel.h"

#include <numeric>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::simt;

constexpr int64_t kWarp = 32;
/// A block that every target allows, and of which several run side by side.
constexpr int64_t kUsualThreads = 256;
/// For one thread: the elements of a phase, and the 32-bit words that it keeps
/// between phases. The most leave room for arithmetic in 128 registers.
constexpr int64_t kUsualElements = 16;
constexpr int64_t kUsualWords = 64, kMostWords = 96;
/// Several for each multiprocessor of a large GPU.
constexpr int64_t kUsualBlocks = 1024;
/// Bounds the rounding error of what one thread adds up.
constexpr int64_t kMostSteps = 64;
/// So that the partial results of a column sum are small beside its rows.
constexpr int64_t kRowsPerPartial = 16;

/// Of a contraction's tile: the threads along its rows and along its columns,
/// and the elements that each has along either.
constexpr int64_t kSideThreads = 16, kSideElements = 4;
/// So many blocks of a contraction keep a large GPU busy.
constexpr int64_t kBusyBlocks = 256;
/// The terms that one block sums: enough to repay a partial result, and few
/// enough to bound its rounding error.
constexpr int64_t kLeastTerms = 512, kMostTerms = 16384;

/// How many blocks share the terms of each of so many `tiles` of `product`.
static Size countSplits(const Product &product, ArrayRef<Size> sizes,
                        Size tiles) {
  Size terms = product.countTerms(sizes);
  return max(max(min(kBusyBlocks / tiles, terms / kLeastTerms),
                 ceilDiv(terms, kMostTerms)),
             1);
}

int64_t simt::getContiguousDim(const TileBuffer &buffer, ArrayRef<Size> sizes) {
  for (int64_t dim : llvm::reverse(buffer.dims))
    if (!sizes[dim].is(1))
      return dim;
  return -1;
}

int64_t Tiling::countOwn(ArrayRef<int64_t> dims) const {
  int64_t count = 1;
  for (int64_t dim : dims)
    count = std::min<int64_t>(
        count * std::min<int64_t>(countOwn(dim), INT16_MAX), INT16_MAX);
  return count;
}

namespace {
class Chooser {
public:
  Chooser(const SweepInfo &info, ArrayRef<Size> sizes, int64_t maxThreads)
      : info(info), sizes(sizes), maxThreads(maxThreads) {
    tiling.threads.assign(sizes.size(), 1);
    tiling.repeats.assign(sizes.size(), 1);
  }
  std::optional<Tiling> run();
  /// Starts from its own choice, and changes what the schedule sets.
  FailureOr<Tiling> follow(const plan::UserSchedule &schedule);

private:
  void chooseLanes();
  bool fitSlice();
  void fillBlock();
  void chooseSerialDim();
  bool tileProduct(const Product &product);
  /// Multiplies `counts` by up to `factor` in all, from the innermost of `dims`
  /// out, as far as their sizes need it. Gives by how much.
  int64_t grow(SmallVectorImpl<int64_t> &counts, ArrayRef<int64_t> dims,
               int64_t factor);

  /// Gives `dim` as many threads as it can use, up to `most` and up to a block
  /// of `block`.
  void widen(int64_t dim, int64_t most, int64_t block = kUsualThreads);
  /// The pieces of a dimension that are each one thread's at a time.
  int64_t countPieces(int64_t dim) const {
    return llvm::divideCeilSigned(
        std::max<int64_t>(sizes[dim].getStaticOr(INT32_MAX), 1),
        tiling.getVector(dim));
  }
  int64_t countThreads() const { return llvm::product_of(tiling.threads); }
  int64_t countElements() const;
  int64_t countWords() const;
  /// The dimensions that blocks sum over, as they do for `wanted` outputs.
  Dims listSummedDims(function_ref<bool(const TileBuffer &)> wanted) const;

  const SweepInfo &info;
  ArrayRef<Size> sizes;
  int64_t maxThreads;
  Tiling tiling;
};
} // namespace

void Chooser::widen(int64_t dim, int64_t most, int64_t block) {
  int64_t &threads = tiling.threads[dim];
  while (threads < std::min(most, countPieces(dim)) && countThreads() < block)
    threads *= 2;
  if (info.isWhole(dim))
    tiling.repeats[dim] = llvm::divideCeilSigned(countPieces(dim), threads);
}

int64_t Chooser::countElements() const {
  int64_t most = 1;
  for (const PhaseInfo &phase : info.phases)
    most = std::max(most, tiling.countOwn(phase.dims));
  return most;
}

int64_t Chooser::countWords() const {
  int64_t words = 0;
  for (const TileBuffer &buffer : info.buffers) {
    bool isKept = buffer.isInput() ? !buffer.value.hasOneUse() &&
                                         buffer.dims.size() == sizes.size()
                                   : buffer.isReduction() || !buffer.global;
    if (isKept)
      words +=
          tiling.countOwn(buffer.dims) *
          llvm::divideCeilSigned(getElementBytes(buffer.getElementType()), 4);
  }
  return words;
}

Dims Chooser::listSummedDims(
    function_ref<bool(const TileBuffer &)> wanted) const {
  return llvm::filter_to_vector<4>(
      llvm::reverse(info.cutDims), [&](int64_t dim) {
        return !sizes[dim].is(1) &&
               llvm::any_of(info.buffers, [&](const TileBuffer &buffer) {
                 return buffer.isReduction() && !buffer.has(dim) &&
                        wanted(buffer);
               });
      });
}

/// Follows the operand with the most dimensions, and an output if there is a
/// tie.
void Chooser::chooseLanes() {
  auto rank = [&](const TileBuffer &buffer) {
    bool isFactor = info.product &&
                    llvm::any_of(info.product->summed,
                                 [&](int64_t dim) { return buffer.has(dim); });
    return std::pair(
        buffer.global && !isFactor
            ? llvm::count_if(buffer.dims,
                             [&](int64_t dim) { return !sizes[dim].is(1); })
            : 0,
        buffer.isOutput());
  };
  const TileBuffer *leading =
      llvm::max_element(info.buffers, [&](const auto &a, const auto &b) {
        return rank(a) < rank(b);
      });
  tiling.lane = getContiguousDim(*leading, sizes);
  if (tiling.lane < 0)
    return;
  int64_t bytes = 2;
  for (const TileBuffer &buffer : info.buffers)
    if (buffer.global && rank(buffer).first == rank(*leading).first)
      bytes = std::max(bytes, getElementBytes(buffer.getElementType()));
  plan::SweepOp sweep = info.sweep;
  tiling.vector = std::gcd(kAccessBytes / bytes,
                           getKnownDivisor(sweep.getDomain()[tiling.lane]));
}

bool Chooser::fitSlice() {
  if (info.wholeDims.empty())
    return true;
  // A slice of columns takes one line of the cache from each row.
  if (tiling.lane >= 0)
    widen(tiling.lane,
          info.isWhole(tiling.lane) ? kWarp : kWarp / tiling.vector);
  for (int64_t dim : info.wholeDims)
    widen(dim, 1);
  while ((countElements() > kUsualElements || countWords() > kUsualWords) &&
         countThreads() < maxThreads) {
    int64_t dim = *llvm::max_element(info.wholeDims, [&](int64_t a, int64_t b) {
      return tiling.repeats[a] < tiling.repeats[b];
    });
    if (tiling.repeats[dim] == 1)
      return true;
    Tiling narrower = tiling;
    widen(dim, 2 * tiling.threads[dim], maxThreads);
    // The largest block halves the registers that a thread may have, but not
    // those that it needs for addresses and for the values of whole slices.
    if (countThreads() == kMaxThreads && countWords() > kUsualWords &&
        countWords() <= kMostWords && 2 * countElements() <= kMostElements) {
      tiling = std::move(narrower);
      return true;
    }
  }
  return countElements() <= kMostElements && countWords() <= kMostWords;
}

void Chooser::fillBlock() {
  int64_t lane = tiling.lane;
  Dims rows =
      listSummedDims([&](const TileBuffer &sum) { return sum.has(lane); });
  if (info.wholeDims.empty() && lane >= 0) {
    const TileBuffer *crossing =
        llvm::find_if(info.buffers, [&](const TileBuffer &buffer) {
          return buffer.isInput() && buffer.has(lane) &&
                 getContiguousDim(buffer, sizes) != lane;
        });
    if (crossing != info.buffers.end()) {
      // A square of a warp's length, so that both sides move whole lines.
      int64_t other = getContiguousDim(*crossing, sizes);
      widen(lane, kWarp / tiling.vector);
      widen(other, kWarp);
      tiling.repeats[other] = llvm::divideCeilSigned(
          std::min(countPieces(other), kWarp), tiling.threads[other]);
    } else if (!rows.empty()) {
      widen(lane,
            info.sweep->hasAttr(kFinalAttr) ? kWarp / tiling.vector : kWarp);
    } else {
      // A row that may be short leaves threads for other rows.
      widen(lane, sizes[lane].isStatic() || sizes.size() == 1 ? kUsualThreads
                                                              : 2 * kWarp);
    }
  }
  for (int64_t dim : rows)
    widen(dim, kUsualThreads);
  if (lane >= 0 && !info.isWhole(lane) && sizes[lane].isStatic())
    widen(lane, kUsualThreads);
  for (int64_t dim : llvm::reverse(info.cutDims))
    if (dim != lane)
      widen(dim, kUsualThreads);
  // Narrow accesses need several in flight to fill the memory's pipeline.
  if (lane >= 0 && info.wholeDims.empty() && countElements() == 1)
    tiling.repeats[lane] = std::min<int64_t>(
        llvm::divideCeilSigned(countPieces(lane), tiling.threads[lane]), 4);
}

void Chooser::chooseSerialDim() {
  Dims dims = listSummedDims(
      [&](const TileBuffer &sum) { return sum.has(tiling.lane); });
  if (dims.empty())
    dims = listSummedDims([](const TileBuffer &) { return true; });
  auto countTiles = [&](int64_t dim) {
    return sizes[dim].getStaticOr(INT64_MAX) / tiling.getTile(dim);
  };
  if (!dims.empty())
    tiling.serial = *llvm::max_element(dims, [&](int64_t a, int64_t b) {
      return countTiles(a) < countTiles(b);
    });
}

int64_t Chooser::grow(SmallVectorImpl<int64_t> &counts, ArrayRef<int64_t> dims,
                      int64_t factor) {
  int64_t grown = 1;
  for (int64_t dim : llvm::reverse(dims))
    for (; grown < factor &&
           tiling.getTile(dim) < sizes[dim].getStaticOr(INT64_MAX);
         grown *= 2)
      counts[dim] *= 2;
  return grown;
}

/// Fails if several blocks should share the terms, which are whole.
bool Chooser::tileProduct(const Product &product) {
  const Dims &kept = info.buffers[product.result].dims;
  if (tiling.lane < 0 || !llvm::is_contained(kept, tiling.lane)) {
    tiling.lane = kept.back();
    tiling.vector = 1;
  }
  std::array<Dims, 3> sides = {product.own[0], product.own[1], product.batch};
  size_t laneSide = 0;
  while (!llvm::is_contained(sides[laneSide], tiling.lane))
    ++laneSide;
  llvm::erase(sides[laneSide], tiling.lane);
  sides[laneSide].push_back(tiling.lane);
  Dims &rows = sides[laneSide == 0], &columns = sides[laneSide != 0];
  // A thread gains from several elements only if they share their factors.
  bool isReused = !rows.empty() && !columns.empty();
  tiling.vector =
      isReused && laneSide != 2 ? std::min(tiling.vector, kSideElements) : 1;
  if (laneSide == 2)
    grow(tiling.threads, tiling.lane, isReused ? kSideElements : kWarp);
  auto spread = [&](ArrayRef<int64_t> dims, int64_t most, int64_t block) {
    return grow(tiling.threads, dims, std::min(most, block / countThreads()));
  };
  int64_t across = spread(columns, kSideThreads, kUsualThreads),
          down = spread(rows, kSideThreads, kUsualThreads);
  auto countTiles = [&] {
    int64_t tiles = 1;
    for (int64_t dim : kept)
      tiles = plan::multiplySizes(
          tiles,
          llvm::divideCeilSigned(
              std::max<int64_t>(sizes[dim].getStaticOr(plan::kGuessedSize), 1),
              tiling.getTile(dim)));
    return tiles;
  };
  if (std::min(across, down) >= kSideElements) {
    grow(tiling.repeats, columns, kSideElements / tiling.vector);
    grow(tiling.repeats, rows, kSideElements);
    if (countTiles() >= 2 * kBusyBlocks &&
        std::min(across, down) == kSideThreads &&
        getElementBytes(info.buffers[product.result].getElementType()) <= 4)
      grow(tiling.repeats, rows, 2);
  }
  int64_t block = countTiles() > 2 * kBusyBlocks ? kUsualThreads : 2 * kWarp;
  for (const Dims &dims : {columns, rows, sides[2]})
    spread(dims, block, block);
  auto isStatic = [&](int64_t dim) { return sizes[dim].isStatic(); };
  return info.wholeDims.empty() ||
         (llvm::all_of(product.summed, isStatic) &&
          countSplits(product, sizes, countTiles()).is(1));
}

std::optional<Tiling> Chooser::run() {
  if (info.buffers.empty())
    return tiling;
  chooseLanes();
  if (info.product)
    return tileProduct(*info.product) ? std::optional(tiling) : std::nullopt;
  if (!fitSlice())
    return std::nullopt;
  fillBlock();
  chooseSerialDim();
  return tiling;
}

FailureOr<Tiling> Chooser::follow(const plan::UserSchedule &schedule) {
  // A choice that does not fit may once the schedule has changed it.
  (void)run();
  if (failed(applySchedule(info, sizes, schedule, maxThreads, tiling)))
    return failure();
  // The sums of a contraction need no room for the arithmetic of a long phase.
  int64_t most = info.product ? 2 * kMostElements : kMostElements;
  if (countElements() > most || countWords() > kMostWords ||
      llvm::any_of(tiling.repeats,
                   [](int64_t repeats) { return repeats > kMostElements; }))
    return plan::refuseSchedule(info.sweep, getBlamedKey(schedule))
           << "a thread would hold " << countElements()
           << " elements of a phase and keep " << countWords()
           << " words, where its registers take " << most << " and "
           << kMostWords << ", and " << kMostElements << " along a dimension";
  if (!info.product)
    chooseSerialDim();
  return tiling;
}

FailureOr<Tiling> Tiling::follow(const SweepInfo &info, ArrayRef<Size> sizes,
                                 const Hardware &target) {
  FailureOr<plan::UserSchedule> schedule = plan::UserSchedule::of(info.sweep);
  if (failed(schedule) || failed(checkSchedule(info, sizes, *schedule)))
    return failure();
  return Chooser(info, sizes, target.maxThreads).follow(*schedule);
}

std::optional<Tiling> Tiling::choose(const SweepInfo &info,
                                     ArrayRef<Size> sizes,
                                     const Hardware &target) {
  if (!info.product && llvm::any_of(info.wholeDims, [&](int64_t dim) {
        return !sizes[dim].isStatic();
      }))
    return std::nullopt;
  return Chooser(info, sizes, target.maxThreads).run();
}

Attribute Tiling::toAttr(Builder &b) const {
  return b.getDictionaryAttr({{"threads", b.getDenseI64ArrayAttr(threads)},
                              {"repeats", b.getDenseI64ArrayAttr(repeats)},
                              {"lane", b.getI64IntegerAttr(lane)},
                              {"vector", b.getI64IntegerAttr(vector)},
                              {"serial", b.getI64IntegerAttr(serial)}});
}

FailureOr<Tiling> Tiling::of(const SweepInfo &info) {
  plan::SweepOp sweep = info.sweep;
  auto fields = sweep->getAttrOfType<DictionaryAttr>(kTilingAttr);
  auto getList = [&](StringRef name) {
    auto list = fields ? fields.getAs<DenseI64ArrayAttr>(name) : nullptr;
    return SmallVector<int64_t>(list ? list.asArrayRef() : ArrayRef<int64_t>());
  };
  auto getNumber = [&](StringRef name) {
    auto number = fields ? fields.getAs<IntegerAttr>(name) : nullptr;
    return number ? number.getInt() : INT64_MAX;
  };
  Tiling tiling = {getList("threads"), getList("repeats"), getNumber("lane"),
                   getNumber("vector"), getNumber("serial")};
  auto isPowerUpTo = [](int64_t number, int64_t most) {
    return number > 0 && number <= most && llvm::isPowerOf2_64(number);
  };
  int64_t rank = sweep.getRank(), block = 1;
  bool isValid =
      std::ssize(tiling.threads) == rank &&
      std::ssize(tiling.repeats) == rank && tiling.lane < rank &&
      isPowerUpTo(tiling.vector, kAccessBytes) &&
      (tiling.serial < 0 ||
       (!info.product && llvm::is_contained(info.cutDims, tiling.serial)));
  for (int64_t dim = 0; isValid && dim < rank; ++dim)
    isValid = isPowerUpTo(tiling.threads[dim], kMaxThreads) &&
              (block *= tiling.threads[dim]) <= kMaxThreads &&
              tiling.repeats[dim] > 0 && tiling.repeats[dim] <= kMostElements;
  if (!isValid)
    return sweep.emitOpError("needs a valid ")
           << kTilingAttr << ": run scull-gpu-tile first";
  return tiling;
}

Grid::Grid(const SweepInfo &info, const Tiling &tiling, ArrayRef<Size> sizes) {
  for (auto [dim, size] : llvm::enumerate(sizes))
    blocks.push_back(
        info.isWhole(dim) ||
                (info.product && llvm::is_contained(info.product->summed, dim))
            ? 1
            : max(ceilDiv(size, tiling.getTile(dim)), 1));
  if (info.product && info.wholeDims.empty())
    blocks[info.product->summed.front()] =
        countSplits(*info.product, sizes, product(blocks));
  if (tiling.serial < 0)
    return;
  Size tiles = blocks[tiling.serial];
  if (info.sweep->hasAttr(kFinalAttr)) {
    steps = tiles;
    blocks[tiling.serial] = 1;
    return;
  }
  bool sumsColumns = llvm::any_of(info.buffers, [&](const TileBuffer &buffer) {
    return buffer.isReduction() && buffer.has(tiling.lane) &&
           !buffer.has(tiling.serial);
  });
  // A few steps more are cheaper than a second kernel.
  int64_t least = std::max<int64_t>(
      sumsColumns ? kRowsPerPartial / tiling.getTile(tiling.serial) : 0, 4);
  Size wanted = min(max(product(blocks) / kUsualBlocks, least), kMostSteps);
  blocks[tiling.serial] = ceilDiv(tiles, wanted);
  steps = ceilDiv(tiles, blocks[tiling.serial]);
}

Size Grid::countPartials(const TileBuffer &output) const {
  Size count = 1;
  for (auto [dim, along] : llvm::enumerate(blocks))
    if (output.isReduction() && !output.has(dim))
      count = count * along;
  return count;
}

std::optional<TilingSummary> simt::summarizeTiling(plan::SweepOp sweep,
                                                   const Hardware &target) {
  FailureOr<SweepInfo> info = SweepInfo::analyze(sweep);
  auto sizes = llvm::to_vector_of<Size>(sweep.getStaticDomain());
  if (failed(info))
    return std::nullopt;
  std::optional<Tiling> tiling =
      plan::hasTargetSchedule(sweep)
          ? std::optional<Tiling>(Tiling::follow(*info, sizes, target))
          : Tiling::choose(*info, sizes, target);
  if (!tiling)
    return std::nullopt;
  Grid grid(*info, *tiling, sizes);
  TilingSummary summary = {product(grid.blocks).getStatic(), 0};
  TilingSummary::Registers &own = summary.registers.emplace_back();
  for (auto [dim, size] : llvm::enumerate(sweep.getStaticDomain())) {
    summary.tile.push_back(info->isWhole(dim) ? size : tiling->getTile(dim));
    own.extents.push_back(tiling->countOwn(static_cast<int64_t>(dim)));
  }
  summary.slice = summary.tile;
  for (const TileBuffer &buffer : info->buffers)
    if (int64_t rows = grid.countPartials(buffer).getStatic(); rows > 1)
      summary.partialBytes +=
          rows * getElementBytes(buffer.getElementType()) *
          cast<ShapedType>(buffer.global.getType()).getNumElements();
  return summary;
}
