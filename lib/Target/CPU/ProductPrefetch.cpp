//===- ProductPrefetch.cpp - Fetch what the next tiles will touch ---------===//

#include "ProductLowering.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Dominance.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/Loops.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;

using Source = ProductSchedule::Source;

/// How many tiles are taken to pass a panel where the rows are a `?`.
constexpr int64_t kAssumedTiles = 8;
/// The rows of so few tiles stay in the cache.
constexpr int64_t kFewTiles = 4;

static bool isScratch(Value buffer) {
  return buffer.getDefiningOp<memref::AllocOp>() &&
         buffer.getDefiningOp()->getParentOfType<rt::TasksOp>();
}

/// Into the core's largest cache, unless its use `isImminent`.
static void prefetchElement(ImplicitLocOpBuilder &b, Value buffer, Size index,
                            bool isImminent = false) {
  memref::PrefetchOp::create(b, buffer, index.toValue(b), /*isWrite=*/false,
                             /*localityHint=*/isImminent ? 3 : 2,
                             /*isDataCache=*/true);
}

/// The tiles that pass one block fetch the next, at an even pace, so that it is
/// in the core's cache by the time that it is wanted.
std::function<void(Size, Size)>
ProductLowering::prefetchNextBlock(const Terms &group, const Terms &block,
                                   Size column) {
  using enum arith::CmpIPredicate;
  Value stored = schedule.panel.input->get();
  Size termStride = panel.terms.strides.back();
  if (isScratch(stored) || schedule.isDepthwise || !panel.terms.isLinear() ||
      (schedule.isTransposed &&
       (schedule.source == Source::InPlace || !termStride.is(1))))
    return {};
  int64_t width = schedule.getWidth();
  int64_t line = target.lineBytes / getElementBytes(stored.getType());
  auto select = [&](Value condition, Size x, Size y) {
    Value chosen = x.toValue(b);
    return Size(
        b, b.createOrFold<arith::SelectOp>(condition, chosen, y.toValue(b)));
  };
  // After the last block comes the next panel's first. After the last panel
  // comes the next group's first, or the next task's.
  Size end = group.first + group.count, next = block.first + block.count;
  Size own = column / width * width, following = own + width;
  Value wraps = conjoin(b, compare(b, sge, following, numColumns),
                        compare(b, slt, end, numTerms));
  Size start = select(
      compare(b, slt, next, end), own * panel.columnStride + next * termStride,
      select(wraps, end * termStride,
             following * panel.columnStride + group.first * termStride));
  // That may lie before the buffer, where no view can start.
  Value buffer = panel.memory.viewFlat(b, panel.outer.getOffset(group.outer));

  // The block lies in runs. One that is not aligned reaches into one more line.
  int64_t terms = std::min(numTerms.getStaticOr(kBlockTerms),
                           blockTerms.getStaticOr(kBlockTerms));
  int64_t runs = terms, length = width;
  Size stride = termStride;
  if (schedule.isTransposed) {
    std::swap(runs, length);
    stride = panel.columnStride;
  }
  if (stride.is(length))
    length *= std::exchange(runs, 1);
  int64_t span = runs == 1 ? length : length + line - 1;
  int64_t tiles = ceilDiv(numRows, schedule.rows).getStaticOr(kAssumedTiles);
  int64_t perTerm =
      llvm::divideCeilSigned(runs * llvm::divideCeilSigned(length, line),
                             std::max<int64_t>(tiles * terms, 1));
  int64_t perRun = std::max<int64_t>(tiles * terms * perTerm / runs, 1);
  if (runs > 1)
    perRun = static_cast<int64_t>(llvm::bit_floor<uint64_t>(perRun));
  int64_t step = std::min(line, llvm::divideCeilSigned(span, perRun));
  return [=, this](Size firstRow, Size term) {
    // Later tiles repeat the last one's lines, which costs less than a test.
    Size tile =
        min(firstRow / schedule.rows,
            (runs * perRun - 1) / std::max<int64_t>(terms * perTerm, 1));
    for (int64_t each : llvm::seq(perTerm)) {
      Size index = (tile * terms + term) * perTerm + each;
      // Memory delivers several streams faster than one.
      Size offset =
          runs == 1
              ? (each * ceilDiv(perRun, perTerm) + tile * terms + term) * step
              : index / perRun * stride + index % perRun * step;
      prefetchElement(b, buffer, start + offset,
                      /*isImminent=*/runs == 1 && tiles <= kFewTiles);
    }
  };
}

/// An output of a phase after `phase` that lies as its input `scratch` does.
static Value findSuccessor(Value scratch, Operation *phase) {
  for (Operation *op = phase->getNextNode(); op; op = op->getNextNode()) {
    auto later = dyn_cast<linalg::GenericOp>(op);
    if (!later || !llvm::is_contained(later.getInputs(), scratch))
      continue;
    size_t input =
        llvm::find(later.getInputs(), scratch) - later.getInputs().begin();
    AffineMap map = later.getIndexingMapsArray()[input];
    for (OpOperand &output : later.getDpsInitsMutable())
      if (output.get() != scratch &&
          later.getMatchingIndexingMap(&output) == map)
        return isScratch(output.get()) ? findSuccessor(output.get(), later)
                                       : output.get();
  }
  return {};
}

void ProductLowering::findDestination() {
  Value output = phase.getOutputs().front();
  if (!isScratch(output))
    destination = result;
  else if (Value later = findSuccessor(output, phase);
           later && DominanceInfo().dominates(later, phase))
    destination = describe({later, phase.getIndexingMapsArray().back()});
}

/// Each block fetches some lines. All at once would stall the core, which can
/// wait for only a dozen.
void ProductLowering::prefetchDestination(const Terms &group, Size block,
                                          Size row, Size column,
                                          int64_t width) {
  if (!destination || !destination->columnStride.is(1))
    return;
  Value start = viewRow(*destination, group, row, column);
  int64_t line = target.lineBytes / getElementBytes(start.getType());
  int64_t lines = llvm::divideCeilSigned(width, line);
  int64_t blocks = ceilDiv(min(numTerms, kGroupTerms), blockTerms)
                       .getStaticOr(kGroupTerms / kBlockTerms);
  int64_t share = llvm::divideCeilSigned(lines, std::max<int64_t>(blocks, 1));
  for (int64_t each : llvm::seq(share))
    memref::PrefetchOp::create(
        b, start, (min(block * share + each, lines - 1) * line).toValue(b),
        /*isWrite=*/true, /*localityHint=*/2, /*isDataCache=*/true);
}

/// The factor whose elements are broadcast is read in many short pieces, which
/// no core would foresee. The group has `left` terms from the tile's first on.
void ProductLowering::prefetchOther(const Operand &elements,
                                    const ProductTile &tile, Size left,
                                    Size term) {
  if (!totals || schedule.isDepthwise || schedule.copiesOther ||
      isScratch(schedule.other.input->get()))
    return;
  // The rows share a line for each term. This is that of the next block.
  if (elements.rows.strides.back().is(1))
    return prefetchElement(
        b, tile.other.buffers.back(),
        tile.other.findTerm(min(left - tile.terms, tile.terms) + term));
  if (!elements.rows.isLinear() || !elements.terms.isLinear() ||
      !elements.terms.strides.back().is(1) ||
      numRows.getStaticOr(INT64_MAX) <= kFewTiles * schedule.rows)
    return;
  // The terms take turns to fetch the lines of the next tile's rows.
  auto apart = static_cast<int64_t>(llvm::bit_ceil<uint64_t>(schedule.rows));
  int64_t turns = kBlockTerms / apart;
  Size row = term / turns + schedule.rows;
  prefetchElement(b, tile.other.buffers.front(),
                  row * elements.rows.strides.back() +
                      tile.other.findTerm(term % turns * apart));
}
