//===- ElementwiseOps.cpp - Ops on each element ---------------------------===//
//
// At kinks the derivatives follow PyTorch. A fold changes no bit.
//
//===----------------------------------------------------------------------===//

#include "Rules.h"

#include <numbers>

using namespace mlir;
using namespace mlir::scull;

//===----------------------------------------------------------------------===//
// Binary ops
//===----------------------------------------------------------------------===//

/// Whether every element is `number`. Floats tell 0 from -0.
static bool isAll(Value tensor, double number) {
  std::optional<double> value = matchUniformNumber(tensor);
  return value == number && (getElementTypeOrSelf(tensor).isInteger() ||
                             std::signbit(*value) == std::signbit(number));
}

template <typename Op>
static OpFoldResult foldRightIdentity(Op op, double identity) {
  return isAll(op.getY(), identity) ? dropOperand(op, op.getX(), op.getY())
                                    : OpFoldResult();
}

template <typename Op>
static OpFoldResult foldIdentity(Op op, double identity) {
  if (isAll(op.getX(), identity))
    return dropOperand(op, op.getY(), op.getX());
  return foldRightIdentity(op, identity);
}

template <typename Op>
static OpFoldResult foldEqualOperands(Op op) {
  return op.getX() == op.getY() ? ifSameType(op, op.getX()) : OpFoldResult();
}

// x + 0 is not x where x is -0, so only -0 is the identity of addition.
OpFoldResult AddOp::fold(FoldAdaptor) { return foldIdentity(*this, -0.0); }
OpFoldResult SubOp::fold(FoldAdaptor) { return foldRightIdentity(*this, 0); }
OpFoldResult MulOp::fold(FoldAdaptor) { return foldIdentity(*this, 1); }
OpFoldResult DivOp::fold(FoldAdaptor) { return foldRightIdentity(*this, 1); }
OpFoldResult PowOp::fold(FoldAdaptor) { return foldRightIdentity(*this, 1); }
OpFoldResult AndOp::fold(FoldAdaptor) {
  return foldIdentity(*this, getType().getElementType().isInteger(1) ? 1 : -1);
}
OpFoldResult OrOp::fold(FoldAdaptor) { return foldIdentity(*this, 0); }
OpFoldResult MaximumOp::fold(FoldAdaptor) { return foldEqualOperands(*this); }
OpFoldResult MinimumOp::fold(FoldAdaptor) { return foldEqualOperands(*this); }

namespace {
/// A binary op's operands, lined up as NumPy would, and its cotangent.
struct Binary {
  template <typename Op>
  Binary(Op op, Pullback &p)
      : op(op), p(p), axis(op.getAxis()), out(p(op.getOut())), d(p.of(out)),
        x(align(op.getX())), y(align(op.getY())) {}

  Expr align(Value operand) const {
    return axis == -1 ? p(operand) : broadcastLike(p(operand), out, axis);
  }
  void add(unsigned index, function_ref<Expr()> term) const {
    if (Value operand = op->getOperand(index); p.varies(operand))
      p.add(operand, sumLike(term(), operand, axis));
  }

  Operation *op;
  Pullback &p;
  int64_t axis;
  Expr out, d, x, y;
};
} // namespace

void SubOp::pullBack(Pullback &p) {
  Binary b(*this, p);
  b.add(0, [&] { return b.d; });
  b.add(1, [&] { return -b.d; });
}

void MulOp::pullBack(Pullback &p) {
  Binary b(*this, p);
  b.add(0, [&] { return b.d * b.y; });
  b.add(1, [&] { return b.d * b.x; });
}

void DivOp::pullBack(Pullback &p) {
  Binary b(*this, p);
  b.add(0, [&] { return b.d / b.y; });
  b.add(1, [&] { return -b.d * (b.out / b.y); });
}

void PowOp::pullBack(Pullback &p) {
  Binary b(*this, p);
  // A known exponent stays known, so that the lowering can multiply instead.
  if (std::optional<double> y = matchUniformNumber(getY())) {
    if (*y != 0)
      b.add(0, [&] { return b.d * (pow(b.x, *y - 1) * *y); });
  } else {
    b.add(0, [&] {
      // Where y is 0 the slope is 0, even if 1 / x is not finite.
      Expr isSafe = abs(1.0 / b.x) < INFINITY;
      Expr base = select(equal(b.y, 0.0) & ~isSafe, 1.0, b.x);
      return b.d * (b.y * pow(base, b.y - 1.0));
    });
  }
  b.add(1, [&] {
    Expr base = select(equal(b.x, 0.0) & (b.y >= 0.0), 1.0, b.x);
    return b.d * (b.out * log(base));
  });
}

void ResidueOp::pullBack(Pullback &p) {
  Binary b(*this, p);
  b.add(0, [&] { return b.d; });
  b.add(1, [&] { return b.d * ((b.out - b.x) / b.y).apply<RoundOp>(); });
}

void Atan2Op::pullBack(Pullback &p) {
  Binary b(*this, p);
  // Scaled, so that the squares neither overflow nor underflow.
  Expr size = stopGradient(abs(b.x).apply<MaximumOp>(abs(b.y)));
  Expr isOrigin = equal(size, 0.0), scale = select(isOrigin, 1.0, size);
  Expr x = b.x / scale, y = b.y / scale;
  Expr factor = b.d / select(isOrigin, 1.0, x * x + y * y);
  b.add(0, [&] { return select(isOrigin, 0.0, factor * y / scale); });
  b.add(1, [&] { return select(isOrigin, 0.0, -factor * x / scale); });
}

static void pullBackExtremum(const Binary &b, bool isMaximum) {
  Expr share = select(equal(b.x, b.y), b.d * 0.5, b.d);
  b.add(isMaximum ? 0 : 1, [&] { return select(b.x < b.y, 0.0, share); });
  b.add(isMaximum ? 1 : 0, [&] { return select(b.x > b.y, 0.0, share); });
}

void MaximumOp::pullBack(Pullback &p) { pullBackExtremum({*this, p}, true); }

void MinimumOp::pullBack(Pullback &p) { pullBackExtremum({*this, p}, false); }

//===----------------------------------------------------------------------===//
// The gradient ops of add
//===----------------------------------------------------------------------===//

void AddOp::pullBack(Pullback &p) {
  auto grad = AddGradOp::create(p(getX()).getBuilder(), getX(), getY(),
                                p.of(getOut()), getAxis());
  p.add(getX(), p(grad.getDx()));
  p.add(getY(), p(grad.getDy()));
}

LogicalResult AddGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType sum = rule.broadcast(op.getX(), op.getY(), op.getAxis());
  if (!sum || !rule.unify({"dout", op.getDout()}, {"x + y", sum}))
    return failure();
  return rule.yield({op.getX().getType(), op.getY().getType()});
}

SmallVector<Value> AddGradOp::decompose(ExprBuilder &b) {
  Expr dout = shapedAs(b(getDout()), b(getX()).apply<AddOp>(getY(), getAxis()));
  return {sumLike(dout, getX(), getAxis()), sumLike(dout, getY(), getAxis())};
}

void AddGradOp::pullBack(Pullback &p) {
  auto ifAny = [&](Value result) {
    return p.has(result) ? p.of(result) : Expr();
  };
  p.add(getDout(), p(getDout()).apply<AddDoubleGradOp>(
                       ifAny(getDx()), ifAny(getDy()), getAxis()));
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

LogicalResult AddDoubleGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  for (auto [name, operand] :
       {std::pair("ddx", op.getDdx()), std::pair("ddy", op.getDdy())}) {
    if (!operand)
      continue;
    // `axis` is for the operand of lower rank; the other may still have 1s.
    bool sameRank = getTensorType(operand).getRank() ==
                    getTensorType(op.getDout()).getRank();
    if (failed(rule.checkStretch({name, operand}, {"dout", op.getDout()},
                                 sameRank ? -1 : op.getAxis())))
      return failure();
  }
  return rule.yield(op.getDout().getType());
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

//===----------------------------------------------------------------------===//
// Unary ops
//===----------------------------------------------------------------------===//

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

OpFoldResult CastOp::fold(FoldAdaptor) {
  Type element = getType().getElementType();
  return getComputeType(element) == element ? ifSameType(*this, getX())
                                            : OpFoldResult();
}

UNARY_RULE(NegOp, -d)
UNARY_RULE(AbsOp, (d * sign(x)))
UNARY_RULE(SqrtOp, d / (y * 2.0))
// From the left, since the cube alone leaves the range long before the result.
UNARY_RULE(RsqrtOp, (d * y * -0.5 * y * y))
UNARY_RULE(ExpOp, (d * y))
UNARY_RULE(Expm1Op, (d * exp(x)))
UNARY_RULE(LogOp, d / x)
UNARY_RULE(Log1pOp, d / (x + 1.0))
UNARY_RULE(TanhOp, (d * (1.0 - y * y)))
UNARY_RULE(SigmoidOp, (d * (y * (1.0 - y))))
UNARY_RULE(ErfOp, (d * (exp(-(x * x)) * (2 * std::numbers::inv_sqrtpi))))
UNARY_RULE(SinOp, (d * x.apply<CosOp>()))
UNARY_RULE(CosOp, -d *x.apply<SinOp>())
UNARY_RULE(CastOp, castTo(d, x.getType().getElementType()))
UNARY_RULE(RetypeOp, d.getBuilder().make<RetypeOp>(
                         d.getType().clone(x.getType().getElementType()), d))
UNARY_RULE(SignOp, Expr())
UNARY_RULE(FloorOp, Expr())
UNARY_RULE(BinadeOp, Expr())
UNARY_RULE(Log2Op, d / x * std::numbers::log2e)
UNARY_RULE(Log10Op, d / x * std::numbers::log10e)
UNARY_RULE(CopySignOp, sumLike((d * sign(x) * y.number(1).apply<CopySignOp>(y)),
                               x, getAxis()))
UNARY_RULE(StopGradientOp, Expr())

//===----------------------------------------------------------------------===//
// Comparing and choosing
//===----------------------------------------------------------------------===//

LogicalResult CompareOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = rule.broadcast(op.getX(), op.getY(), -1);
  if (!type)
    return failure();
  return rule.yield(type.clone(IntegerType::get(type.getContext(), 1)));
}

LogicalResult SelectOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = rule.broadcast(op.getX(), op.getY(), -1);
  if (!type)
    return failure();
  return rule.yield(
      rule.broadcastShapes({"x and y", type}, {"mask", op.getMask()}, -1));
}

void SelectOp::pullBack(Pullback &p) {
  Expr mask = p(getMask()), d = p.of(getOut());
  p.add(getX(), sumLike(select(mask, d, 0.0), getX()));
  p.add(getY(), sumLike(select(mask, 0.0, d), getY()));
}

OpFoldResult SelectOp::fold(FoldAdaptor) {
  if (getX() == getY())
    return dropOperand(*this, getX(), getMask());
  std::optional<double> mask = matchUniformNumber(getMask());
  if (!mask)
    return {};
  Value taken = *mask != 0 ? getX() : getY();
  if (!dropOperand(*this, taken, getMask()))
    return {};
  return dropOperand(*this, taken, *mask != 0 ? getY() : getX());
}

LogicalResult ClipOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = getTensorType(op.getX());
  for (auto [name, bound] :
       {std::pair("min", op.getMin()), std::pair("max", op.getMax())}) {
    if (!bound)
      continue;
    if (failed(rule.checkElementTypes({"x", type}, {name, bound})))
      return failure();
    type = rule.broadcastShapes({"x", type}, {name, bound}, -1);
    if (!type)
      return failure();
  }
  return rule.yield(type);
}

SmallVector<Value> ClipOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), low = b(getMin()), high = b(getMax());
  if (!low.isNull())
    x = select((x < low) | ~equal(low, low), low, x);
  if (!high.isNull())
    x = select((x > high) | ~equal(high, high), high, x);
  return {x};
}

SmallVector<Value> StraightThroughOp::decompose(ExprBuilder &) {
  return {getX()};
}

void StraightThroughOp::pullBack(Pullback &p) {
  p.add(getFormula(), p.of(getOut()));
}
