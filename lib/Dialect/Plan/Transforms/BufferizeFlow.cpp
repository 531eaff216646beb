//===- BufferizeFlow.cpp - Buffers for branches and loops -----------------===//
//
// A region is told where its results go, and its kernels write them there. Each
// carried value has two places, which the steps read and write in turn, unless
// they only scatter into it.
//
//===----------------------------------------------------------------------===//

#include "Bufferizer.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Lines.h"
#include "scull/Dialect/Plan/IR/Weights.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Support/HostOps.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

SmallVector<Value> Bufferizer::getOpenSizes(Value tensor) {
  SmallVector<Value> sizes;
  for (auto [size, stated] :
       llvm::zip_equal(traceSizes(b, tensor), getTensorType(tensor).getShape()))
    if (ShapedType::isDynamic(stated))
      sizes.push_back(size.toValue(b));
  return sizes;
}

Size Bufferizer::getBytes(Value tensor) {
  return product(traceSizes(b, tensor)) * getElementBytes(tensor.getType());
}

/// Unlike a subview this moves the buffer's address, so that its users need not
/// know that it is part of a larger one.
Value Bufferizer::viewAs(Value tensor, Value bytes, Size offset) {
  SmallVector<Value> sizes = getOpenSizes(tensor);
  return memref::ViewOp::create(b, getBufferType(tensor.getType()), bytes,
                                offset.toValue(b), sizes);
}

/// Buffers of rank 1 have one form in LLVM, whatever their elements.
Value Bufferizer::viewAsBytes(Value buffer) {
  Value flat = reinterpret(
      buffer, Layout::reshaped(buffer, product(getSizes(b, buffer))));
  return UnrealizedConversionCastOp::create(
             b, MemRefType::get({ShapedType::kDynamic}, b.getI8Type()), flat)
      .getResult(0);
}

Value Bufferizer::buildIsAlive() {
  return rt::AliveOp::create(b, b.getI1Type());
}

/// The result whose buffer `tensor` has, if an op of `block` writes that anew.
static Value findWritten(Value tensor, Block *block) {
  if (auto cast = tensor.getDefiningOp<tensor::CastOp>())
    tensor = cast.getSource();
  if (auto view = tensor.getDefiningOp<ViewOp>(); view && view.getReshape())
    tensor = view.getSource();
  while (Value earlier = getOverwritten(tensor))
    tensor = earlier;
  Operation *op = tensor.getDefiningOp();
  bool isWritten = op && op->getBlock() == block && !isFixed(tensor) &&
                   (isa<SweepOp>(op) || isLineOp(op) || isFlowOp(op));
  return isWritten ? tensor : Value();
}

LogicalResult Bufferizer::bufferizeInto(ArrayRef<Operation *> ops,
                                        Operation *terminator,
                                        ValueRange targets) {
  SmallVector<std::pair<Value, Value>> copies;
  for (auto [tensor, target] :
       llvm::zip_equal(terminator->getOperands(), targets)) {
    Value written =
        ops.empty() ? Value() : findWritten(tensor, ops.front()->getBlock());
    if (written && !returned.contains(written))
      returned.map(written, target);
    else
      copies.emplace_back(tensor, target);
  }
  {
    OpBuilder::InsertionGuard guard(b);
    if (failed(bufferizeEach(ops)))
      return failure();
  }
  for (auto [tensor, target] : copies) {
    if (auto view = tensor.getDefiningOp<ViewOp>(); view && !view.getReshape())
      return terminator->emitOpError("must not give a view");
    rt::CopyOp::create(b, getBytes(tensor).toValue(b), getBuffer(tensor),
                       target);
  }
  return success();
}

LogicalResult Bufferizer::bufferizeRegion(Block &block, ValueRange targets) {
  SmallVector<Operation *> ops = takeOps(block);
  for (Operation *op : ops)
    op->moveBefore(&*b.getInsertionPoint());
  return bufferizeInto(ops, block.getTerminator(), targets);
}

LogicalResult Bufferizer::bufferizeIf(scf::IfOp op, ValueRange results) {
  Value mask = getDecidingMask(op), isTaken;
  if (mask)
    isTaken = rt::TestOp::create(b, b.getI1Type(), getBuffer(mask));
  else
    isTaken = arith::AndIOp::create(b, op.getCondition(), buildIsAlive());
  auto branch = scf::IfOp::create(b, isTaken, /*withElseRegion=*/true);
  b.setInsertionPoint(branch.thenYield());
  if (failed(bufferizeRegion(*op.thenBlock(), results)))
    return failure();
  if (!op.elseBlock())
    return success();
  // A call that only asks for shapes must take neither branch.
  b.setInsertionPoint(branch.elseYield());
  b.setInsertionPoint(
      scf::IfOp::create(b, buildIsAlive(), /*withElseRegion=*/false)
          .thenYield());
  return bufferizeRegion(*op.elseBlock(), results);
}

LogicalResult Bufferizer::bufferizeLoop(Operation *op, ValueRange results) {
  auto counted = dyn_cast<LoopOp>(op);
  ValueRange inits = counted ? counted.getInits() : op->getOperands();
  Block &body = op->getRegions().back().front();
  SmallVector<Value> places, stacks;
  auto getStride = [&](size_t index) {
    return roundUp(getBytes(inits[index]), rt::kAlignment);
  };
  auto counts = llvm::map_to_vector(
      body.getArguments().take_front(inits.size()),
      [](BlockArgument carried) { return isCarriedInPlace(carried) ? 1 : 2; });
  auto getPlace = [&](size_t index, Size step) {
    return viewAs(body.getArgument(index), places[index],
                  step % counts[index] * getStride(index));
  };
  for (auto [index, init] : llvm::enumerate(inits)) {
    places.push_back(memref::AllocOp::create(
        b, toFoldResults(b, getStride(index) * counts[index]), b.getI8Type()));
    Value first = getPlace(index, 0);
    rt::CopyOp::create(b, getBytes(init).toValue(b), getBuffer(init), first);
  }
  for (Value input : counted ? counted.getInputs() : ValueRange())
    stacks.push_back(viewAsBytes(getBuffer(input)));
  for (Value result : results.drop_front(inits.size()))
    stacks.push_back(viewAsBytes(result));

  auto loop = scf::WhileOp::create(b, b.getIndexType(), Size(0).toValue(b),
                                   nullptr, nullptr);
  b.setInsertionPointToEnd(loop.getBeforeBody());
  Value done = loop.getBeforeArguments().front(), goesOn;
  if (counted) {
    Value isLeft = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, done,
                                         counted.getSteps());
    goesOn = arith::AndIOp::create(b, isLeft, buildIsAlive());
  } else {
    goesOn = rt::TestOp::create(b, b.getI1Type(), getPlace(0, Size(b, done)));
  }
  scf::ConditionOp::create(b, goesOn, done);

  b.setInsertionPointToEnd(loop.getAfterBody());
  Size step(b, Value(loop.getAfterArguments().front())), next = step + 1;
  b.setInsertionPoint(scf::YieldOp::create(b, next.toValue(b)));
  Size row = counted && counted.getReverse()
                 ? Size(b, counted.getSteps()) - next
                 : step;
  SmallVector<Value> targets;
  for (size_t index : llvm::seq(inits.size())) {
    values.map(body.getArgument(index), getPlace(index, step));
    targets.push_back(counts[index] == 1
                          ? values.lookup(body.getArgument(index))
                          : getPlace(index, next));
  }
  const Value *stack = stacks.begin();
  for (Value input : body.getArguments().drop_front(inits.size()))
    values.map(input, viewAs(input, *stack++, row * getBytes(input)));
  for (Value output : body.back().getOperands().drop_front(inits.size()))
    targets.push_back(viewAs(output, *stack++, row * getBytes(output)));
  if (failed(bufferizeRegion(body, targets)))
    return failure();

  b.setInsertionPointAfter(loop);
  for (auto [index, init] : llvm::enumerate(inits)) {
    if (op->getResult(index).use_empty())
      continue;
    Value last = getPlace(index, Size(b, Value(loop.getResult(0))));
    rt::CopyOp::create(b, getBytes(init).toValue(b), last, results[index]);
  }
  return success();
}

LogicalResult Bufferizer::bufferizeFlow(Operation *op) {
  if (!hasFlow || (isa<scf::WhileOp>(op) && !getDecidingMask(op)))
    return op->emitOpError("is not part of a plan: run scull-plan-flow first");
  SmallVector<Value> results;
  for (Value result : op->getResults()) {
    Value buffer = returned.lookupOrNull(result);
    results.push_back(
        buffer ? reinterpret(buffer,
                             Layout::reshaped(buffer, traceSizes(b, result)))
               : memref::AllocOp::create(b, getBufferType(result.getType()),
                                         getOpenSizes(result)));
  }
  values.map(op->getResults(), results);
  auto branch = dyn_cast<scf::IfOp>(op);
  return branch ? bufferizeIf(branch, results) : bufferizeLoop(op, results);
}

LogicalResult Bufferizer::bufferizeWithFlow(ArrayRef<Operation *> ops) {
  Block &body = function.front();
  hasFlow = true;
  SmallVector<Value> results;
  for (auto [index, result] : llvm::enumerate(body.back().getOperands()))
    results.push_back(rt::ResultOp::create(b, getBufferType(result.getType()),
                                           index, getOpenSizes(result)));
  b.setInsertionPoint(&body.back());
  if (failed(bufferizeInto(ops, &body.back(), results)))
    return failure();
  // Tracing sizes has asked the arguments for theirs.
  DenseSet<Operation *> old(llvm::from_range, replaced);
  for (auto dim : getHostOps<tensor::DimOp>(function)) {
    if (old.contains(dim))
      continue;
    b.setInsertionPoint(dim);
    if (failed(bufferize(dim)))
      return failure();
    dim.erase();
  }
  return success();
}
