//===- Linearity.cpp - Find the rules that cannot be transposed -----------===//

#include "scull/Dialect/Scull/Transforms/Tape.h"

#include "scull/Dialect/Scull/IR/Flow.h"

using namespace mlir;
using namespace mlir::scull;

/// Whether `op` is certainly not linear in its operands among `tangents`.
static bool bends(Operation *op, const DenseSet<Value> &tangents) {
  auto has = [&](unsigned operand) {
    return tangents.contains(op->getOperand(operand));
  };
  if (isa<MulOp, ContractOp, MatmulOp, ConvOp>(op))
    return has(0) && has(1);
  if (isa<DivOp>(op))
    return has(1);
  if (isa<PowOp>(op))
    return has(1) || matchUniformNumber(op->getOperand(1)) != 1;
  if (isa<CastOp>(op))
    return !isa<FloatType>(getElementTypeOrSelf(op->getResult(0)));
  if (isa<AddOp, SubOp, NegOp, SelectOp, RetypeOp, StopGradientOp>(op))
    return false;
  return op->hasTrait<Pointwise>() || op->hasTrait<Elementwise>() ||
         isa<ClipOp, IsNaNOp, IsInfOp, IsFiniteOp, ReduceMaxOp, ReduceMinOp,
             ReduceProdOp, L1NormOp, VectorNormOp, VarianceOp, StdOp, RenormOp,
             SoftmaxOp, ArgsortOp, TopkOp>(op);
}

LogicalResult Tape::checkLinear(ValueRange outputs) {
  DenseSet<Value> needed(llvm::from_range, outputs);
  SmallVector<Operation *> ops;
  for (Operation *op = b.getInsertionPoint()->getPrevNode(); op != inputs;
       op = op->getPrevNode())
    if (llvm::any_of(op->getResults(),
                     [&](Value result) { return needed.contains(result); }))
      needed.insert_range(getOperandsAndCaptures(ops.emplace_back(op)));

  DenseSet<Value> tangents(llvm::from_range, getInputs());
  auto visit = [&](Operation *op) -> WalkResult {
    if (isa<CustomGradientOp, UnrealizedConversionCastOp>(op)) {
      for (auto [operand, result] :
           llvm::zip(op->getOperands(), op->getResults()))
        if (tangents.contains(operand))
          tangents.insert(result);
      return WalkResult::skip();
    }
    if (auto loop = dyn_cast<LoopOp>(op))
      for (auto [operand, argument] : llvm::zip_equal(
               op->getOperands().drop_front(), loop.getRegion().getArguments()))
        if (tangents.contains(operand))
          tangents.insert(argument);
    if (op->getNumRegions() ||
        llvm::none_of(op->getOperands(), [&](Value operand) {
          return tangents.contains(operand);
        }))
      return WalkResult::advance();
    if (bends(op, tangents))
      return emitError(op->getLoc(), "a derivative rule must be linear in its "
                                     "tangents or cotangents to be "
                                     "used here, but applies '")
             << op->getName() << "' to one";
    // Which of several results depend on it, or whether it is read, is not
    // known.
    if (op->getNumResults() == 1 && !isa<DimOp, FillOp>(op))
      tangents.insert(op->getResult(0));
    return WalkResult::advance();
  };
  return failure(llvm::any_of(llvm::reverse(ops), [&](Operation *op) {
    return op->walk<WalkOrder::PreOrder>(visit).wasInterrupted();
  }));
}
