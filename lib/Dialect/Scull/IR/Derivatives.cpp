//===- Derivatives.cpp - The derivative rule of each op -------------------===//
//
// Rules are written in differentiable ops, which is what gives every order. At
// kinks they follow PyTorch. A term for an operand that does not vary is built
// all the same, and dropped.
//
//===----------------------------------------------------------------------===//

#include "scull/Dialect/Scull/IR/Pullback.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <numbers>

using namespace mlir;
using namespace mlir::scull;

//===----------------------------------------------------------------------===//
// Framework ops, whose rules emit their gradient ops
//===----------------------------------------------------------------------===//

void AddOp::pullBack(Pullback &p) {
  auto grad = AddGradOp::create(p(getX()).getBuilder(), getX(), getY(),
                                p.of(getOut()), getAxis());
  p.add(getX(), p(grad.getDx()));
  p.add(getY(), p(grad.getDy()));
}

void AddGradOp::pullBack(Pullback &p) {
  auto ifAny = [&](Value result) {
    return p.has(result) ? p.of(result) : Expr();
  };
  p.add(getDout(), p(getDout()).apply<AddDoubleGradOp>(
                       ifAny(getDx()), ifAny(getDy()), getAxis()));
}

void L1NormOp::pullBack(Pullback &p) {
  p.add(getX(), p(getX()).apply<L1NormGradOp>(p.of(getOut())));
}

void HuberLossOp::pullBack(Pullback &p) {
  if (p.has(getOut())) {
    Expr d = p.of(getOut());
    auto grad = HuberLossGradOp::create(d.getBuilder(), getResidual(), d,
                                        getDeltaAttr());
    p.add(getX(), p(grad.getDx()));
    p.add(getY(), p(grad.getDy()));
  }
  if (p.has(getResidual())) {
    Expr d = p.of(getResidual());
    p.add(getX(), -d);
    p.add(getY(), d);
  }
}

void RenormOp::pullBack(Pullback &p) {
  p.add(getX(), p(getX()).apply<RenormGradOp>(p.of(getOut()), getPAttr(),
                                              getAxisAttr(), getMaxNormAttr()));
}

void TransposeOp::pullBack(Pullback &p) {
  SmallVector<int64_t> perm = wrapAxes(getPerm(), getType().getRank());
  p.add(getX(),
        p.of(getOut()).apply<TransposeOp>(invertPermutationVector(perm)));
}

//===----------------------------------------------------------------------===//
// Binary primitives
//===----------------------------------------------------------------------===//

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
      Expr base = select(equal(b.y, 0.0) & isSafe.apply<NotOp>(), 1.0, b.x);
      return b.d * (b.y * pow(base, b.y - 1.0));
    });
  }
  b.add(1, [&] {
    Expr base = select(equal(b.x, 0.0) & (b.y >= 0.0), 1.0, b.x);
    return b.d * (b.out * base.apply<LogOp>());
  });
}

static void pullBackExtremum(const Binary &b, bool isMaximum) {
  Expr share = select(equal(b.x, b.y), b.d * 0.5, b.d);
  b.add(isMaximum ? 0 : 1, [&] { return select(b.x < b.y, 0.0, share); });
  b.add(isMaximum ? 1 : 0, [&] { return select(b.x > b.y, 0.0, share); });
}

void MaximumOp::pullBack(Pullback &p) { pullBackExtremum({*this, p}, true); }

void MinimumOp::pullBack(Pullback &p) { pullBackExtremum({*this, p}, false); }

void SelectOp::pullBack(Pullback &p) {
  Expr mask = p(getMask()), d = p.of(getOut());
  p.add(getX(), sumLike(select(mask, d, 0.0), getX()));
  p.add(getY(), sumLike(select(mask, 0.0, d), getY()));
}

//===----------------------------------------------------------------------===//
// Unary primitives
//===----------------------------------------------------------------------===//

/// Defines a rule as a formula in the cotangent `d`, the operand `x` and the
/// result `y`.
#define UNARY_RULE(Op, formula)                                                \
  void Op::pullBack(Pullback &p) {                                             \
    [[maybe_unused]] Expr d = p.of(getOut()), x = p(getX()), y = p(getOut());  \
    p.add(x, formula);                                                         \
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
UNARY_RULE(StopGradientOp, Expr())

UNARY_RULE(SameShapeOp, d)
UNARY_RULE(ReshapeOp, reshapeLike(d, x))
UNARY_RULE(ExpandDimsOp, sum(d, getAxes(), /*keepDims=*/false))
UNARY_RULE(BroadcastToOp, sumLike(d, x, getAxis()))
UNARY_RULE(SumToOp, broadcastLike(d, x, getAxis()))
UNARY_RULE(WindowOp, d.apply<PlaceOp>(zerosLike(x), getOffsets(), getSteps()))

//===----------------------------------------------------------------------===//
// Reductions and place
//===----------------------------------------------------------------------===//

/// `reduced`, which is shaped like the result of `op`, at the rank of its
/// operand.
template <typename Op>
static Expr withKeptDims(Op op, Expr reduced) {
  return op.getKeepdims() ? reduced : reduced.apply<ExpandDimsOp>(op.getAxes());
}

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

void PlaceOp::pullBack(Pullback &p) {
  Expr d = p.of(getOut());
  ExprBuilder &b = d.getBuilder();
  p.add(getX(),
        b.makeSized<WindowOp>(b.getSizes(getX()), getType().getElementType(), d,
                              getOffsets(), getSteps()));
  if (p.varies(getBase()))
    p.add(getBase(),
          zerosLike(p(getX())).apply<PlaceOp>(d, getOffsets(), getSteps()));
}
