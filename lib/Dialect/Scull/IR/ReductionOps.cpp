//===- ReductionOps.cpp - Ops that combine elements -----------------------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;

template <typename Op>
static OpFoldResult foldReduction(Op op) {
  return op.getAxes().empty() ? ifSameType(op, op.getX()) : OpFoldResult();
}

OpFoldResult ReduceSumOp::fold(FoldAdaptor) { return foldReduction(*this); }
OpFoldResult ReduceProdOp::fold(FoldAdaptor) { return foldReduction(*this); }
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

UNARY_RULE(ReduceProdOp,
           (withKeptDims(*this, d) * x.apply<ProdOfOthersOp>(getAxes())))

LogicalResult ProdOfOthersOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = getTensorType(op.getX());
  if (failed(rule.checkAxes("axes", op.getAxes(), type.getRank())))
    return failure();
  return rule.yield(type);
}

SmallVector<Value> ProdOfOthersOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), isZero = equal(x, 0.0), factors = select(isZero, 1.0, x);
  Expr zeros = select(isZero, x.number(1), 0.0);
  Expr others = factors.apply<ReduceProdOp>(getAxes(), true) / factors;
  return {select(sum(zeros, getAxes(), true) > zeros, others * 0.0, others)};
}

// The decomposition is flat around a 0. So this doubles each axis, to have a
// copy of x for each element, in which that element is 1.
void ProdOfOthersOp::pullBack(Pullback &p) {
  Expr x = p(getX());
  ExprBuilder &b = x.getBuilder();
  if (getAxes().empty())
    return;
  SmallVector<int64_t> copies = wrapAxes(getAxes(), x.getRank()), own;
  llvm::sort(copies);
  SmallVector<Size> sizes = b.getSizes(x);
  for (auto [added, axis] : llvm::enumerate(copies)) {
    axis += static_cast<int64_t>(added);
    own.push_back(axis + 1);
    Size size = sizes[axis];
    sizes.insert(sizes.begin() + axis, size);
  }
  auto [shape, dynamic] = decomposeMixedValues(toFoldResults(b, sizes));
  auto positions = RankedTensorType::get(shape, b.getI64Type());
  Expr isLeftOut;
  for (int64_t axis : copies) {
    Expr same = equal(b.make<IotaOp>(positions, dynamic, axis),
                      b.make<IotaOp>(positions, dynamic, axis + 1));
    isLeftOut = isLeftOut.isNull() ? same : isLeftOut & same;
  }
  Expr slopes = select(isLeftOut, 1.0, x.apply<ExpandDimsOp>(copies))
                    .apply<ProdOfOthersOp>(own);
  Expr terms = slopes * p.of(getOut()).apply<ExpandDimsOp>(own);
  p.add(x, sum(select(isLeftOut, 0.0, terms), copies, false));
}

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
