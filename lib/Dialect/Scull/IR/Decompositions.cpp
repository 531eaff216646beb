//===- Decompositions.cpp - Ops in terms of simpler ones ------------------===//

#include "scull/Dialect/Scull/IR/Expr.h"

using namespace mlir;
using namespace mlir::scull;

SmallVector<Value> AddGradOp::decompose(ExprBuilder &b) {
  Expr dout = shapedAs(b(getDout()), b(getX()).apply<AddOp>(getY(), getAxis()));
  return {sumLike(dout, getX(), getAxis()), sumLike(dout, getY(), getAxis())};
}

SmallVector<Value> AddDoubleGradOp::decompose(ExprBuilder &b) {
  Expr total;
  for (Value operand : {getDdx(), getDdy()}) {
    if (!operand)
      continue;
    Expr term = broadcastLike(b(operand), getDout(), getAxis());
    total = total.isNull() ? term : total + term;
  }
  if (total.isNull())
    total = zerosLike(b(getDout()));
  return {total};
}

SmallVector<Value> L1NormOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {sum(abs(x), llvm::to_vector(llvm::seq(x.getRank())), false)};
}

SmallVector<Value> L1NormGradOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {reshapeLike(b(getDout()), x.number(0)) * sign(x)};
}

SmallVector<Value> HuberLossOp::decompose(ExprBuilder &b) {
  double delta = getDelta();
  Expr residual = shapedAs(b(getY()), getX()) - b(getX());
  Expr magnitude = abs(residual);
  if (std::isinf(delta))
    return {residual * 0.5 * residual, residual};
  // Both pieces agree at delta. The linear one takes it, so that the second
  // derivative there is 0.
  Expr quadratic = magnitude < delta;
  Expr inner = select(quadratic, residual, 0.0);
  return {
      select(quadratic, inner * 0.5 * inner, (magnitude - delta / 2) * delta),
      residual};
}

SmallVector<Value> HuberLossGradOp::decompose(ExprBuilder &b) {
  double delta = getDelta();
  Expr residual = b(getResidual());
  // Selects rather than minimum and maximum, whose slope at a tie is 1/2.
  Expr clamped = select(residual >= delta, delta,
                        select(residual <= -delta, -delta, residual));
  Expr dy = shapedAs(b(getDout()), residual) * clamped;
  return {-dy, dy};
}

SmallVector<Value> FillOp::decompose(ExprBuilder &b) {
  return {broadcastLike(b.constant(getValue()), getLike())};
}

SmallVector<Value> ColwiseSumOp::decompose(ExprBuilder &b) {
  return {sum(b(getX()), {0}, false)};
}

SmallVector<Value> RowwiseSumOp::decompose(ExprBuilder &b) {
  return {sum(b(getX()), {1}, false)};
}

SmallVector<Value> RowwiseMeanOp::decompose(ExprBuilder &b) {
  return {b(getX()).apply<ReduceMeanOp>(ArrayRef<int64_t>{1})};
}

SmallVector<Value> ReduceMeanOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  Expr total = sum(x, getAxes(), getKeepdims());
  return {total / countAlong(x, getAxes())};
}
