//===- ReductionOps.cpp - Ops that combine elements -----------------------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;

template <typename Op>
static OpFoldResult foldReduction(Op op) {
  return op.getAxes().empty() ? ifSameType(op, op.getX()) : OpFoldResult();
}

OpFoldResult ReduceSumOp::fold(FoldAdaptor) { return foldReduction(*this); }
OpFoldResult ReduceMeanOp::fold(FoldAdaptor) { return foldReduction(*this); }
OpFoldResult ReduceMaxOp::fold(FoldAdaptor) { return foldReduction(*this); }
OpFoldResult ReduceMinOp::fold(FoldAdaptor) { return foldReduction(*this); }

/// The elements that tie share the cotangent evenly. A NaN ties with none,
/// which makes every share NaN.
template <typename Op>
static Expr shareAmongTies(Op op, Expr d, Expr x, Expr y) {
  Expr ties = select(equal(x, withKeptDims(op, y)), x.number(1), 0.0);
  return ties * (withKeptDims(op, d) / sum(ties, op.getAxes(), true));
}

UNARY_RULE(ReduceSumOp, broadcastLike(withKeptDims(*this, d), x))
UNARY_RULE(ReduceMaxOp, shareAmongTies(*this, d, x, y))
UNARY_RULE(ReduceMinOp, shareAmongTies(*this, d, x, y))

SmallVector<Value> ReduceMeanOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  Expr total = sum(x, getAxes(), getKeepdims());
  return {total / countAlong(x, getAxes())};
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
