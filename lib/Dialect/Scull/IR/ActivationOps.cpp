//===- ActivationOps.cpp - Activations ------------------------------------===//
//
// An op has a derivative rule only where that of its decomposition would cancel
// or overflow. Each mask is written so that NaN passes through.
//
//===----------------------------------------------------------------------===//

#include "Rules.h"
#include "scull/Support/Text.h"

#include <numbers>

using namespace mlir;
using namespace mlir::scull;

//===----------------------------------------------------------------------===//
// Straight pieces
//===----------------------------------------------------------------------===//

SmallVector<Value> ReluOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {select(x <= 0.0, 0.0, x)};
}

SmallVector<Value> LeakyReluOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), leak = x * getNegativeSlope();
  return {getIdentityAtZero() ? select(x < 0.0, leak, x)
                              : select(x > 0.0, x, leak)};
}

LogicalResult HardtanhOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (op.getTMin() <= op.getTMax())
    return rule.yield(op.getX().getType());
  return rule.fail("t_min (", formatNumber(op.getTMin()),
                   ") must not be above t_max (", formatNumber(op.getTMax()),
                   ")");
}

SmallVector<Value> HardtanhOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  double low = getTMin(), high = getTMax();
  return {select(x <= low, low, select(x >= high, high, x))};
}

SmallVector<Value> HardsigmoidOp::decompose(ExprBuilder &b) {
  return {(b(getX()) * getSlope() + getOffset()).apply<HardtanhOp>(0.0, 1.0)};
}

SmallVector<Value> HardswishOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {x * ((x + 3.0).apply<HardtanhOp>(0.0, 6.0) * (1.0 / 6))};
}

//===----------------------------------------------------------------------===//
// gelu
//===----------------------------------------------------------------------===//

namespace {
/// What gelu multiplies x by, and its derivative.
struct Distribution {
  Expr value, density;
};
} // namespace

static Distribution getNormal(Expr x) {
  using namespace std::numbers;
  return {((x * (sqrt2 / 2)).apply<ErfOp>() + 1.0) * 0.5,
          exp(x * x * -0.5) * (inv_sqrtpi / sqrt2)};
}

/// (1 + tanh(z / 2)) / 2 is sigmoid(z). One exponential gives that and its
/// slope, with no cancellation in either tail.
static Distribution approximateNormal(Expr x) {
  using namespace std::numbers;
  constexpr double kLinear = 2 * sqrt2 * inv_sqrtpi,
                   kCubic = 0.044715 * kLinear;
  Expr z = x * (x * x * kCubic + kLinear), isPositive = x > 0.0;
  Expr power = exp(straightThrough(-abs(z), select(isPositive, -z, z)));
  Expr larger = 1.0 / (power + 1.0), smaller = power * larger;
  // The first factor is 0 long before the square overflows, so it comes first.
  Expr slope = smaller * larger;
  return {select(isPositive, larger, smaller),
          slope * x * x * (3 * kCubic) + slope * kLinear};
}

static Distribution getDistribution(GeluOp op, Expr x) {
  return op.getApproximate() ? approximateNormal(x) : getNormal(x);
}

SmallVector<Value> GeluOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {x * getDistribution(*this, x).value};
}

void GeluOp::pullBack(Pullback &p) {
  Expr x = p(getX());
  auto [value, density] = getDistribution(*this, x);
  p.add(x, p.of(getOut()) * (value + x * density));
}

//===----------------------------------------------------------------------===//
// Other curves
//===----------------------------------------------------------------------===//

SmallVector<Value> EluOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), isPositive = x > 0.0;
  Expr curve = (select(isPositive, 0.0, x) * getInputScale()).apply<Expm1Op>();
  return {
      select(isPositive, x * getScale(), curve * (getAlpha() * getScale()))};
}

SmallVector<Value> SiluOp::decompose(ExprBuilder &b) {
  return {b(getX()) * sigmoid(b(getX()))};
}

UNARY_RULE(SiluOp, (d * (sigmoid(x) * (x * (1.0 - sigmoid(x)) + 1.0))))

SmallVector<Value> LogSigmoidOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {select(x > 0.0, 0.0, x) - exp(-abs(x)).apply<Log1pOp>()};
}

UNARY_RULE(LogSigmoidOp, (d * sigmoid(-x)))

SmallVector<Value> SoftplusOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), z = x * getBeta();
  Expr curve = -(-z).apply<LogSigmoidOp>() / getBeta();
  return {select(z > getThreshold(), x, curve)};
}

SmallVector<Value> MishOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {x * tanh(x.apply<SoftplusOp>(/*beta=*/1.0, getLambda()))};
}

SmallVector<Value> SoftsignOp::decompose(ExprBuilder &b) {
  return {b(getX()) / (abs(b(getX())) + 1.0)};
}

UNARY_RULE(SoftsignOp, d / (abs(x) + 1.0) / (abs(x) + 1.0))

//===----------------------------------------------------------------------===//
// Gradients from a result
//===----------------------------------------------------------------------===//

SmallVector<Value> SigmoidGradOp::decompose(ExprBuilder &b) {
  Expr out = b(getOut());
  return {shapedAs(b(getDout()), out) * (out * (1.0 - out))};
}

SmallVector<Value> TanhGradOp::decompose(ExprBuilder &b) {
  Expr out = b(getOut());
  return {shapedAs(b(getDout()), out) * (1.0 - out * out)};
}

LogicalResult EluGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (op.getAlpha() < 0 || op.getScale() < 0 || op.getInputScale() < 0)
    return rule.fail("alpha, scale and input_scale must not be negative, since "
                     "out must have the sign of x");
  return rule.yield(rule.unify({"out", op.getOut()}, {"dout", op.getDout()}));
}

SmallVector<Value> EluGradOp::decompose(ExprBuilder &b) {
  Expr out = b(getOut());
  Expr curve = (out + getAlpha() * getScale()) * getInputScale();
  return {shapedAs(b(getDout()), out) * select(out > 0.0, getScale(), curve)};
}
