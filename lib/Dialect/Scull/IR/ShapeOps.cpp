//===- ShapeOps.cpp - Ops that make tensors or move elements --------------===//

#include "Rules.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

//===----------------------------------------------------------------------===//
// Constants and sizes
//===----------------------------------------------------------------------===//

LogicalResult ConstantOp::verify() {
  if (isa<DenseIntOrFPElementsAttr>(getValue()))
    return success();
  return emitOpError("value must be a dense<...> attribute");
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

static LogicalResult verifyRankZero(Operation *op) {
  int64_t rank = getTensorType(op->getResult(0)).getRank();
  if (rank == 0)
    return success();
  return op->emitOpError("result must have rank 0, but has rank ") << rank;
}

LogicalResult ScalarOp::verify() { return verifyRankZero(*this); }

LogicalResult FromIndexOp::verify() { return verifyRankZero(*this); }

LogicalResult FromIndexOp::canonicalize(FromIndexOp op,
                                        PatternRewriter &rewriter) {
  APInt size;
  if (!matchPattern(op.getSize(), m_ConstantInt(&size)))
    return failure();
  ExprBuilder builder(op.getLoc(), rewriter);
  rewriter.replaceOp(op, Value(builder.number(size.signedRoundToDouble(),
                                              op.getType().getElementType())));
  return success();
}

LogicalResult DimOp::verify() {
  ShapeRule rule(*this);
  return rule.checkAxis(getAxis(), getX().getType().getRank());
}

OpFoldResult DimOp::fold(FoldAdaptor) {
  RankedTensorType type = getX().getType();
  int64_t dim = wrapAxis(getAxis(), type.getRank());
  if (type.isDynamicDim(dim))
    return {};
  return Builder(getContext()).getIndexAttr(type.getDimSize(dim));
}

LogicalResult IotaOp::verify() {
  return ShapeRule(*this).checkAxis(getAxis(), getType().getRank());
}

LogicalResult FillOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(rule.checkNumber(op.getValue(), getTensorType(op.getLike()))))
    return failure();
  return rule.yield(op.getLike().getType());
}

SmallVector<Value> FillOp::decompose(ExprBuilder &b) {
  return {broadcastLike(b.constant(getValue()), getLike())};
}

//===----------------------------------------------------------------------===//
// Changes of shape
//===----------------------------------------------------------------------===//

/// Folds an op that is asked for the static shape that its operand has.
template <typename Op>
static OpFoldResult foldSameShape(Op op) {
  return op.getSizes().empty() ? ifSameType(op, op.getX()) : OpFoldResult();
}

LogicalResult ReshapeOp::verify() {
  ShapeRule rule(*this);
  RankedTensorType from = getX().getType(), to = getType();
  if (from.hasStaticShape() && to.hasStaticShape() &&
      from.getNumElements() != to.getNumElements())
    return rule.fail("x (", formatShape(from.getShape()), ") and the result (",
                     formatShape(to.getShape()),
                     ") must have the same number of elements");
  return rule.checkElementTypes({"x", from}, {"the result", to});
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) {
  // An inner reshape with a `?` has a rule of its own still to be checked.
  auto inner = getX().getDefiningOp<ReshapeOp>();
  if (inner && inner.getSizes().empty() &&
      inner.getX().getType().hasStaticShape()) {
    getXMutable().assign(inner.getX());
    if (!foldSameShape(*this))
      return getResult();
  }
  return foldSameShape(*this);
}

UNARY_RULE(ReshapeOp, reshapeLike(d, x))

LogicalResult ExpandDimsOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = getTensorType(op.getX());
  int64_t rank = type.getRank() + std::ssize(op.getAxes());
  if (failed(rule.checkAxes("axes", op.getAxes(), rank)))
    return failure();
  SmallVector<int64_t> axes = wrapAxes(op.getAxes(), rank);
  llvm::sort(axes);
  SmallVector<int64_t> shape(type.getShape());
  for (int64_t axis : axes)
    shape.insert(shape.begin() + axis, 1);
  return rule.yield(type.clone(shape));
}

UNARY_RULE(ExpandDimsOp, sum(d, getAxes(), /*keepDims=*/false))

LogicalResult BroadcastToOp::verify() {
  ShapeRule rule(*this);
  return rule.checkStretch({"x", getX()}, {"the result", getType()}, getAxis());
}

OpFoldResult BroadcastToOp::fold(FoldAdaptor) { return foldSameShape(*this); }

UNARY_RULE(BroadcastToOp, sumLike(d, x, getAxis()))

LogicalResult SumToOp::verify() {
  ShapeRule rule(*this);
  return rule.checkStretch({"the result", getType()}, {"x", getX()}, getAxis());
}

OpFoldResult SumToOp::fold(FoldAdaptor) { return foldSameShape(*this); }

UNARY_RULE(SumToOp, broadcastLike(d, x, getAxis()))

LogicalResult TransposeOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = getTensorType(op.getX());
  if (std::ssize(op.getPerm()) != type.getRank())
    return rule.fail("perm must have one entry for each of x's ",
                     countOf(type.getRank(), "dimension"), ", but has ",
                     op.getPerm().size());
  if (failed(rule.checkAxes("perm", op.getPerm(), type.getRank())))
    return failure();
  SmallVector<int64_t> shape;
  for (int64_t dim : wrapAxes(op.getPerm(), type.getRank()))
    shape.push_back(type.getDimSize(dim));
  return rule.yield(type.clone(shape));
}

void TransposeOp::pullBack(Pullback &p) {
  SmallVector<int64_t> perm = wrapAxes(getPerm(), getType().getRank());
  p.add(getX(),
        p.of(getOut()).apply<TransposeOp>(invertPermutationVector(perm)));
}

OpFoldResult TransposeOp::fold(FoldAdaptor) {
  int64_t rank = getType().getRank();
  SmallVector<int64_t> perm = wrapAxes(getPerm(), rank);
  auto inner = getX().getDefiningOp<TransposeOp>();
  if (inner) {
    perm = applyPermutation(wrapAxes(inner.getPerm(), rank), perm);
    getXMutable().assign(inner.getX());
    setPerm(perm);
  }
  if (isIdentityPermutation(perm) && ifSameType(*this, getX()))
    return getX();
  return inner ? getResult() : Value();
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

OpFoldResult SameShapeOp::fold(FoldAdaptor) {
  bool holds = getX() == getLike() || (getX().getType().hasStaticShape() &&
                                       getLike().getType().hasStaticShape());
  return holds ? ifSameType(*this, getX()) : OpFoldResult();
}

UNARY_RULE(SameShapeOp, d)

LogicalResult CheckOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  StringRef message = op.getMessage();
  if (message.contains('\0'))
    return rule.fail("message must not hold a zero byte");
  if (size_t wanted = 1 + op.getSizes().size(); message.count("{}") != wanted)
    return rule.fail("message needs a {} for the value and one for each size: ",
                     wanted, ", not ", message.count("{}"));
  RankedTensorType type = getTensorType(op.getX());
  return rule.yield(rule.unify(
      {"x", type},
      {"holds", getTensorType(op.getHolds()).clone(type.getElementType())}));
}
