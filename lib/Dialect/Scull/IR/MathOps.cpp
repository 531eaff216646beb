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

SmallVector<Value> SignBitOp::decompose(ExprBuilder &b) {
  return {b(getX()).number(1).apply<CopySignOp>(getX()) < 0.0};
}

SmallVector<Value> NextAfterOp::decompose(ExprBuilder &b) {
  auto type = cast<FloatType>(getType().getElementType());
  const llvm::fltSemantics &format = type.getFloatSemantics();
  double least = APFloat::getSmallest(format).convertToDouble(),
         largest = APFloat::getLargest(format).convertToDouble();
  Expr x = castTo(b(getX()), type), y = castTo(b(getY()), type);
  Expr size = abs(x), power = size.apply<BinadeOp>();
  Expr grows = select(x > 0.0, y > x, y < x);
  Expr gap =
      power * std::ldexp(2, -static_cast<int>(type.getFPMantissaWidth()));
  gap = select(~grows & equal(size, power), gap * 0.5, gap)
            .apply<MaximumOp>(x.number(least));
  Expr next =
      select(grows, size + gap, select(size > largest, largest, size - gap));
  next = select(equal(x, 0.0), x.number(least).apply<CopySignOp>(y),
                next.apply<CopySignOp>(x));
  return {castTo(select((x < y) | (x > y), next, select(equal(x, y), y, x + y)),
                 type)};
}

UNARY_RULE(NextAfterOp, sumLike(d, x))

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

//===----------------------------------------------------------------------===//
// Powers and logarithms
//===----------------------------------------------------------------------===//

SmallVector<Value> HypotOp::decompose(ExprBuilder &b) {
  Expr x = abs(b(getX())), y = abs(b(getY())), larger = x.apply<MaximumOp>(y);
  // Scaling by a power of two is exact.
  double huge = pick(x, 0x1p60, 0x1p500), shrink = pick(x, 0x1p-90, 0x1p-600);
  Expr scale = select(larger > huge, shrink,
                      select(larger < 1 / huge, 1 / shrink, x.number(1)));
  Expr length = sqrt(square(x * scale) + square(y * scale)) / scale;
  return {select(equal(x, INFINITY) | equal(y, INFINITY), INFINITY, length)};
}

void HypotOp::pullBack(Pullback &p) {
  Expr length = select(equal(p(getOut()), 0.0), 1.0, p(getOut()));
  for (Value side : getOperands())
    p.add(side, sumLike(p.of(getOut()) * (p(side) / length), side));
}

/// x - y, which is 0 for equal infinities too.
static Expr getLead(Expr x, Expr y) {
  return select(equal(x, y) & x.apply<IsInfOp>(), 0.0, x - y);
}

SmallVector<Value> LogAddExpOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), y = b(getY());
  return {x.apply<MaximumOp>(y) + exp(-abs(getLead(x, y))).apply<Log1pOp>()};
}

void LogAddExpOp::pullBack(Pullback &p) {
  Expr x = p(getX()), y = p(getY()), d = p.of(getOut()), lead = getLead(x, y);
  p.add(x, sumLike(d * sigmoid(lead), x));
  p.add(y, sumLike(d * sigmoid(-lead), y));
}

SmallVector<Value> IntegerPowOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), y = b(getY()), power = x.number(1);
  auto type = cast<IntegerType>(getType().getElementType());
  if (!type.isUnsigned())
    y = castTo(
        castTo(y, b.getI64Type())
            .apply<CheckOp>(
                y >= 0.0, ValueRange(),
                StringRef("an integer cannot have the negative power {}")),
        type);
  for (unsigned bit : llvm::seq(type.getWidth())) {
    Expr isSet = (y.apply<ShiftRightOp>(y.number(bit)) & y.number(1)) > 0.0;
    power = select(isSet, power * x, power);
    x = square(x);
  }
  return {power};
}

//===----------------------------------------------------------------------===//
// erfinv
//===----------------------------------------------------------------------===//

/// The coefficients start with that of the highest power.
static Expr evaluate(Expr x, ArrayRef<double> coefficients) {
  Expr total = x.number(coefficients.front());
  for (double coefficient : coefficients.drop_front())
    total = total * x + coefficient;
  return total;
}

// As Giles (2010) observes, erfinv(x) / x is nearly a polynomial in w = -log(1
// - x^2), and further out in its root. These are Chebyshev fits to half an ulp.
SmallVector<Value> ErfinvOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), w = -log(complement(x)), root = sqrt(w), ratio;
  if (getType().getElementType().isF64()) {
    Expr inner =
        evaluate(w - 3.125, {3.240704459379902e-21,   -1.113483769832702e-21,
                             -3.4996044354754177e-19, 1.150022252066253e-18,
                             1.5574320246233251e-17,  -1.3016928016796445e-16,
                             -4.0282154327661744e-17, 6.5964077124208341e-15,
                             -4.0012377350918961e-14, -8.1183994430743526e-14,
                             2.6304834740560442e-12,  -1.2976885526532075e-11,
                             -5.414287198084716e-11,  1.0512181539804126e-09,
                             -4.1126608200232397e-09, -2.9070382262927266e-08,
                             4.2347881737823391e-07,  -1.3654691850603575e-06,
                             -1.3882523394405316e-05, 0.00018673420802464837,
                             -0.00074070253415447704, -0.0060336708714278497,
                             0.24015818242558831,     1.6536545626831027});
    Expr middle =
        evaluate(root - 3.25, {-1.5102695423335065e-08, 6.9692419776296945e-10,
                               1.3104351499972014e-07,  -2.7134511054394561e-07,
                               -2.7004219280868947e-08, 1.4987130784186127e-06,
                               -3.986084395214756e-06,  2.9257291901789823e-06,
                               1.2465167157087251e-05,  -4.7318984120112452e-05,
                               6.8287086547533766e-05,  2.4031257015092525e-05,
                               -0.00035503780975963814, 0.00095328936374356377,
                               -0.0016882755357337071,  0.0024914420969817607,
                               -0.003751208508215561,   0.0053709145535716799,
                               1.0052589676941652,      3.0838856104922208});
    Expr outer =
        evaluate(root - 5.025, {-1.7710309893185202e-11, 3.5297492010788597e-11,
                                7.4291284679920518e-11, -4.1268969625783378e-10,
                                1.1783089394787822e-09, -3.0285467649816633e-09,
                                6.7448915553417913e-09, -1.3079360957457724e-08,
                                2.5142547570905275e-08, -6.0795752446946938e-08,
                                2.146271613936911e-07, -9.4868749073394987e-07,
                                4.3561951638327429e-06, -1.9015698998285154e-05,
                                7.3576951554090258e-05, -0.00020755220215723944,
                                -0.00015456464403094546, 1.0102931304286793,
                                4.875163823000273});
    ratio = select(w < 6.25, inner, select(w < 16.0, middle, outer));
  } else {
    Expr inner = evaluate(
        w - 2.5, {-8.93192597e-09, 2.33359672e-08, 4.68131348e-07,
                  -3.46398527e-06, -4.97241969e-06, 0.000218349386,
                  -0.00125272639, -0.00417739288, 0.246640279, 1.50140936});
    Expr outer =
        evaluate(root - 3.1680339887498947,
                 {0.000111538581, -0.000136844598, -0.000347791399,
                  0.0012232592, -0.00220894771, 0.00326700229, -0.00469237187,
                  0.00640577793, 1.004297, 3.00152678});
    ratio = select(w < 5.0, inner, outer);
  }
  return {x * select(equal(abs(x), 1.0), INFINITY, ratio)};
}

UNARY_RULE(ErfinvOp, (d * exp(y * y) * (0.5 / std::numbers::inv_sqrtpi)))
