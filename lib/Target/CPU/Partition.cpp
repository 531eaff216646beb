//===- Partition.cpp - How a sweep is cut for a CPU -----------------------===//
//
// A task is sized by its estimated cost, so a small sweep is shared only where
// that repays the handover. Nothing here depends on the number of threads, so
// neither does a bit of any result.
//
//===----------------------------------------------------------------------===//

#include "scull/Target/CPU/Partition.h"

#include "Schedule.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/Plan/IR/Contraction.h"
#include "scull/Dialect/Plan/IR/RareSums.h"
#include "scull/Dialect/Plan/IR/Schedule.h"
#include "scull/Planner/CostModel.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

/// Cuts along a contiguous dimension fall on cache lines for every type.
constexpr int64_t kContiguousStep = 64;
/// Rows that share one update of a column's accumulator.
constexpr int64_t kJammedRows = 4;
/// A task takes this many rows of a column reduction, so that writing and
/// adding up its partial result costs a few percent of reading them.
constexpr int64_t kRowsPerPartial = 64;
/// Runs that are long enough for the prefetcher, when many rows are taken.
constexpr int64_t kColumnsPerPartial = 4096;
/// A transposed operand is read in long runs of enough rows to fill cache lines
/// of the others.
constexpr int64_t kTransposedRun = 1024;
constexpr int64_t kTransposedRows = 32;
/// Where tensors are read in both orders, each needs long runs.
constexpr int64_t kSquareSide = 256;
/// What does not fit in a core's own cache reaches it at about this rate.
constexpr int64_t kBytesPerCycle = 16;

namespace {
/// The least extent of a tile along one dimension, and what it is a multiple
/// of.
struct Grain {
  Size least = 1;
  int64_t step = 1;
};
} // namespace

/// Starts from the least tile, and grows it from the innermost dimension out
/// until it has about `elements`. Tiles of one dimension are about equal. No
/// size is 0.
static SmallVector<Size> growTile(ArrayRef<Size> sizes, ArrayRef<Grain> grains,
                                  int64_t elements) {
  SmallVector<Size> tile;
  for (auto [size, grain] : llvm::zip_equal(sizes, grains))
    tile.push_back(grain.least.isSameAs(size) || grain.least.is(1)
                       ? grain.least
                       : min(size, grain.least));
  for (size_t dim : llvm::reverse(llvm::seq(sizes.size()))) {
    // A short row stays static beside a `?`, which the vectoriser relies on.
    if (sizes[dim].getStaticOr(INT64_MAX) <= grains[dim].step)
      tile[dim] = sizes[dim];
    if (tile[dim].isSameAs(sizes[dim]))
      continue;
    Size least = std::exchange(tile[dim], 1);
    Size wanted = max(elements / product(tile), least);
    Size count = max(roundUp(sizes[dim], grains[dim].step) / wanted, 1);
    tile[dim] = roundUp(ceilDiv(sizes[dim], count), grains[dim].step);
    // Left a multiple of the step, so that full tiles are known to need no
    // tail.
    if (sizes[dim].isStatic() && tile[dim].isStatic())
      tile[dim] = min(tile[dim], sizes[dim]);
  }
  return tile;
}

/// Whether `operand` sums over `dim`, and is not much smaller than the part of
/// the domain inside `dim`, so that a task with few rows would be mostly its
/// partial.
static bool isColumnReduction(SweepOp sweep, const SweepOperand &operand,
                              int64_t dim) {
  if (!operand.isReduction() || operand.has(dim) || sweep.isWhole(dim))
    return false;
  bool hasInnerDim = false;
  for (int64_t inner : llvm::seq(dim + 1, sweep.getRank())) {
    hasInnerDim |= operand.has(inner);
    if (!operand.has(inner) &&
        sweep.getStaticDomain()[inner] >= kRowsPerPartial)
      return false;
  }
  return hasInnerDim;
}

static SmallVector<int64_t> getColumnReducedDims(SweepOp sweep) {
  return llvm::filter_to_vector(llvm::seq(sweep.getRank()), [&](int64_t dim) {
    return llvm::any_of(sweep.getSweepOperands(), [&](const auto &operand) {
      return isColumnReduction(sweep, operand, dim);
    });
  });
}

/// With a guess for each `?`.
static int64_t countElements(SweepOp sweep, ArrayRef<int64_t> dims) {
  int64_t count = 1;
  for (int64_t dim : dims) {
    int64_t size = sweep.getStaticDomain()[dim];
    count =
        multiplySizes(count, ShapedType::isDynamic(size) ? kGuessedSize : size);
  }
  return count;
}

/// Those of the phase with the most elements. That lacks some only where phases
/// run along rows of different lengths, which are then whole.
static SmallVector<int64_t> findMainDims(SweepOp sweep) {
  auto all = llvm::to_vector(llvm::seq(sweep.getRank()));
  ArrayRef<int64_t> main;
  for (auto phase : sweep.getOps<linalg::GenericOp>()) {
    ArrayRef<int64_t> dims = getPhaseDims(phase);
    if (phase.getNumLoops() == sweep.getRank())
      return all;
    if (countElements(sweep, dims) > countElements(sweep, main))
      main = dims;
  }
  return llvm::filter_to_vector(all, [&](int64_t dim) {
    return llvm::is_contained(main, dim) || !sweep.isWhole(dim);
  });
}

bool Partition::isLarge(SweepOp sweep, ArrayRef<int64_t> dims) const {
  return dims.size() >= mainDims.size() &&
         countElements(sweep, dims) >= countElements(sweep, mainDims) / 4;
}

int64_t Partition::estimateCycles(SweepOp sweep, const Hardware &target) const {
  int64_t instructions = 1;
  for (auto phase : sweep.getOps<linalg::GenericOp>())
    if ((phase.getNumLoops() == sweep.getRank() ||
         isLarge(sweep, getPhaseDims(phase))) &&
        !getRareMask(phase))
      instructions += estimateWork(phase) * kContiguousStep *
                      getLaneBytes(phase) / target.vectorBytes;
  return llvm::divideCeilSigned(instructions, target.vectorUnits);
}

/// Around a rare sum lies a long chain of dependent instructions for each row.
/// Several rows at once share it, but overflow the first-level cache, which
/// costs more in a sweep that prefetches.
static int64_t chooseSliceElements(SweepOp sweep, const Hardware &target,
                                   bool prefetches) {
  constexpr int64_t kGrowth = 4;
  return !prefetches &&
                 llvm::any_of(sweep.getOps<linalg::GenericOp>(), getRareMask)
             ? kGrowth * target.sliceElements
             : target.sliceElements;
}

/// Whether a slice has so few elements that a tile of many still fits.
static bool hasShortSlices(SweepOp sweep, ArrayRef<int64_t> dims) {
  auto whole = llvm::filter_to_vector(
      dims, [&](int64_t dim) { return sweep.isWhole(dim); });
  return countElements(sweep, whole) <= kTransposedRows;
}

/// Its least extents along a transposed operand's rows, and across them.
static std::pair<int64_t, int64_t> chooseTransposedTile(SweepOp sweep,
                                                        bool hasPhases) {
  if (hasPhases)
    return {kContiguousStep, kTransposedRows};
  auto isInOrder = [&](const SweepOperand &input) {
    return llvm::equal(input.dims, llvm::seq(sweep.getRank()));
  };
  if (llvm::any_of(
          llvm::drop_end(sweep.getSweepOperands(), sweep.getOutputs().size()),
          isInOrder))
    return {kSquareSide, kSquareSide};
  return {kTransposedRun, kTransposedRows};
}

void Partition::cutForMemory(SweepOp sweep, ArrayRef<Size> all,
                             const Hardware &target) {
  int64_t rank = sweep.getRank();
  SmallVector<Size> extents(rank, 1);
  for (int64_t dim : mainDims)
    extents[dim] = all[dim];
  SmallVector<Grain> grains(rank);
  for (auto [grain, least] : llvm::zip_equal(grains, sweep.getSlice()))
    grain.least = least;
  bool hasPhases = !llvm::hasSingleElement(sweep.getOps<linalg::GenericOp>());
  auto [run, rows] = chooseTransposedTile(sweep, hasPhases);
  auto allowTransposing = [&](int64_t contiguous) {
    if (hasPhases && !hasShortSlices(sweep, mainDims))
      return;
    grains[contiguous] = {max(grains[contiguous].least, run), kContiguousStep};
    grains[rank - 1] = {max(grains[rank - 1].least, rows), kTransposedRows};
  };
  for (const SweepOperand &operand : sweep.getSweepOperands()) {
    if (operand.dims.empty())
      continue;
    if (operand.dims.back() == rank - 1)
      grains[rank - 1].step = kContiguousStep;
    if (!llvm::is_sorted(operand.dims))
      allowTransposing(operand.dims.back());
  }
  for (auto phase : sweep.getOps<linalg::GenericOp>())
    if (std::optional<unsigned> row = findRowOfReads(phase);
        row && *row + 1 < getPhaseDims(phase).size())
      allowTransposing(getPhaseDims(phase)[*row]);
  SmallVector<int64_t> reduced = getColumnReducedDims(sweep);
  if (!reduced.empty() && !hasPhases)
    grains[reduced.back()].step =
        std::max(grains[reduced.back()].step, kJammedRows);
  for (int64_t dim : llvm::seq(rank))
    if (sweep.isWhole(dim))
      grains[dim].least = extents[dim];

  int64_t stepCycles = estimateCycles(sweep, target);
  cycles = product(extents) / kContiguousStep * stepCycles +
           max(movedBytes - target.coreCacheBytes, 0) / kBytesPerCycle;
  // It is static, so that a dimension which a task always spans is known to be.
  int64_t taskElements = std::min(
      target.taskElements,
      std::max(product(extents).getStaticOr(INT64_MAX) / target.leastTasks,
               target.leastTaskCycles * kContiguousStep / stepCycles));
  if (hasPhases) {
    slice =
        growTile(extents, grains,
                 chooseSliceElements(sweep, target, wantsPrefetches(target)));
    for (auto [grain, extent] : llvm::zip_equal(grains, slice))
      grain = {extent, extent.getStaticOr(grain.step)};
  }
  if (!reduced.empty()) {
    Grain &columns = grains.back();
    if (!sweep.isWhole(rank - 1))
      columns.least = max(columns.least, kColumnsPerPartial);
    // Where rows are few and cannot be cut, parallelism comes first.
    Size rows = kRowsPerPartial;
    Size columnTasks = max(extents.back() / columns.least, 1);
    for (int64_t dim : llvm::reverse(reduced)) {
      Size affordable = max(extents[dim] * columnTasks / target.leastTasks, 1);
      grains[dim].least = max(grains[dim].least, min(rows, affordable));
      rows = ceilDiv(rows, extents[dim]);
    }
  }
  task = growTile(extents, grains, taskElements);
  if (!hasPhases)
    slice = task;
  for (int64_t dim : llvm::seq(rank))
    if (!llvm::is_contained(mainDims, dim))
      task[dim] = slice[dim] = all[dim];
}

/// The early steps of a stencil take their parts of buffers that are no
/// operands.
static int64_t countBytesOfHalos(SweepOp sweep) {
  DenseMap<Value, int64_t> bytes;
  for (auto part : sweep.getOps<memref::SubViewOp>()) {
    Value window = part.getSource();
    auto view = window.getDefiningOp<memref::ReinterpretCastOp>();
    if (window.getParentBlock() != sweep.getBody())
      bytes[view ? view.getSource() : window] = estimateBytes(window);
  }
  return llvm::sum_of(llvm::make_second_range(bytes), int64_t(0));
}

Partition::Partition(ImplicitLocOpBuilder &builder, SweepOp sweep,
                     const Hardware &target)
    : sizes(toSizes(builder, sweep.getDomain())),
      mainDims(findMainDims(sweep)) {
  // An empty dimension is cut like one of size 1, so that nothing divides by 0.
  auto extents =
      llvm::map_to_vector(sizes, [](Size size) { return max(size, 1); });
  for (const SweepOperand &operand : sweep.getSweepOperands())
    movedBytes = movedBytes + product(getSizes(builder, operand.value)) *
                                  getElementBytes(operand.value.getType());
  movedBytes = movedBytes + countBytesOfHalos(sweep);
  if (llvm::any_of(sweep.getOps<linalg::GenericOp>(), isContraction))
    cutForProducts(sweep, extents, target);
  else
    cutForMemory(sweep, extents, target);
  if (hasTargetSchedule(sweep))
    follow(sweep, extents, target);
  for (int64_t dim : llvm::seq(sweep.getRank()))
    counts.push_back(task[dim].isSameAs(extents[dim])
                         ? 1
                         : ceilDiv(extents[dim], task[dim]));
}

Size Partition::countPartials(const SweepOperand &output) const {
  Size count = 1;
  for (auto [dim, tasks] : llvm::enumerate(counts))
    if (!output.has(static_cast<int64_t>(dim)))
      count = count * tasks;
  return count;
}
