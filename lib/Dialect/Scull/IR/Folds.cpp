//===- Folds.cpp - Local simplifications that change no bit ---------------===//

#include "scull/Dialect/Scull/IR/Expr.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::scull;

std::optional<double> scull::matchUniformNumber(Value tensor) {
  while (isa_and_nonnull<BroadcastToOp, ExpandDimsOp, ReshapeOp>(
      tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  if (auto scalar = tensor.getDefiningOp<ScalarOp>())
    return getComputeType(getElementTypeOrSelf(tensor)).isF32()
               ? static_cast<float>(scalar.getValue())
               : scalar.getValue();
  SplatElementsAttr splat;
  if (!matchPattern(tensor, m_Constant(&splat)))
    return std::nullopt;
  if (auto real = dyn_cast<FloatAttr>(splat.getSplatValue<Attribute>()))
    return real.getValueAsDouble();
  APInt integer = splat.getSplatValue<APInt>();
  if (integer.getBitWidth() == 1)
    return integer.getBoolValue();
  if (integer.isSignedIntN(std::numeric_limits<double>::digits))
    return integer.signedRoundToDouble();
  return std::nullopt;
}

/// Whether every element is `number`. Floats tell 0 from -0.
static bool isAll(Value tensor, double number) {
  std::optional<double> value = matchUniformNumber(tensor);
  return value == number && (getElementTypeOrSelf(tensor).isInteger() ||
                             std::signbit(*value) == std::signbit(number));
}

/// `value`, if it can stand for the op's result.
static OpFoldResult ifSameType(Operation *op, Value value) {
  return value.getType() == op->getResult(0).getType() ? value : Value();
}

/// `kept`, if `dropped` can neither stretch it nor fail a run-time check.
static OpFoldResult drop(Operation *op, Value kept, Value dropped) {
  RankedTensorType type = getTensorType(dropped);
  bool inert =
      kept == dropped ||
      (type.hasStaticShape() &&
       (type.getNumElements() == 1 || getTensorType(kept).hasStaticShape()));
  return inert ? ifSameType(op, kept) : OpFoldResult();
}

template <typename Op>
static OpFoldResult foldRightIdentity(Op op, double identity) {
  return isAll(op.getY(), identity) ? drop(op, op.getX(), op.getY())
                                    : OpFoldResult();
}

template <typename Op>
static OpFoldResult foldIdentity(Op op, double identity) {
  if (isAll(op.getX(), identity))
    return drop(op, op.getY(), op.getX());
  return foldRightIdentity(op, identity);
}

template <typename Op>
static OpFoldResult foldEqualOperands(Op op) {
  return op.getX() == op.getY() ? ifSameType(op, op.getX()) : OpFoldResult();
}

template <typename Op>
static OpFoldResult foldInvolution(Op op) {
  auto inner = op.getX().template getDefiningOp<Op>();
  // A size that only the inner result states is a rule still to be checked.
  return inner && inner.getType() == op.getType() ? ifSameType(op, inner.getX())
                                                  : OpFoldResult();
}

template <typename Op>
static OpFoldResult foldIdempotent(Op op) {
  return op.getX().template getDefiningOp<Op>() ? ifSameType(op, op.getX())
                                                : OpFoldResult();
}

// x + 0 is not x where x is -0, so only -0 is the identity of addition.
OpFoldResult AddOp::fold(FoldAdaptor) { return foldIdentity(*this, -0.0); }
OpFoldResult SubOp::fold(FoldAdaptor) { return foldRightIdentity(*this, 0); }
OpFoldResult MulOp::fold(FoldAdaptor) { return foldIdentity(*this, 1); }
OpFoldResult DivOp::fold(FoldAdaptor) { return foldRightIdentity(*this, 1); }
OpFoldResult PowOp::fold(FoldAdaptor) { return foldRightIdentity(*this, 1); }
OpFoldResult AndOp::fold(FoldAdaptor) { return foldIdentity(*this, 1); }
OpFoldResult OrOp::fold(FoldAdaptor) { return foldIdentity(*this, 0); }
OpFoldResult MaximumOp::fold(FoldAdaptor) { return foldEqualOperands(*this); }
OpFoldResult MinimumOp::fold(FoldAdaptor) { return foldEqualOperands(*this); }
OpFoldResult NotOp::fold(FoldAdaptor) { return foldInvolution(*this); }
OpFoldResult NegOp::fold(FoldAdaptor) { return foldInvolution(*this); }
OpFoldResult SignOp::fold(FoldAdaptor) { return foldIdempotent(*this); }
OpFoldResult FloorOp::fold(FoldAdaptor) { return foldIdempotent(*this); }

OpFoldResult AbsOp::fold(FoldAdaptor) {
  if (auto negation = getX().getDefiningOp<NegOp>();
      negation && negation.getType() == negation.getX().getType()) {
    getXMutable().assign(negation.getX());
    return getResult();
  }
  return foldIdempotent(*this);
}

OpFoldResult SelectOp::fold(FoldAdaptor) {
  if (getX() == getY())
    return drop(*this, getX(), getMask());
  std::optional<double> mask = matchUniformNumber(getMask());
  if (!mask)
    return {};
  Value taken = *mask != 0 ? getX() : getY();
  if (!drop(*this, taken, getMask()))
    return {};
  return drop(*this, taken, *mask != 0 ? getY() : getX());
}

OpFoldResult CastOp::fold(FoldAdaptor) {
  Type element = getType().getElementType();
  return getComputeType(element) == element ? ifSameType(*this, getX())
                                            : OpFoldResult();
}

template <typename Op>
static OpFoldResult foldReduction(Op op) {
  return op.getAxes().empty() ? ifSameType(op, op.getX()) : OpFoldResult();
}

OpFoldResult ReduceSumOp::fold(FoldAdaptor) { return foldReduction(*this); }
OpFoldResult ReduceMeanOp::fold(FoldAdaptor) { return foldReduction(*this); }
OpFoldResult ReduceMaxOp::fold(FoldAdaptor) { return foldReduction(*this); }
OpFoldResult ReduceMinOp::fold(FoldAdaptor) { return foldReduction(*this); }

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

OpFoldResult DimOp::fold(FoldAdaptor) {
  RankedTensorType type = getX().getType();
  int64_t dim = wrapAxis(getAxis(), type.getRank());
  if (type.isDynamicDim(dim))
    return {};
  return Builder(getContext()).getIndexAttr(type.getDimSize(dim));
}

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

/// Folds an op that is asked for the static shape that its operand has.
template <typename Op>
static OpFoldResult foldSameShape(Op op) {
  return op.getSizes().empty() ? ifSameType(op, op.getX()) : OpFoldResult();
}

OpFoldResult BroadcastToOp::fold(FoldAdaptor) { return foldSameShape(*this); }
OpFoldResult SameShapeOp::fold(FoldAdaptor) {
  bool holds = getX() == getLike() || (getX().getType().hasStaticShape() &&
                                       getLike().getType().hasStaticShape());
  return holds ? ifSameType(*this, getX()) : OpFoldResult();
}

OpFoldResult SumToOp::fold(FoldAdaptor) { return foldSameShape(*this); }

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

LogicalResult AddGradOp::fold(FoldAdaptor,
                              SmallVectorImpl<OpFoldResult> &results) {
  RankedTensorType type = getDout().getType();
  if (!type.hasStaticShape() || !llvm::all_equal(getOperandTypes()) ||
      getDx().getType() != type || getDy().getType() != type)
    return failure();
  results.assign(2, getDout());
  return success();
}

OpFoldResult RenormOp::fold(FoldAdaptor) {
  return std::isinf(getMaxNorm()) ? ifSameType(*this, getX()) : OpFoldResult();
}

OpFoldResult RenormGradOp::fold(FoldAdaptor) {
  return std::isinf(getMaxNorm()) ? drop(*this, getDout(), getX())
                                  : OpFoldResult();
}
