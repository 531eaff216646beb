//===- SoftmaxOps.cpp - Sums of exponentials ------------------------------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;

/// Yields `type`, unless it is null or lacks the op's axes.
template <typename Adaptor>
static LogicalResult yieldWithAxes(ShapeRule &rule, Adaptor op,
                                   RankedTensorType type) {
  if (!type || failed(rule.checkAxes("axis", op.getAxis(), type.getRank())))
    return failure();
  return rule.yield(type);
}

LogicalResult SoftmaxOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return yieldWithAxes(rule, op, getTensorType(op.getX()));
}

SmallVector<Value> SoftmaxOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), peak = findPeak(x, getAxis());
  auto unlessMasked = [&](Expr value, double instead) {
    return getAllowMasked() ? select(equal(peak, -INFINITY), instead, value)
                            : value;
  };
  Expr powers = exp(x - unlessMasked(peak, 0));
  return {powers * (1.0 / unlessMasked(sum(powers, getAxis(), true), 1))};
}

UNARY_RULE(SoftmaxOp, y.apply<SoftmaxGradOp>(d, getAxisAttr()))

LogicalResult SoftmaxGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return yieldWithAxes(
      rule, op, rule.unify({"out", op.getOut()}, {"dout", op.getDout()}));
}

SmallVector<Value> SoftmaxGradOp::decompose(ExprBuilder &b) {
  Expr out = b(getOut()), dout = shapedAs(b(getDout()), out);
  return {out * (dout - sum(dout * out, getAxis(), true))};
}

LogicalResult LogSoftmaxOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return yieldWithAxes(rule, op, getTensorType(op.getX()));
}

// Its derivative uses these exponentials again, which log_softmax_grad cannot.
SmallVector<Value> LogSoftmaxOp::decompose(ExprBuilder &b) {
  Expr shifted = b(getX()) - findPeak(b(getX()), getAxis());
  return {shifted - log(sum(exp(shifted), getAxis(), true))};
}

LogicalResult LogSoftmaxGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return yieldWithAxes(
      rule, op, rule.unify({"out", op.getOut()}, {"dout", op.getDout()}));
}

SmallVector<Value> LogSoftmaxGradOp::decompose(ExprBuilder &b) {
  Expr out = b(getOut()), dout = shapedAs(b(getDout()), out);
  return {dout - exp(out) * sum(dout, getAxis(), true)};
}

LogicalResult LogSumExpOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  int64_t rank = getTensorType(op.getX()).getRank();
  if (failed(rule.checkAxes("axis", op.getAxis(), rank)))
    return failure();
  return rule.yield(rule.reduce(op.getX(), op.getAxis(), op.getKeepdim()));
}

SmallVector<Value> LogSumExpOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), peak = findPeak(x, getAxis());
  peak = select(abs(peak) < INFINITY, peak, 0.0);
  Expr kept = log(sum(exp(x - peak), getAxis(), true)) + peak;
  return {getKeepdim() ? kept : sum(kept, getAxis(), false)};
}
