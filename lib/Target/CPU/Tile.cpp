//===- Tile.cpp - Cut each sweep into tasks and slices --------------------===//

#include "scull/Target/CPU/Passes.h"

#include "CacheHints.h"
#include "Pieces.h"
#include "Requests.h"
#include "Tile.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/RareSums.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/HostOps.h"
#include "scull/Support/Loops.h"
#include "scull/Target/CPU/Partition.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLCPUTILEPASS
#include "scull/Target/CPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

/// With a `condition` that is false there are no tasks.
static void buildTasks(ImplicitLocOpBuilder &b, Size count, Size cycles,
                       Value condition, function_ref<void(Size)> body) {
  Value tasks = count.toValue(b);
  if (condition)
    tasks = arith::SelectOp::create(b, condition, tasks, Size(0).toValue(b));
  auto loop = rt::TasksOp::create(b, tasks, cycles.toValue(b));
  OpBuilder::InsertionGuard guard(b);
  Block *block =
      b.createBlock(&loop.getRegion(), {}, b.getIndexType(), b.getLoc());
  body(count.is(1) ? 0 : Size(b, block->getArgument(0)));
}

static Value viewAs(ImplicitLocOpBuilder &b, Value buffer, Size offset,
                    ArrayRef<Size> sizes) {
  return memref::ReinterpretCastOp::create(
      b, buffer, offset.toFoldResult(b), toFoldResults(b, sizes),
      toFoldResults(b, getDenseStrides(sizes)));
}

/// Combines the `count` rows of `partials` into `output` by folding them in
/// half again and again, which is a pairwise sum.
static void buildCombine(ImplicitLocOpBuilder &b, Value partials, Size count,
                         const SweepOperand &output, Value condition,
                         const Hardware &target) {
  Size length = product(getSizes(b, output.value));
  Size step = roundUp(max(target.taskElements / count, 1), 256);
  Value rows = viewAs(b, partials, 0, {count, length});
  Value result = viewAs(b, output.value, 0, {1, length});
  AffineMap map = b.getMultiDimIdentityMap(2);
  buildTasks(
      b, ceilDiv(length, step), count * length / 2, condition, [&](Size task) {
        Size column = task * step;
        Size width = getTileExtent(b, length, column, step);
        auto getRows = [&](Value buffer, Size first, Size number) -> Indexed {
          return {
              sliceBuffer(b, {buffer, map}, {first, column}, {number, width}),
              map};
        };
        auto loop = scf::WhileOp::create(
            b, b.getIndexType(), count.toValue(b),
            [](OpBuilder &, Location, ValueRange) {},
            [](OpBuilder &, Location, ValueRange) {});
        b.setInsertionPointToStart(loop.getBeforeBody());
        Value left = loop.getBeforeArguments().front();
        scf::ConditionOp::create(
            b,
            arith::CmpIOp::create(b, arith::CmpIPredicate::sgt, left,
                                  Size(1).toValue(b)),
            left);
        b.setInsertionPointToStart(loop.getAfterBody());
        Size all(b, loop.getAfterArguments().front());
        Size half = all / 2, kept = all - half;
        buildPhase(b, getRows(rows, kept, half), getRows(rows, 0, half),
                   output.combiner, firstElement);
        scf::YieldOp::create(b, kept.toValue(b));
        b.setInsertionPointAfter(loop);
        buildPhase(b, getRows(rows, 0, 1), getRows(result, 0, 1),
                   Combiner::assign, firstElement);
      });
}

static SmallVector<OpFoldResult> lookUp(SmallVector<OpFoldResult> sizes,
                                        const IRMapping &values) {
  for (OpFoldResult &size : sizes)
    if (auto value = dyn_cast<Value>(size))
      size = getAsOpFoldResult(values.lookupOrDefault(value));
  return sizes;
}

/// Phases take buffers of any shape, so a size that is now known goes in the
/// type.
static void cloneWithKnownSizes(ImplicitLocOpBuilder &b, Operation &op,
                                IRMapping &values) {
  auto map = [&](Value value) { values.map(op.getResult(0), value); };
  if (auto alloc = dyn_cast<memref::AllocOp>(op)) {
    map(memref::AllocOp::create(b, lookUp(alloc.getMixedSizes(), values),
                                alloc.getType().getElementType()));
  } else if (auto part = dyn_cast<memref::SubViewOp>(op);
             part && part.getDroppedDims().none()) {
    map(memref::SubViewOp::create(b, values.lookupOrDefault(part.getSource()),
                                  lookUp(part.getMixedOffsets(), values),
                                  lookUp(part.getMixedSizes(), values),
                                  lookUp(part.getMixedStrides(), values)));
  } else if (auto view = dyn_cast<memref::ReinterpretCastOp>(op)) {
    map(memref::ReinterpretCastOp::create(
        b, values.lookupOrDefault(view.getSource()),
        lookUp(view.getMixedOffsets(), values).front(),
        lookUp(view.getMixedSizes(), values),
        lookUp(view.getMixedStrides(), values)));
  } else if (auto sum = dyn_cast<arith::AddIOp>(op)) {
    map(b.createOrFold<arith::AddIOp>(values.lookupOrDefault(sum.getLhs()),
                                      values.lookupOrDefault(sum.getRhs())));
  } else if (auto times = dyn_cast<arith::MulIOp>(op)) {
    map(b.createOrFold<arith::MulIOp>(values.lookupOrDefault(times.getLhs()),
                                      values.lookupOrDefault(times.getRhs())));
  } else {
    b.clone(op, values);
  }
}

static Value isAnySet(ImplicitLocOpBuilder &b, Value mask) {
  Value any = memref::AllocOp::create(b, MemRefType::get({}, b.getI32Type()));
  fillWithIdentity(b, any, Combiner::ori);
  unsigned rank = cast<MemRefType>(mask.getType()).getRank();
  buildPhase(b, {{mask, b.getMultiDimIdentityMap(rank)}},
             {any, AffineMap::get(rank, 0, b.getContext())}, Combiner::ori,
             [](ImplicitLocOpBuilder &body, ValueRange elements) -> Value {
               return arith::ExtUIOp::create(body, body.getI32Type(),
                                             elements.front());
             });
  Value bits = memref::LoadOp::create(b, any);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::ne, bits,
                               arith::ConstantIntOp::create(b, 0, 32));
}

namespace {
class Tiler {
public:
  Tiler(SweepOp sweep, const Hardware &target)
      : sweep(sweep), target(target), b(sweep.getLoc(), sweep),
        partition(b, sweep, target), operands(sweep.getSweepOperands()),
        hints(b, sweep, partition, target) {}

  LogicalResult run();

private:
  /// A box in the domain.
  struct Box {
    SmallVector<Size> offsets, extents;
  };

  void buildTask(Size task);
  void buildSlices(int64_t dim, const Box &task, Box &slice,
                   ArrayRef<Value> buffers);
  void buildBody(const Box &task, const Box &slice, ArrayRef<Value> buffers);
  void clonePhase(linalg::GenericOp phase, IRMapping &values, const Box &slice);
  /// Runs `body` with scratch memory in place of the reductions that
  /// `needsOwn`, and then passes that on. With `isFirst`, the reductions in
  /// `buffers` hold nothing yet.
  void withOwnBuffers(ArrayRef<Value> buffers,
                      function_ref<bool(size_t)> needsOwn, bool isFirst,
                      function_ref<void(ArrayRef<Value>)> body);
  AffineMap getMap(const SweepOperand &operand);
  Value getPart(Value buffer, const SweepOperand &operand, const Box &box);

  SweepOp sweep;
  const Hardware &target;
  ImplicitLocOpBuilder b;
  Partition partition;
  SmallVector<SweepOperand> operands;
  CacheHints hints;
  /// For each operand, where its tasks' partial results go, if it has such.
  SmallVector<Value> partials;
};
} // namespace

AffineMap Tiler::getMap(const SweepOperand &operand) {
  return AffineMap::getMultiDimMapWithTargets(
      sweep.getRank(), llvm::to_vector_of<unsigned>(operand.dims),
      b.getContext());
}

Value Tiler::getPart(Value buffer, const SweepOperand &operand,
                     const Box &box) {
  return sliceBuffer(b, {buffer, getMap(operand)}, box.offsets, box.extents);
}

void Tiler::withOwnBuffers(ArrayRef<Value> buffers,
                           function_ref<bool(size_t)> needsOwn, bool isFirst,
                           function_ref<void(ArrayRef<Value>)> body) {
  SmallVector<Value> own(buffers);
  for (auto [index, buffer] : llvm::enumerate(own)) {
    if (!operands[index].isReduction())
      continue;
    bool isReplaced = needsOwn(index);
    if (isReplaced)
      buffer = memref::AllocOp::create(b, toFoldResults(b, getSizes(b, buffer)),
                                       getElementTypeOrSelf(buffer));
    if (isReplaced || isFirst)
      fillWithIdentity(b, buffer, operands[index].combiner);
  }
  body(own);
  for (auto [from, to, operand] : llvm::zip_equal(own, buffers, operands)) {
    AffineMap map = b.getMultiDimIdentityMap(operand.dims.size());
    if (from != to)
      buildPhase(b, {{from, map}}, {to, map},
                 isFirst ? Combiner::assign : operand.combiner, firstElement);
  }
}

void Tiler::buildSlices(int64_t dim, const Box &task, Box &slice,
                        ArrayRef<Value> buffers) {
  if (dim == sweep.getRank())
    return buildBody(task, slice, buffers);
  auto isLoop = [&](int64_t each) {
    return !partition.slice[each].isSameAs(partition.task[each]);
  };
  // A sum that inner loops update as well would otherwise get a long chain.
  auto needsOwn = [&](size_t index) {
    const SweepOperand &operand = operands[index];
    return isLoop(dim) && operand.combiner == Combiner::addf &&
           operand.dims.empty() &&
           llvm::any_of(llvm::seq(dim + 1, sweep.getRank()), isLoop);
  };
  auto recurse = [&](Size offset, Size extent) {
    slice.offsets[dim] = offset;
    slice.extents[dim] = extent;
    withOwnBuffers(
        buffers, needsOwn, /*isFirst=*/false,
        [&](ArrayRef<Value> own) { buildSlices(dim + 1, task, slice, own); });
  };
  if (!isLoop(dim))
    return recurse(0, task.extents[dim]);
  buildTileLoop(b, task.extents[dim], partition.slice[dim], recurse);
}

void Tiler::buildBody(const Box &task, const Box &slice,
                      ArrayRef<Value> buffers) {
  Box inSweep = slice;
  for (auto [offset, start] : llvm::zip_equal(inSweep.offsets, task.offsets))
    offset = start + offset;
  IRMapping values;
  for (auto [argument, buffer, operand] :
       llvm::zip_equal(sweep.getBody()->getArguments(), buffers, operands))
    values.map(argument, getPart(buffer, operand, slice));
  auto isNeeded = [&](linalg::GenericOp phase) {
    OpOperand *mask = getRareMask(phase);
    return mask ? isAnySet(b, values.lookupOrDefault(mask->get())) : Value();
  };
  for (Operation &op : sweep.getBody()->without_terminator()) {
    if (auto size = dyn_cast<SliceSizeOp>(op))
      values.map(size.getResult(), slice.extents[size.getDim()].toValue(b));
    else if (auto offset = dyn_cast<SliceOffsetOp>(op))
      values.map(offset.getResult(),
                 inSweep.offsets[offset.getDim()].toValue(b));
    else if (auto phase = dyn_cast<linalg::GenericOp>(op))
      buildIf(b, isNeeded(phase), [&] { clonePhase(phase, values, inSweep); });
    else
      cloneWithKnownSizes(b, op, values);
  }
}

void Tiler::clonePhase(linalg::GenericOp phase, IRMapping &values,
                       const Box &slice) {
  auto clone = cast<linalg::GenericOp>(b.clone(*phase, values));
  clone->removeAttr(kPhaseDimsAttr);
  RegisterRequest::of(phase).attachTo(clone);
  SmallVector<Prefetch> prefetches = hints.getPrefetches(phase);
  for (Prefetch &prefetch : prefetches) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(clone);
    Box next = slice;
    hints.moveToNextSlice(next.offsets, next.extents);
    const SweepOperand &input = operands[prefetch.input];
    prefetch.input = clone.getNumDpsInputs();
    appendInput(clone, {getPart(input.value, input, next),
                        b.getMultiDimIdentityMap(input.dims.size())});
  }
  llvm::append_range(prefetches, hints.getLookAhead(phase));
  setPrefetches(clone, prefetches);
  setDistantOutputs(clone, hints.getDistantOutputs(phase));
  SmallVector<Size> origin, domain;
  for (int64_t dim : getPhaseDims(phase)) {
    origin.push_back(slice.offsets[dim]);
    domain.push_back(partition.sizes[dim]);
  }
  if (origin.size() == phase.getNumLoops())
    cutIntoPieces(clone, origin, domain);
}

void Tiler::buildTask(Size task) {
  Box box;
  SmallVector<Size> coordinates;
  for (auto [size, step, count, stride] :
       llvm::zip_equal(partition.sizes, partition.task, partition.counts,
                       getDenseStrides(partition.counts))) {
    bool isOutermost = coordinates.empty();
    coordinates.push_back(count.is(1)   ? 0
                          : isOutermost ? task / stride
                                        : task / stride % count);
    box.offsets.push_back(coordinates.back() * step);
    box.extents.push_back(count.is(1) ? size
                                      : min(step, size - box.offsets.back()));
    if (size.isStatic() && step.isStatic() && (size % step).is(0))
      box.extents.back() = step;
  }

  SmallVector<Value> buffers;
  for (auto [index, operand, partial] : llvm::enumerate(operands, partials)) {
    Value buffer = hints.streamIfLarge(index);
    if (partial) {
      Size row = 0;
      for (int64_t dim : llvm::seq(sweep.getRank()))
        if (!operand.has(dim))
          row = row * partition.counts[dim] + coordinates[dim];
      SmallVector<Size> sizes = getSizes(b, operand.value);
      buffer = viewAs(b, partial, row * product(sizes), sizes);
    }
    buffers.push_back(getPart(buffer, operand, box));
  }
  // Short partial results of several threads would share a cache line.
  auto needsOwn = [&](size_t index) {
    auto type = cast<MemRefType>(buffers[index].getType());
    return partials[index] && type.hasStaticShape() &&
           type.getNumElements() * getElementBytes(type) < target.lineBytes;
  };
  Box slice = box;
  withOwnBuffers(buffers, needsOwn, /*isFirst=*/true,
                 [&](ArrayRef<Value> own) { buildSlices(0, box, slice, own); });
}

LogicalResult Tiler::run() {
  if (failed(checkRegistersFit(sweep, partition, target)))
    return failure();
  for (const SweepOperand &operand : operands) {
    Value &partial = partials.emplace_back();
    Size count = operand.isReduction() ? partition.countPartials(operand) : 1;
    if (!count.is(1))
      partial = memref::AllocOp::create(
          b, toFoldResults(b, {count, product(getSizes(b, operand.value))}),
          getElementTypeOrSelf(operand.value));
  }
  buildTasks(b, product(partition.counts), partition.cycles,
             sweep.getCondition(), [&](Size task) { buildTask(task); });
  for (auto [operand, partial] : llvm::zip_equal(operands, partials))
    if (partial)
      buildCombine(b, partial, partition.countPartials(operand), operand,
                   sweep.getCondition(), target);
  return success();
}

LogicalResult cpu::buildTasksOf(SweepOp sweep, const Hardware &target) {
  if (failed(checkSchedule(sweep, target)))
    return failure();
  bool writesNothing = llvm::all_of(sweep.getOutputs(), [](Value output) {
    return llvm::is_contained(cast<ShapedType>(output.getType()).getShape(), 0);
  });
  return writesNothing ? success() : Tiler(sweep, target).run();
}

namespace {
struct TilePass : scull::impl::ScullCPUTilePassBase<TilePass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Hardware> target =
        Hardware::get(isaName, getOperation().getLoc(), cores);
    if (failed(target))
      return signalPassFailure();
    for (auto sweep : getHostOps<SweepOp>(getOperation())) {
      if (!sweep.hasPureBufferSemantics()) {
        sweep.emitOpError("must work on buffers: run scull-bufferize first");
        return signalPassFailure();
      }
      if (failed(buildTasksOf(sweep, *target)))
        return signalPassFailure();
      sweep.erase();
    }
  }
};
} // namespace
