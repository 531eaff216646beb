//===- RefineShapes.cpp - Replace each ? whose size is known --------------===//

#include "scull/Dialect/Scull/Transforms/Passes.h"

#include "FlowRules.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Dialect/Scull/Transforms/RefineShapes.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLREFINESHAPESPASS
#include "scull/Dialect/Scull/Transforms/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

static void dropKnownSizes(Operation *op, ArrayRef<int64_t> old,
                           ArrayRef<int64_t> refined) {
  unsigned operand = op->getNumOperands();
  for (auto [before, after] :
       llvm::zip_equal(llvm::reverse(old), llvm::reverse(refined))) {
    operand -= ShapedType::isDynamic(before);
    if (before == after)
      continue;
    if (auto window = dyn_cast<WindowOp>(op))
      window.getSizesMutable().erase(operand -
                                     window.getSizes().getBeginOperandIndex());
    else
      op->eraseOperand(operand);
  }
}

void scull::refineType(Value value, ArrayRef<int64_t> shape) {
  RankedTensorType old = getTensorType(value);
  SmallVector<int64_t> refined(old.getShape());
  for (auto [size, known] : llvm::zip_equal(refined, shape))
    if (ShapedType::isDynamic(size))
      size = known;
  if (old.getShape() == ArrayRef(refined))
    return;
  value.setType(old.clone(refined));
  if (Operation *op = value.getDefiningOp(); op && op->hasTrait<Sized>())
    dropKnownSizes(op, old.getShape(), refined);

  // Other ops keep the types that they were written for.
  auto isForeign = [](OpOperand &use) {
    Operation *user = use.getOwner();
    return !user->hasTrait<CommonRules>() && !isa<func::ReturnOp>(user) &&
           !isFlowBoundary(user);
  };
  if (llvm::none_of(value.getUses(), isForeign))
    return;
  OpBuilder builder(value.getContext());
  builder.getContext()->loadDialect<tensor::TensorDialect>();
  builder.setInsertionPointAfterValue(value);
  auto cast = tensor::CastOp::create(builder, value.getLoc(), old, value);
  value.replaceUsesWithIf(cast, [&](OpOperand &use) {
    return use.getOwner() != cast && isForeign(use);
  });
}

/// Moves the sizes of `op` that are constants into its type.
static LogicalResult refineSized(Operation *op) {
  SmallVector<int64_t> shape(getTensorType(op->getResult(0)).getShape());
  unsigned operand = op->getNumOperands();
  for (int64_t &size : llvm::reverse(shape)) {
    if (ShapedType::isStatic(size))
      continue;
    std::optional<int64_t> known =
        getConstantIntValue(op->getOperand(--operand));
    if (!known)
      continue;
    if (*known < 0)
      return op->emitOpError("size ") << *known << " must not be negative";
    size = *known;
  }
  refineType(op->getResult(0), shape);
  return success();
}

static LogicalResult refineInferred(InferTypeOpInterface op) {
  SmallVector<Type> types;
  if (failed(verify(op)) ||
      failed(op.inferReturnTypes(op->getContext(), op->getLoc(),
                                 op->getOperands(), op->getRawDictionaryAttrs(),
                                 op->getPropertiesStorage(), {}, types)))
    return failure();
  for (auto [result, type] : llvm::zip_equal(op->getResults(), types))
    refineType(result, cast<ShapedType>(type).getShape());
  return success();
}

static LogicalResult refineTensorOp(Operation *op) {
  if (auto inferred = dyn_cast<InferTypeOpInterface>(op);
      inferred && !isa<DimOp>(op) && failed(refineInferred(inferred)))
    return failure();
  if (op->hasTrait<Sized>() && failed(refineSized(op)))
    return failure();
  if (isa<CastOp, RetypeOp>(op))
    refineType(op->getResult(0), getTensorType(op->getOperand(0)).getShape());
  return verify(op);
}

static LogicalResult refineSignature(func::FuncOp function) {
  Operation *terminator = function.front().getTerminator();
  for (auto [index, declared, actual] : llvm::enumerate(
           function.getResultTypes(), terminator->getOperandTypes()))
    if (failed(verifyCompatibleShape(declared, actual)))
      return terminator->emitOpError("gives ")
             << actual << " for result " << index << ", which is declared as "
             << declared;
  function.setType(FunctionType::get(function.getContext(),
                                     function.front().getArgumentTypes(),
                                     terminator->getOperandTypes()));
  return success();
}

static LogicalResult refineBlock(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (isFlowOp(&op)) {
      if (failed(refineFlow(&op, refineBlock)))
        return failure();
      continue;
    }
    if (auto custom = dyn_cast<CustomGradientOp>(op)) {
      Block &rule = custom.getRegion().front();
      for (auto [output, result, seed] : llvm::zip_equal(
               custom.getOutputs(), op.getResults(), rule.getArguments()))
        for (Value value : {Value(result), Value(seed)})
          refineType(value, getTensorType(output).getShape());
      if (failed(refineBlock(rule)))
        return failure();
    }
    if (op.hasTrait<CommonRules>() && failed(refineTensorOp(&op)))
      return failure();
    if (op.getNumResults() != 1 || !op.getResult(0).getType().isIntOrIndex())
      continue;
    OpBuilder builder(&op);
    SmallVector<Value> folded;
    if (succeeded(builder.tryFold(&op, folded)) && !folded.empty()) {
      op.replaceAllUsesWith(folded);
      op.erase();
    }
  }
  return success();
}

LogicalResult scull::refineShapes(func::FuncOp function) {
  if (!function.getBody().hasOneBlock() || rt::isLowered(function))
    return success();
  return failure(failed(refineBlock(function.front())) ||
                 failed(refineSignature(function)));
}

namespace {
struct RefineShapesPass
    : scull::impl::ScullRefineShapesPassBase<RefineShapesPass> {
  void runOnOperation() override {
    // A private function has callers, whose types must go on matching.
    if (getOperation().isPublic() && failed(refineShapes(getOperation())))
      signalPassFailure();
  }
};
} // namespace
