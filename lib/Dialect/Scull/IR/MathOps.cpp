//===- MathOps.cpp - Functions that are made of commoner ones -------------===//
//
// Each formula is free of cancellation and of overflow on the way to its
// result. Its selects would give wrong slopes at 0, so each has a derivative
// rule.
//
//===----------------------------------------------------------------------===//

#include "Rules.h"

#include <numbers>

using namespace mlir;
using namespace mlir::scull;

/// The first where `x` is computed in f32, and the second for f64.
static double pick(Expr x, double single, double wide) {
  return x.getType().getElementType().isF64() ? wide : single;
}

/// An odd function, from its `value` at |x|. A zero keeps its sign.
static Expr asOdd(Expr x, Expr value) {
  return select(x > 0.0, value, select(x < 0.0, -value, x));
}

//===----------------------------------------------------------------------===//
// Rounding and classes
//===----------------------------------------------------------------------===//

SmallVector<Value> CeilOp::decompose(ExprBuilder &b) {
  return {-(-b(getX())).apply<FloorOp>()};
}

SmallVector<Value> TruncOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {asOdd(x, abs(x).apply<FloorOp>())};
}

SmallVector<Value> RoundOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), size = abs(x);
  // From here on a float has no fraction, so adding this rounds.
  double whole = pick(x, 0x1p23, 0x1p52);
  return {asOdd(x, select(size < whole, size + whole - whole, size))};
}

UNARY_RULE(CeilOp, Expr())
UNARY_RULE(TruncOp, Expr())
UNARY_RULE(RoundOp, Expr())

SmallVector<Value> IsNaNOp::decompose(ExprBuilder &b) {
  return {b.make<CompareOp>(Predicate::ne, getX(), getX())};
}

SmallVector<Value> IsInfOp::decompose(ExprBuilder &b) {
  return {equal(abs(b(getX())), INFINITY)};
}

SmallVector<Value> IsFiniteOp::decompose(ExprBuilder &b) {
  return {abs(b(getX())) < INFINITY};
}

//===----------------------------------------------------------------------===//
// Angles
//===----------------------------------------------------------------------===//

/// 1 - x^2, accurate near 1.
static Expr complement(Expr x) { return (1.0 - x) * (1.0 + x); }

SmallVector<Value> TanOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), sine = x.apply<SinOp>();
  return {sine / x.apply<CosOp>()};
}

SmallVector<Value> AsinOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {x.apply<Atan2Op>(sqrt(complement(x)))};
}

SmallVector<Value> AcosOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {sqrt(complement(x)).apply<Atan2Op>(x)};
}

SmallVector<Value> AtanOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {x.apply<Atan2Op>(x.number(1))};
}

UNARY_RULE(TanOp, (d * (1.0 + y * y)))
UNARY_RULE(AsinOp, d / sqrt(complement(x)))
UNARY_RULE(AcosOp, -d / sqrt(complement(x)))
UNARY_RULE(AtanOp, d / (1.0 + x * x))

//===----------------------------------------------------------------------===//
// Hyperbolic functions
//===----------------------------------------------------------------------===//

/// Where exp(size) would overflow before its half does. That is then taken as
/// the square of exp(size / 2).
static Expr nearsOverflow(Expr size) { return size > pick(size, 88, 709); }

SmallVector<Value> SinhOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), size = abs(x), isLarge = nearsOverflow(size);
  Expr t = select(isLarge, size * 0.5, size).apply<Expm1Op>();
  return {asOdd(x, select(isLarge, t * 0.5 * t, (t + t / (t + 1.0)) * 0.5))};
}

SmallVector<Value> CoshOp::decompose(ExprBuilder &b) {
  Expr size = abs(b(getX())), isLarge = nearsOverflow(size);
  Expr t = exp(select(isLarge, size * 0.5, size));
  return {select(isLarge, t * 0.5 * t, t * 0.5 + 0.5 / t)};
}

/// Beyond this, 1 is lost beside x^2.
constexpr double kLarge = 1e9;

/// log(1 + `excess`), or log(2 x) for a large x, whose `excess` may overflow.
static Expr logOfSum(Expr x, Expr excess) {
  Expr isLarge = x > kLarge;
  Expr value = select(isLarge, x - 1.0, excess).apply<Log1pOp>();
  return select(isLarge, value + std::numbers::ln2, value);
}

SmallVector<Value> AsinhOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), size = abs(x), squared = x * x;
  return {
      asOdd(x, logOfSum(size, size + squared / (1.0 + sqrt(1.0 + squared))))};
}

SmallVector<Value> AcoshOp::decompose(ExprBuilder &b) {
  // The root is NaN for every x below 1, but for -1, whose logarithm is.
  Expr x = b(getX()), t = x - 1.0;
  return {logOfSum(x, t + sqrt(t * abs(x + 1.0)))};
}

SmallVector<Value> AtanhOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), size = abs(x), twice = size * 2.0;
  Expr ratio = twice / (1.0 - size);
  Expr excess = select(size < 0.5, twice + ratio * size, ratio);
  return {asOdd(x, excess.apply<Log1pOp>() * 0.5)};
}

/// sqrt(1 + x^2).
static Expr getHypotenuse(Expr x) {
  Expr isLarge = abs(x) > kLarge, usual = select(isLarge, 0.0, x);
  return select(isLarge, abs(x), sqrt(1.0 + usual * usual));
}

UNARY_RULE(SinhOp, (d * x.apply<CoshOp>()))
UNARY_RULE(CoshOp, (d * x.apply<SinhOp>()))
UNARY_RULE(AsinhOp, d / getHypotenuse(x))
UNARY_RULE(AcoshOp, d / (sqrt(x - 1.0) * sqrt(x + 1.0)))
UNARY_RULE(AtanhOp, d / complement(x))
