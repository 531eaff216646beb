//===- LowerProducts.cpp - Write each contraction as loops of tiles -------===//
//
// From the outside in: a group of terms, a panel, a block of the group's terms,
// and a tile of rows. So a block of a panel stays in the first-level cache
// while the rows pass it.
//
//===----------------------------------------------------------------------===//

#include "scull/Target/CPU/Passes.h"

#include "ProductLowering.h"
#include "Schedule.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/HostOps.h"
#include "scull/Support/Loops.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLCPULOWERPRODUCTSPASS
#include "scull/Target/CPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

using Source = ProductSchedule::Source;

/// Runs `body` with the start of each tile of `size`, its static extent, and
/// how much of that is active if not all may be. Extents are multiples of
/// `unit`.
static void
forEachTile(ImplicitLocOpBuilder &b, Size size, int64_t step, int64_t unit,
            function_ref<void(Size, int64_t, std::optional<Size>)> body) {
  Size whole = roundDown(b, size, step);
  buildLoop(b, 0, whole, step,
            [&](Size first) { body(first, step, std::nullopt); });
  if (whole.isSameAs(size))
    return;
  if (size.isStatic()) {
    Size rest = size - whole;
    return body(whole, roundUp(rest, unit).getStatic(),
                (rest % unit).is(0) ? std::nullopt : std::optional(rest));
  }
  int64_t half = step % (2 * unit) == 0 ? step / 2 : step;
  buildLoop(b, whole, size, half,
            [&](Size first) { body(first, half, min(size - first, half)); });
}

/// The op that has set the output of `phase` to zero, if nothing came between.
static linalg::FillOp findZeroing(linalg::GenericOp phase) {
  Operation *last = phase->getPrevNode();
  while (last && !isa<linalg::LinalgOp>(last) && !last->getNumRegions())
    last = last->getPrevNode();
  auto fill = dyn_cast_if_present<linalg::FillOp>(last);
  return fill && fill.output() == phase.getOutputs().front() &&
                 (matchPattern(fill.value(), m_PosZeroFloat()) ||
                  matchPattern(fill.value(), m_Zero()))
             ? fill
             : nullptr;
}

namespace {
enum Purpose : uint8_t {
  Panel,
  Totals,
  OtherFactor,
  PanelTable,
  OtherTable,
  OtherRows,
  ResultRows,
  DestinationRows
};
} // namespace

/// A tile shares loads only among neighbours in one row of an image.
static ProductSchedule keepTilesInOneRow(ProductSchedule schedule) {
  if (schedule.window) {
    llvm::append_range(schedule.outerLoops,
                       ArrayRef(schedule.rowLoops).drop_back());
    schedule.rowLoops = {schedule.rowLoops.back()};
  }
  return schedule;
}

ProductLowering::ProductLowering(linalg::GenericOp phase,
                                 const Factors &factors, const Hardware &target,
                                 SharedBuffers &shared)
    : phase(phase), zeroing(findZeroing(phase)), target(target), shared(shared),
      b(phase.getLoc(), phase),
      schedule(keepTilesInOneRow({phase, factors, target})),
      element(getElementTypeOrSelf(phase.getOutputs().front())),
      loops(getLoopSizes(b, phase)), numRows(count(schedule.rowLoops)),
      numColumns(count(schedule.columnLoops)),
      numTerms(count(schedule.summedLoops)),
      blockTerms((min(numTerms / (kFewTerms + 1), 1) + 1) * (kBlockTerms / 2)),
      panel(describe(schedule.panel.getIndexed(), schedule.panel.casts)),
      other(describe(schedule.other.getIndexed(), schedule.other.casts)),
      result(describe(getUsedOperands(phase).back())) {
  // With one column, no lane but the first is touched.
  if (schedule.columnLoops.empty())
    panel.columnStride = result.columnStride = 1;
  if (numTerms.getStaticOr(INT64_MAX) > blockTerms.getStaticOr(0))
    totals = getScratchForRows(schedule.getWidth(), Totals, element);
}

Size ProductLowering::count(ArrayRef<unsigned> some) const {
  return product(
      llvm::map_to_vector(some, [&](unsigned loop) { return loops[loop]; }));
}

Operand ProductLowering::describe(Indexed buffer, ArrayRef<Operation *> casts) {
  Strided memory = Strided::of(b, buffer);
  return {memory,
          memory.getPath(schedule.outerLoops, loops),
          memory.getPath(schedule.rowLoops, loops),
          memory.getPath(schedule.summedLoops, loops),
          schedule.columnLoops.empty()
              ? 0
              : memory.strides[schedule.columnLoops.back()],
          casts};
}

Strided ProductLowering::getScratch(ArrayRef<Size> sizes, Type type,
                                    int purpose) {
  auto [known, unknown] = decomposeMixedValues(toFoldResults(b, sizes));
  auto buffer = MemRefType::get(known, type);
  if (!unknown.empty())
    return {memref::AllocOp::create(b, buffer, unknown)};
  Value &common = shared[{buffer, purpose}];
  if (!common) {
    auto start = OpBuilder::atBlockBegin(
        phase->getParentOfType<rt::TasksOp>().getBody());
    common = memref::AllocOp::create(start, b.getLoc(), buffer);
  }
  return {common};
}

Strided ProductLowering::getScratchForRows(int64_t length, int purpose,
                                           Type type) {
  SmallVector<Size> sizes = llvm::map_to_vector(
      schedule.rowLoops, [&](unsigned loop) { return loops[loop]; });
  sizes.push_back(length);
  return getScratch(sizes, type, purpose);
}

void ProductLowering::copyTerms(const Operand &from, Size start,
                                const Terms &terms, ArrayRef<Size> sizes,
                                ArrayRef<Size> strides, const Strided &to,
                                ArrayRef<Size> into) {
  auto copyRun = [&](Size first, Size count) {
    SmallVector<Size> extents(sizes), steps(strides);
    extents.push_back(count);
    steps.push_back(from.terms.strides.back());
    Indexed source = from.memory.index(b, start + from.terms.getOffset(first),
                                       extents, steps);
    Indexed copy =
        to.index(b, (first - terms.first) * into.back(), extents, into);
    buildPhase(b, source, copy, Combiner::assign,
               [&](ImplicitLocOpBuilder &body, ValueRange elements) {
                 Value value = elements.front();
                 for (Operation *cast : from.casts) {
                   Operation *clone = body.clone(*cast);
                   clone->setOperand(0, value);
                   value = clone->getResult(0);
                 }
                 return value;
               });
  };
  if (from.terms.isLinear())
    return copyRun(terms.first, terms.count);
  Size run = from.terms.sizes.back(), end = terms.first + terms.count;
  if (run.isStatic() &&
      getKnownDivisor(terms.first.toFoldResult(b)) % run.getStatic() == 0 &&
      getKnownDivisor(terms.count.toFoldResult(b)) % run.getStatic() == 0)
    return buildLoop(b, terms.first, end, run,
                     [&](Size first) { copyRun(first, run); });
  buildLoop(b, terms.first / run * run, end, run, [&](Size begin) {
    Size first = max(begin, terms.first);
    copyRun(first, min(min(begin + run, end) - first, run));
  });
}

std::function<Size(Size)> ProductLowering::locateTerms(const Path &terms,
                                                       const Terms &group,
                                                       int purpose) {
  if (terms.isLinear())
    return [&terms, first = group.first](Size term) {
      return terms.getOffset(first + term);
    };
  Value table = getScratch({kGroupTerms}, b.getIndexType(), purpose).base;
  buildLoop(b, 0, group.count, 1, [&](Size term) {
    Value offset = terms.getOffset(group.first + term).toValue(b);
    memref::StoreOp::create(b, offset, table, term.toValue(b));
  });
  return [this, table](Size term) {
    return Size(b,
                memref::LoadOp::create(b, table, term.toValue(b)).getResult());
  };
}

Operand ProductLowering::copyOther(const Terms &group) {
  // The extra line keeps the rows of a tile out of each other's cache sets.
  int64_t line = target.lineBytes / getElementBytes(element);
  int64_t length = std::min(numTerms.getStaticOr(kGroupTerms), kGroupTerms);
  length = roundUp(length, line).getStatic() | line;
  Strided copy = getScratchForRows(length, OtherFactor, element);
  SmallVector<Size> into = getDenseStrides(other.rows.sizes);
  for (Size &stride : into)
    stride = stride * length;
  into.push_back(1);
  buildIf(b, compare(b, arith::CmpIPredicate::sgt, numRows, 0), [&] {
    copyTerms(other, other.outer.getOffset(group.outer), group,
              other.rows.sizes, other.rows.strides, copy, into);
  });
  copy.offset = 0 - group.first;
  return {copy, {}, {{numRows}, {length}}, {{numTerms}, {1}}};
}

void ProductLowering::providePanel(const Terms &block, Size column, Size active,
                                   ProductTile &tile) {
  Size start = panel.outer.getOffset(block.outer);
  if (schedule.source == Source::Packed) {
    Size within = column % schedule.getWidth();
    start = start + (column - within) * panel.columnStride + within;
  } else {
    start = start + column * panel.columnStride;
  }
  if (schedule.source != Source::Copied) {
    tile.panel.buffers = {panel.memory.viewFlat(b, start)};
    return;
  }
  int64_t width = tile.vectors * tile.lanes;
  Strided copy =
      getScratch({kBlockTerms * schedule.getWidth()}, element, Panel);
  // Whatever the unused lanes held might be slow to multiply.
  if (tile.activeColumns) {
    Size first = active.getStaticOr(0) / tile.lanes * tile.lanes;
    fillWithIdentity(
        b, copy.view(b, first, {block.count, width - first}, {width, 1}),
        element.isInteger() ? Combiner::addi : Combiner::addf);
  }
  copyTerms(panel, start, block, {active}, {panel.columnStride}, copy,
            {1, width});
  tile.panel.buffers = {copy.viewFlat(b)};
  tile.panel.findTerm = [width](Size term) { return term * width; };
}

Value ProductLowering::viewRow(const Operand &operand, const Terms &group,
                               Size row, Size column) {
  Size start =
      operand.outer.getOffset(group.outer) + column * operand.columnStride;
  Size offset =
      operand.rowTable
          ? Size(b, memref::LoadOp::create(b, operand.rowTable, row.toValue(b))
                        .getResult())
          : operand.rows.getOffset(row);
  return operand.memory.viewFlat(b, start + offset);
}

/// Dividing for each row of each tile would take a tenth of a block's time.
void ProductLowering::tabulateRows(Operand &operand, int purpose) {
  if (operand.rows.isLinear() || schedule.isDepthwise)
    return;
  Value table = getScratchForRows(1, purpose, b.getIndexType()).viewFlat(b);
  buildLoop(b, 0, numRows, 1, [&](Size row) {
    Value offset = operand.rows.getOffset(row).toValue(b);
    memref::StoreOp::create(b, offset, table, row.toValue(b));
  });
  operand.rowTable = table;
}

void ProductLowering::buildGroup(const Terms &group, Value accumulates) {
  using enum arith::CmpIPredicate;
  Operand elements = schedule.copiesOther ? copyOther(group) : other;
  auto findInOther = locateTerms(elements.terms, group, OtherTable);
  std::function<Size(Size)> findInPanel;
  ProductTile tile = {.lanes = schedule.lanes, .accumulates = accumulates};
  tile.other = {{}, {}, elements.columnStride, elements.casts};
  tile.result.columnStride = result.columnStride;
  tile.totals.isPadded = true;
  tile.panel.isPadded = schedule.source != Source::InPlace;
  if (schedule.source != Source::Copied) {
    findInPanel = locateTerms(panel.terms, group, PanelTable);
    tile.panel.casts = panel.casts;
  }
  if (schedule.source == Source::InPlace && schedule.isTransposed) {
    tile.panel.columnStride = panel.columnStride;
    tile.transposesPanel =
        panel.terms.isLinear() && panel.terms.strides.back().is(1);
  }

  auto buildPanel = [&](Size column, int64_t width, std::optional<Size> part) {
    tile.vectors = width / tile.lanes;
    tile.activeColumns = part;
    buildTileLoop(b, group.count, blockTerms, [&](Size offset, Size count) {
      Terms block = {group.outer, group.first + offset, count};
      tile.terms = count;
      tile.isFirst = compare(b, eq, offset, 0);
      tile.isLast =
          totals ? compare(b, sge, offset + count, group.count) : Value();
      tile.other.findTerm = [&](Size term) {
        return findInOther(offset + term);
      };
      tile.panel.findTerm = [&](Size term) {
        return findInPanel(offset + term);
      };
      providePanel(block, column, part.value_or(width), tile);
      auto prefetch = prefetchNextBlock(group, block, column);
      forEachTile(
          b, numRows, schedule.rows, 1,
          [&](Size first, int64_t rows, std::optional<Size> active) {
            for (auto *each : {&tile.other, &tile.result, &tile.totals})
              each->buffers.clear();
            for (int64_t index : llvm::seq(rows)) {
              // A tile that has too many rows repeats the last.
              Size row = first + (active ? min(index, *active - 1) : index);
              tile.other.buffers.push_back(
                  viewRow(elements, group, row, column));
              tile.result.buffers.push_back(
                  viewRow(result, group, row, column));
              prefetchDestination(group, offset / blockTerms, row, column,
                                  width);
              if (totals)
                tile.totals.buffers.push_back(totals->viewFlat(b, row * width));
            }
            tile.window = active ? std::nullopt : schedule.window;
            tile.beforeTerm = [&](Size term) {
              if (prefetch)
                prefetch(first, term);
              prefetchOther(elements, tile, group.count - offset, term);
            };
            tile.build(b, target);
          });
    });
  };
  forEachTile(b, numColumns, schedule.getWidth(), schedule.lanes, buildPanel);
}

void ProductLowering::buildSection(Size first, Size terms, bool accumulates) {
  buildLoop(b, 0, count(schedule.outerLoops), 1, [&](Size outer) {
    buildTileLoop(b, terms, kGroupTerms, [&](Size offset, Size extent) {
      Value isLater = compare(b, arith::CmpIPredicate::sgt,
                              offset + (accumulates ? 1 : 0), 0);
      buildGroup({outer, first + offset, extent}, isLater);
    });
  });
}

void ProductLowering::run() {
  using enum arith::CmpIPredicate;
  AffineMap map =
      b.getMultiDimIdentityMap(phase.getRank(phase.getDpsInitOperand(0)));
  Indexed output = {phase.getOutputs().front(), map};
  Combiner sum = element.isInteger() ? Combiner::addi : Combiner::addf;
  if (!schedule.copiesOther)
    tabulateRows(other, OtherRows);
  tabulateRows(result, ResultRows);
  findDestination();
  if (destination && !destination->rowTable)
    tabulateRows(*destination, DestinationRows);
  // The first terms replace the zeros, so those are written only for no terms.
  bool accumulates = !zeroing;
  if (zeroing)
    zeroing.erase();
  buildIf(b, compare(b, sle, numTerms + (accumulates ? 1 : 0), 0),
          [&] { fillWithIdentity(b, output.value, sum); });
  if (accumulates || element.isInteger() ||
      numTerms.getStaticOr(INT64_MAX) <= kSectionTerms)
    return buildIf(b, compare(b, sgt, numTerms, 0),
                   [&] { buildSection(0, numTerms, accumulates); });

  Indexed total = {memref::AllocOp::create(
                       b, toFoldResults(b, getSizes(b, output.value)), element),
                   map};
  Value isLong = compare(b, sgt, numTerms, kSectionTerms);
  buildIf(b, isLong, [&] { fillWithIdentity(b, total.value, sum); });
  buildTileLoop(b, numTerms, kSectionTerms, [&](Size first, Size terms) {
    buildSection(first, terms, /*accumulates=*/false);
    buildIf(b, isLong,
            [&] { buildPhase(b, output, total, sum, firstElement); });
  });
  buildIf(b, isLong, [&] {
    buildPhase(b, total, output, Combiner::assign, firstElement);
  });
}

namespace {
struct LowerProductsPass
    : scull::impl::ScullCPULowerProductsPassBase<LowerProductsPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Hardware> target =
        Hardware::get(isaName, getOperation().getLoc());
    if (failed(target))
      return signalPassFailure();
    for (auto tasks : getHostOps<rt::TasksOp>(getOperation())) {
      SmallVector<linalg::GenericOp> phases;
      tasks.walk([&](linalg::GenericOp phase) { phases.push_back(phase); });
      SharedBuffers shared;
      for (linalg::GenericOp phase : phases) {
        std::optional<Factors> factors = matchContraction(phase);
        if (!factors)
          continue;
        if (failed(matchPhase(phase)))
          return signalPassFailure();
        ProductLowering(phase, *factors, *target, shared).run();
        phase.erase();
      }
    }
  }
};
} // namespace
