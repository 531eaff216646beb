//===- Bufferize.cpp - Give each tensor of a plan a buffer ----------------===//
//
// This comes before tiling. Each phase writes a tensor of its own, so it needs
// no analysis and can never add a copy. Only a scatter takes over the buffer of
// its operand, if nothing needs that later.
//
//===----------------------------------------------------------------------===//

#include "scull/Dialect/Plan/Transforms/Passes.h"

#include "Bufferizer.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/Lines.h"
#include "scull/Dialect/Plan/IR/Planned.h"
#include "scull/Dialect/Plan/IR/Schedule.h"
#include "scull/Dialect/Plan/IR/Weights.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/RT/IR/Signature.h"
#include "scull/Dialect/RT/Transforms/Prologue.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLBUFFERIZEPASS
#include "scull/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

/// A vector of i1 is packed in memory, and LLVM moves 16-bit floats lane by
/// lane on most CPUs. Integers have neither fault.
static Type getStorageType(Type element) {
  unsigned width = element.getIntOrFloatBitWidth();
  if (width >= 32)
    return element;
  return IntegerType::get(element.getContext(), std::max(width, 8U));
}

MemRefType plan::getBufferType(Type tensor) {
  auto type = cast<RankedTensorType>(tensor);
  return MemRefType::get(type.getShape(),
                         getStorageType(type.getElementType()));
}

/// Makes the body of `op`, which now has buffers, convert what it moves.
static void convertStorage(linalg::GenericOp op) {
  Block *body = op.getBody();
  auto b = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), body);
  SmallVector<Value> loads(body->getArguments());
  for (ReadOp read : body->getOps<ReadOp>())
    loads.push_back(read);
  for (Value load : loads) {
    Type type = load.getType(), stored = getStorageType(type);
    load.setType(stored);
    if (type == stored || load.use_empty())
      continue;
    b.setInsertionPointAfterValue(load);
    Operation *loaded =
        type.isInteger(1)
            ? arith::CmpIOp::create(b, arith::CmpIPredicate::ne, load,
                                    arith::ConstantIntOp::create(b, stored, 0))
            : arith::BitcastOp::create(b, type, load).getOperation();
    load.replaceAllUsesExcept(loaded->getResult(0), loaded);
  }
  b.setInsertionPoint(body->getTerminator());
  for (OpOperand &yielded : body->getTerminator()->getOpOperands()) {
    Type type = yielded.get().getType(), stored = getStorageType(type);
    if (type.isInteger(1))
      yielded.set(arith::ExtUIOp::create(b, stored, yielded.get()));
    else if (type != stored)
      yielded.set(arith::BitcastOp::create(b, stored, yielded.get()));
  }
}

Value plan::getOverwritten(Value result) {
  auto sweep = result.getDefiningOp<SweepOp>();
  if (!sweep)
    return getUpdatedInPlace(result);
  Value init = sweep.getTiedOpOperand(cast<OpResult>(result))->get();
  Value base = getViewBase(init);
  bool isAlternative = sweep.getCondition() && base.getDefiningOp<SweepOp>() &&
                       base.hasOneUse() && init.hasOneUse();
  return isAlternative ? base : Value();
}

Value Bufferizer::getBuffer(Value tensor) {
  if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>())
    return memref::AllocOp::create(b, getBufferType(tensor.getType()),
                                   lookUp(empty.getDynamicSizes()));
  if (auto fill = tensor.getDefiningOp<linalg::FillOp>()) {
    Value buffer = getBuffer(fill.output());
    linalg::FillOp::create(b, values.lookupOrDefault(fill.value()), buffer);
    return buffer;
  }
  return values.lookup(tensor);
}

Value Bufferizer::reinterpret(Value buffer, const Layout &layout) {
  return memref::ReinterpretCastOp::create(
      b, buffer, layout.offset.toFoldResult(b), toFoldResults(b, layout.sizes),
      toFoldResults(b, layout.strides));
}

Value Bufferizer::bufferizeConstant(DenseElementsAttr elements) {
  MemRefType type = getBufferType(elements.getType());
  if (elements.getElementType().isInteger(1))
    elements = elements.mapValues(type.getElementType(),
                                  [](const APInt &bit) { return bit.zext(8); });
  OpBuilder detached(b.getContext());
  auto global = memref::GlobalOp::create(
      detached, b.getLoc(), "constant", b.getStringAttr("private"), type,
      elements.bitcast(type.getElementType()), /*constant=*/true,
      b.getI64IntegerAttr(rt::kAlignment));
  return memref::GetGlobalOp::create(b, type, symbols.insert(global));
}

LogicalResult Bufferizer::bufferizePhase(linalg::GenericOp op) {
  for (Value init : op.getOutputs())
    if (values.contains(init) && !init.hasOneUse())
      return op.emitOpError("writes to a tensor that is needed elsewhere");
  auto toBuffers = [&](ValueRange tensors) {
    return llvm::map_to_vector(tensors,
                               [&](Value tensor) { return getBuffer(tensor); });
  };
  SmallVector<Value> inputs = toBuffers(op.getInputs());
  SmallVector<Value> outputs = toBuffers(op.getOutputs());
  auto phase =
      linalg::GenericOp::create(b, inputs, outputs, op.getIndexingMapsArray(),
                                op.getIteratorTypesArray());
  if (Attribute dims = op->getAttr(kPhaseDimsAttr))
    phase->setAttr(kPhaseDimsAttr, dims);
  op.getRegion().cloneInto(&phase.getRegion(), values);
  for (ReadOp read : phase.getOps<ReadOp>()) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(phase->getParentOp());
    Value buffer = read.getSource();
    read.getSourceMutable().assign(reinterpret(
        buffer, Layout::reshaped(buffer, product(getSizes(b, buffer)))));
  }
  convertStorage(phase);
  values.map(op.getResults(), outputs);
  return success();
}

LogicalResult Bufferizer::bufferizeSweep(SweepOp op) {
  SmallVector<SweepOperand> operands = op.getSweepOperands();
  size_t numInputs = op.getInputs().size();
  bool isOnce = op->hasAttr(kOnceAttr);
  if (isOnce && (op.getCondition() || !op.getDynamicDomain().empty() ||
                 !llvm::all_of(op.getInputs(), isFixed) ||
                 llvm::any_of(op.getResults(), [&](Value result) {
                   return returned.contains(result);
                 })))
    return op.emitOpError("cannot run once: it needs fixed inputs, static "
                          "sizes, no condition and no result that is returned");
  for (auto [index, operand] : llvm::enumerate(operands)) {
    Value result =
        index < numInputs ? Value() : op.getResult(index - numInputs);
    if (result && !operand.value.getDefiningOp<tensor::EmptyOp>() &&
        !getOverwritten(result))
      return op.emitOpError("must write each output to a tensor.empty");
    if (Value buffer = result ? returned.lookupOrNull(result) : Value())
      operand.value = reinterpret(
          buffer, Layout::reshaped(buffer, getSizes(b, operand.value)));
    else if (result && isOnce)
      operand.value = rt::KeepOp::create(b, getBufferType(result.getType()));
    else
      operand.value = getBuffer(operand.value);
    if (result)
      values.map(result, operand.value);
  }
  Value condition = op.getCondition();
  if (isOnce)
    condition = rt::FirstOp::create(b);
  auto sweep =
      SweepOp::create(b, op.getDomain(), op.getSlice(),
                      ArrayRef(operands).take_front(numInputs),
                      ArrayRef(operands).drop_front(numInputs), condition);
  sweep.setSplitsAttr(op.getSplitsAttr());
  copySchedule(op, sweep);
  values.map(op.getBody()->getArguments(), sweep.getBody()->getArguments());

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(sweep.getBody());
  for (Operation &inner : op.getBody()->without_terminator())
    if (failed(bufferize(&inner)))
      return failure();
  for (auto [yielded, output] :
       llvm::zip_equal(op.getBody()->back().getOperands(),
                       sweep.getBody()->getArguments().drop_front(numInputs))) {
    // Canonicalisation drops a phase that only copies.
    Value buffer = getBuffer(yielded);
    AffineMap identity =
        b.getMultiDimIdentityMap(cast<MemRefType>(buffer.getType()).getRank());
    if (buffer != output)
      buildPhase(b, {{buffer, identity}}, {output, identity}, Combiner::assign,
                 firstElement)
          ->setAttr(kPhaseDimsAttr, b.getDenseI64ArrayAttr(
                                        operands[output.getArgNumber()].dims));
  }
  YieldOp::create(b);
  return success();
}

LogicalResult Bufferizer::bufferizeLineOp(Operation *op) {
  SmallVector<Value> operands(op->getOperands());
  for (OpOperand &input : getLineInputs(op)) {
    if (input.get().getDefiningOp<ViewOp>())
      return op->emitOpError("must not read a view");
    operands[input.getOperandNumber()] = getBuffer(input.get());
  }
  if (op->getNumResults() != 1 ||
      !operands.back().getDefiningOp<tensor::EmptyOp>())
    return op->emitOpError("must write its result to a tensor.empty");
  Value result = op->getResult(0), updated = getUpdatedInPlace(result);
  Value buffer = updated ? getBuffer(updated) : returned.lookupOrNull(result);
  unsigned first = getLineInputs(op).front().getOperandNumber();
  bool isInPlace = updated || (buffer && buffer == operands[first]);
  operands.back() =
      buffer
          ? reinterpret(buffer, Layout::reshaped(buffer, getSizes(b, result)))
          : getBuffer(operands.back());
  if (isInPlace)
    operands[first] = operands.back();
  mlir::clone(b, op, TypeRange(), operands);
  values.map(result, operands.back());
  return success();
}

static bool touchesTensors(Operation *op) {
  return isFlowOp(op) || llvm::any_of(llvm::concat<Type>(op->getOperandTypes(),
                                                         op->getResultTypes()),
                                      llvm::IsaPred<TensorType>);
}

static LogicalResult refuse(Operation *op) {
  return op->emitOpError("is not part of a plan: run scull-plan-kernels first");
}

LogicalResult Bufferizer::bufferize(Operation *op) {
  b.setLoc(op->getLoc());
  bool inSweep = isa<SweepOp>(op->getParentOp());
  if (!touchesTensors(op)) {
    if (inSweep)
      b.clone(*op, values);
    return success();
  }
  if (isFlowOp(op) && !inSweep)
    return bufferizeFlow(op);
  auto map = [&](Value value) {
    values.map(op->getResult(0), value);
    return success();
  };
  auto mix = [&](ArrayRef<int64_t> known, ValueRange unknown) {
    return getMixedValues(known, lookUp(unknown), b);
  };
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<tensor::EmptyOp, linalg::FillOp>([](auto) { return success(); })
      .Case([&](SweepOp op) { return bufferizeSweep(op); })
      .Case<ScatterOp, ScanOp, SortOp>([&](Operation *op) {
        return inSweep ? refuse(op) : bufferizeLineOp(op);
      })
      .Case([&](linalg::GenericOp op) {
        return inSweep ? bufferizePhase(op) : refuse(op);
      })
      .Case([&](ViewOp op) {
        return map(memref::ReinterpretCastOp::create(
            b, getBuffer(op.getSource()),
            mix(op.getStaticOffset(), op.getOffset()).front(),
            mix(op.getStaticSizes(), op.getSizes()),
            mix(op.getStaticStrides(), op.getStrides())));
      })
      .Case([&](tensor::ExtractSliceOp op) {
        if (!inSweep || op.getType().getRank() != op.getSourceType().getRank())
          return refuse(op);
        return map(memref::SubViewOp::create(
            b, getBuffer(op.getSource()),
            mix(op.getStaticOffsets(), op.getOffsets()),
            mix(op.getStaticSizes(), op.getSizes()),
            mix(op.getStaticStrides(), op.getStrides())));
      })
      .Case([&](tensor::CastOp op) {
        if (!hasFlow)
          return refuse(op);
        Value buffer = getBuffer(op.getSource());
        return map(
            reinterpret(buffer, Layout::reshaped(buffer, traceSizes(b, op))));
      })
      .Case([&](tensor::ExtractOp op) {
        // Its branch reads the mask.
        return hasFlow && llvm::all_of(op->getUsers(), isFlowOp) ? success()
                                                                 : refuse(op);
      })
      .Case([&](arith::ConstantOp op) {
        auto elements = dyn_cast<DenseIntOrFPElementsAttr>(op.getValue());
        return elements ? map(bufferizeConstant(elements)) : refuse(op);
      })
      .Case([&](tensor::DimOp op) {
        op.replaceAllUsesWith(b.createOrFold<memref::DimOp>(
            getBuffer(op.getSource()), values.lookupOrDefault(op.getIndex())));
        return success();
      })
      .Case([&](rt::CheckOp op) {
        if (inSweep || !op.getCount().getDefiningOp<SweepOp>() ||
            !op.getValue().getDefiningOp<SweepOp>())
          return refuse(op);
        b.clone(*op, values);
        return success();
      })
      .Default(refuse);
}

LogicalResult Bufferizer::allocateResults() {
  Operation *terminator = function.front().getTerminator();
  for (auto [index, result] : llvm::enumerate(terminator->getOperands())) {
    Value base = getViewBase(result);
    auto view = result.getDefiningOp<ViewOp>();
    while (Value earlier = getOverwritten(base))
      base = earlier;
    if (!(base.getDefiningOp<SweepOp>() || isLineOp(base.getDefiningOp())) ||
        returned.contains(base) || (view && !view.getReshape()))
      return terminator->emitOpError("operand ")
             << index << " must be a sweep's result that is returned once: "
             << "run scull-plan-kernels first";
    SmallVector<Value> sizes;
    for (auto [size, stated] :
         llvm::zip_equal(getSizes(b, result),
                         cast<ShapedType>(result.getType()).getShape()))
      if (ShapedType::isDynamic(stated))
        sizes.push_back(size.toValue(b));
    returned.map(base, rt::ResultOp::create(b, getBufferType(result.getType()),
                                            index, sizes));
  }
  return success();
}

SmallVector<Operation *> Bufferizer::takeOps(Block &block) {
  auto ops =
      llvm::to_vector(llvm::make_pointer_range(block.without_terminator()));
  llvm::copy_if(ops, std::back_inserter(replaced), touchesTensors);
  return ops;
}

LogicalResult Bufferizer::bufferizeEach(ArrayRef<Operation *> ops) {
  for (Operation *op : ops) {
    b.setInsertionPoint(op);
    if (failed(bufferize(op)))
      return failure();
  }
  return success();
}

LogicalResult Bufferizer::run() {
  Block &body = function.front();
  FunctionType signature = rt::getSignature(function);
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
    values.map(body.getArgument(index),
               body.addArgument(getBufferType(type), function.getLoc()));

  b.setInsertionPoint(rt::gatherPrologue(body));
  SmallVector<Operation *> ops = takeOps(body);
  if (function->removeAttr(kPlannedAttr)
          ? failed(bufferizeWithFlow(ops))
          : failed(allocateResults()) || failed(bufferizeEach(ops)))
    return failure();

  body.getTerminator()->setOperands({});
  for (Operation *op : replaced)
    op->dropAllReferences();
  for (Operation *op : replaced)
    op->erase();
  body.eraseArguments(0, signature.getNumInputs());
  releaseUnneededKept(body);
  auto fixed = llvm::filter_to_vector(body.getArguments(), isFixed);
  function.setType(b.getFunctionType(body.getArgumentTypes(), {}));
  function.removeArgAttrsAttr();
  function.removeResAttrsAttr();
  for (BlockArgument argument : fixed)
    function.setArgAttr(argument.getArgNumber(), rt::kFixedAttr,
                        b.getUnitAttr());
  function->setAttr(rt::kSignatureAttr, TypeAttr::get(signature));
  return success();
}

namespace {
struct BufferizePass : scull::impl::ScullBufferizePassBase<BufferizePass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!rt::isLowered(function) && function.getBody().hasOneBlock() &&
          llvm::all_of(function.getArgumentTypes(),
                       llvm::IsaPred<RankedTensorType>) &&
          failed(Bufferizer(function, symbols).run()))
        return signalPassFailure();
  }
};
} // namespace
