//===- QuantizeOps.cpp - Between floats and integers ----------------------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;

/// Yields the type of x with the elements of `like`.
template <typename Adaptor>
static LogicalResult yieldConverted(ShapeRule &rule, Adaptor op, Value like) {
  RankedTensorType x = getTensorType(op.getX());
  auto checkFits = [&](StringRef name, Value operand, bool sharesType) {
    RankedTensorType type = getTensorType(operand);
    return rule.checkStretch(
        {name, sharesType ? type : type.clone(x.getElementType())}, {"x", x},
        /*axis=*/-1);
  };
  if (failed(checkFits("scale", op.getScale(), like != op.getScale())) ||
      failed(checkFits("zero_point", op.getZeroPoint(),
                       like != op.getZeroPoint())))
    return failure();
  return rule.yield(x.clone(getElementTypeOrSelf(like)));
}

LogicalResult QuantizeLinearOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return yieldConverted(rule, op, op.getZeroPoint());
}

SmallVector<Value> QuantizeLinearOp::decompose(ExprBuilder &b) {
  Expr steps = (b(getX()) / b(getScale())).apply<RoundOp>();
  Type real = getComputeType(steps.getType().getElementType());
  if (steps.getType().getElementType() != real)
    steps = b.make<RetypeOp>(steps.getType().clone(real), steps);
  return {castTo(steps + castTo(b(getZeroPoint()), real),
                 getType().getElementType())};
}

LogicalResult DequantizeLinearOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return yieldConverted(rule, op, op.getScale());
}

SmallVector<Value> DequantizeLinearOp::decompose(ExprBuilder &b) {
  Type stored = getType().getElementType(), real = getComputeType(stored);
  Type wide = b.getIntegerType(
      getX().getType().getElementTypeBitWidth() < 32 ? 32 : 64);
  Expr steps =
      castTo(castTo(b(getX()), wide) - castTo(b(getZeroPoint()), wide), real);
  if (stored != real)
    steps = b.make<RetypeOp>(steps.getType().clone(stored), steps);
  return {steps * b(getScale())};
}
