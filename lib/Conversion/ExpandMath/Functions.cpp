//===- Functions.cpp - Math functions as arithmetic -----------------------===//
//
// Upstream's approximations are for f32 alone, and give up subnormals, large
// arguments or small results.
//
//===----------------------------------------------------------------------===//

#include "Functions.h"

#include "Polynomials.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

#include <numbers>

namespace mlir::scull::lanes {

using namespace polynomials;

static int getFractionBits(Lanes x) { return x.pick(23, 52); }
static int getBias(Lanes x) { return x.pick(127, 1023); }

/// Adding this leaves the nearest integer in the low bits of a float.
static double getRounder(Lanes x) {
  return std::ldexp(1.5, getFractionBits(x));
}

namespace {
/// The unevaluated sum of a number and a much smaller one.
struct Pair {
  Lanes high, low;
};
} // namespace

/// `high` + `low`, as floats like `x`.
static Pair makePair(Lanes x, double high, double low) {
  double rounded = x.pick<double>(static_cast<float>(high), high);
  return {x.like(rounded), x.like(high - rounded + low)};
}

static Pair getLn2(Lanes x) {
  return makePair(x, std::numbers::ln2, 2.3190468138462996e-17);
}

static Pair multiply(Pair x, Lanes y) {
  Lanes high = x.high * y;
  return {high, fma(x.low, y, fma(x.high, y, -high))};
}

/// `x` is 0, or at least as large as `y`.
static Pair add(Pair x, Pair y) {
  Lanes high = x.high + y.high;
  return {high, (x.high - high) + y.high + (x.low + y.low)};
}

//===----------------------------------------------------------------------===//
// Exponentials
//===----------------------------------------------------------------------===//

namespace {
/// exp(x) = 2^n * (1 + fraction), with n in the low bits of `rounded`.
struct Exponential {
  Exponential(Lanes x, std::optional<Lanes> low = std::nullopt)
      : rounded(fma(x, std::numbers::log2e, getRounder(x))), fraction(x) {
    Lanes minusN = x.like(getRounder(x)) - rounded;
    Pair ln2 = getLn2(x);
    Lanes r = fma(minusN, ln2.high, x);
    r = low ? r + fma(minusN, ln2.low, *low) : fma(minusN, ln2.low, r);
    fraction = fma(r * r, evaluate(r, kExp32, kExp64), r);
  }

  /// 2^(n + offset), which must be a normal number.
  Lanes getScale(int offset = 0) const {
    return ((rounded.toBits() + (getBias(rounded) + offset))
            << getFractionBits(rounded))
        .toFloat();
  }

  /// Scales in two steps, which reaches both infinity and the subnormals.
  Lanes getValue() const {
    int bits = getFractionBits(rounded);
    Lanes biased = rounded.toBits() + 2 * getBias(rounded);
    Lanes half = biased >> 1;
    Lanes first = (half << bits).toFloat();
    return fma(fraction, first, first) * ((biased - half) << bits).toFloat();
  }

  Lanes rounded, fraction;
};
} // namespace

static Lanes clampExponent(Lanes x) {
  return atLeast(atMost(x, x.pick(90, 711)), x.pick(-105, -747));
}

Lanes exp(Lanes x) {
  // Intel's cores take a hundred cycles over a product that underflows, and a
  // masked softmax would have one for each element that it hides.
  Lanes vanishes = x < x.pick(-104, -746), zero = x.like(0);
  Exponential e(select(vanishes, zero, atMost(x, x.pick(90, 711))));
  return select(vanishes, zero, e.getValue());
}

Lanes expm1(Lanes x) {
  Exponential e(atLeast(atMost(x, x.pick(89, 710)), -40));
  // Half of the scale, since 2^n itself may overflow where the result does not.
  Lanes half = e.getScale(-1);
  Lanes result = fma(e.fraction, half, half - 0.5) * 2;
  return select(abs(x) < 1e-18, x, result);
}

Lanes tanh(Lanes x) {
  Exponential e(atMost(abs(x) * 2, 40));
  Lanes scale = e.getScale();
  Lanes minusOne = fma(e.fraction, scale, scale - 1);
  return copySign(minusOne / (minusOne + 2), x);
}

Lanes erf(Lanes x) {
  Lanes a = atMost(abs(x), x.pick(4, 6));
  Lanes small = fma(a, evaluate(a * a, kSmallErf32, kSmallErf64), a);
  Exponential tail(evaluate(a - 1, kLargeErf32, kLargeErf64));
  Lanes scale = tail.getScale();
  Lanes large = fma(-tail.fraction, scale, x.like(1) - scale);
  return copySign(select(a < 1, small, large), x);
}

//===----------------------------------------------------------------------===//
// Logarithms
//===----------------------------------------------------------------------===//

namespace {
/// A positive x as 2^exponent * (1 + f), with 1 + f within a factor of sqrt(2)
/// of 1. Then log(1 + f) = 2 atanh(s), where s = f / (2 + f).
struct Logarithm {
  explicit Logarithm(Lanes x) : exponent(x), f(x) {
    int bits = getFractionBits(x);
    Lanes isSubnormal = x < std::ldexp(1.0, 1 - getBias(x));
    Lanes normal = select(isSubnormal, x * std::ldexp(1.0, bits), x);
    Lanes lowest = x.like(std::numbers::sqrt2 / 2).toBits();
    Lanes shifted = normal.toBits() + (x.like(1).toBits() - lowest);
    f = ((shifted & ((int64_t(1) << bits) - 1)) + lowest).toFloat() - 1;
    // Not every vector unit converts 64-bit integers.
    double rounder = getRounder(x);
    Lanes biased = ((shifted >> bits) | x.like(rounder).toBits()).toFloat();
    exponent = biased - select(isSubnormal, x.like(rounder + getBias(x) + bits),
                               rounder + getBias(x));
  }

  /// `correction` is far smaller than the result.
  Lanes getValue(std::optional<Lanes> correction = std::nullopt) const {
    Lanes s = f / (f + 2), z = s * s;
    Pair ln2 = getLn2(f);
    Lanes low =
        correction ? fma(exponent, ln2.low, *correction) : exponent * ln2.low;
    low = fma(s, fma(z, evaluate(z, kLog32, kLog64), -f), low);
    return fma(exponent, ln2.high, f + low);
  }

  /// A power multiplies the logarithm's error by up to the exponent's range.
  Pair getPreciseValue() const {
    Lanes inverse = f.like(1) / (f + 2), high = f * inverse;
    Pair s = {high, fma(-high, f, fma(high, -2, f)) * inverse};
    Pair square = multiply({s.high, s.low * 2}, s.high);
    Pair cube = multiply({square.high, fma(s.high, s.low, square.low)}, s.high);
    Pair third =
        multiply(makePair(f, 2.0 / 3, 3.700743415417188e-17), cube.high);
    Lanes rest = fma(square.high * cube.high,
                     evaluate(square.high, kPreciseLog32, kPreciseLog64),
                     fma(cube.low, 2.0 / 3, third.low));
    Pair series = add({s.high * 2, s.low * 2}, {third.high, rest});
    Pair total = add(multiply(getLn2(f), exponent), series);
    Lanes sum = total.high + total.low;
    return {sum, (total.high - sum) + total.low};
  }

  Lanes exponent, f;
};
} // namespace

/// `ordinary` where x is positive and finite, and log(x) elsewhere.
static Lanes withLogLimits(Lanes x, Lanes ordinary) {
  Lanes limit = select(x < 0, x.like(NAN), x);
  limit = select(x.equals(0), x.like(-INFINITY), limit);
  return select((x > 0) & (x < INFINITY), ordinary, limit);
}

Lanes log(Lanes x) { return withLogLimits(x, Logarithm(x).getValue()); }

Lanes log1p(Lanes x) {
  Lanes sum = x + 1;
  Lanes lost = (x - (sum - 1)) / sum;
  return select(sum.equals(1), x,
                withLogLimits(sum, Logarithm(sum).getValue(lost)));
}

std::optional<double> getSimpleExponent(Value y) {
  if (APFloat known(0.0);
      matchPattern(y, m_ConstantFloat(&known)) &&
      llvm::is_contained({-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0, 4.0},
                         known.convertToDouble()))
    return known.convertToDouble();
  return std::nullopt;
}

static Lanes powByMultiplying(Lanes x, double exponent) {
  if (exponent == 0)
    return x.like(1);
  if (exponent == 0.5 || exponent == -0.5) {
    // Unlike sqrt, pow has +0 at -0 and +inf at -inf.
    Lanes root = select(x.equals(-INFINITY), x.like(INFINITY),
                        abs(x.build<math::SqrtOp>(x.value)));
    return exponent > 0 ? root : x.like(1) / root;
  }
  Lanes base = exponent < 0 ? x.like(1) / x : x, result = base;
  for (int power = 1; power < std::abs(exponent); ++power)
    result = result * base;
  return result;
}

Lanes pow(Lanes x, Lanes y) {
  if (std::optional<double> exponent = getSimpleExponent(y.value))
    return powByMultiplying(x, *exponent);
  Lanes a = abs(x);
  Pair logarithm = Logarithm(a).getPreciseValue();
  Pair exponent =
      multiply({withLogLimits(a, logarithm.high), logarithm.low}, y);
  Lanes clamped = clampExponent(exponent.high);
  Lanes low = select(clamped.equals(exponent.high), exponent.low, 0);
  Lanes result = Exponential(clamped, low).getValue();

  auto floor = [](Lanes z) { return z.build<math::FloorOp>(z.value); };
  Lanes isInteger = floor(y).equals(y);
  Lanes isOdd = isInteger & floor(y * 0.5).differs(y * 0.5);
  result = select(isOdd, copySign(result, x), result);
  result = select((x < 0) & (x > -INFINITY) & floor(y).differs(y), x.like(NAN),
                  result);
  Lanes isOne =
      y.equals(0) | x.equals(1) | (a.equals(1) & abs(y).equals(INFINITY));
  return select(isOne, x.like(1), result);
}

//===----------------------------------------------------------------------===//
// Angles
//===----------------------------------------------------------------------===//

/// `usual`, but what `build` gives in the lanes that are `rare`. It runs only
/// if there is such a lane.
static SmallVector<Lanes, 2>
replaceRare(Lanes rare, ArrayRef<Lanes> usual,
            function_ref<SmallVector<Lanes, 2>()> build) {
  ImplicitLocOpBuilder &b = *rare.builder;
  Value any = rare.value;
  if (isa<VectorType>(any.getType()))
    any = vector::ReductionOp::create(b, vector::CombiningKind::OR, any);
  auto values = llvm::map_to_vector(usual, std::mem_fn(&Lanes::value));
  auto branch = scf::IfOp::create(b, ValueRange(values).getTypes(), any, true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, values);
  b.setInsertionPointToStart(branch.thenBlock());
  for (auto [value, special] : llvm::zip_equal(values, build()))
    value = select(rare, special, Lanes{&b, value}).value;
  scf::YieldOp::create(b, values);
  return llvm::map_to_vector<2>(branch.getResults(),
                                [&](Value value) { return Lanes{&b, value}; });
}

SmallVector<Lanes, 2>
reduceAngle(Lanes x, function_ref<SmallVector<Lanes, 2>(Lanes)> reduceHuge) {
  Lanes rounded = fma(x, 2 / std::numbers::pi, getRounder(x));
  Lanes minusN = x.like(getRounder(x)) - rounded, r = x, n = rounded.toBits();
  using Parts = std::array<double, 3>;
  for (double part : x.pick(Parts{1.5707963705062866, -4.371138828673793e-08,
                                  -1.7151245100058819e-15},
                            Parts{1.5707963267948966, 6.123233995736766e-17,
                                  -1.4973849048591698e-33}))
    r = fma(minusN, part, r);
  // Beyond this three parts of pi are too few.
  Lanes isHuge = (abs(x) > x.pick(1e5, 1e12)) & (abs(x) < INFINITY);
  return replaceRare(isHuge, {r, n}, [&] { return reduceHuge(x); });
}

Lanes shiftedSine(Lanes x, ArrayRef<Lanes> reduced, int quarters) {
  Lanes r = reduced[0], n = reduced[1], z = r * r;
  Lanes sine = fma(r * z, evaluate(z, kSin32, kSin64), r);
  Lanes cosine = fma(z, evaluate(z, kCos32, kCos64), 1);
  Lanes quadrant = n + quarters;
  Lanes value = select((quadrant & 1).equals(0), sine, cosine);
  int signBit = static_cast<int>(x.getWidth()) - 1;
  value = (value.toBits() ^ (quadrant >> 1 << signBit)).toFloat();
  return quarters == 0 ? select(x.equals(0), x, value) : value;
}

Lanes sin(Lanes x) {
  return shiftedSine(x, reduceAngle(x, reduceHugeAngle), 0);
}

Lanes cos(Lanes x) {
  return shiftedSine(x, reduceAngle(x, reduceHugeAngle), 1);
}

Lanes atan2(Lanes y, Lanes x) {
  Lanes isSteep = abs(y) > abs(x), isLeft = copySign(x.like(1), x) < 0;
  Lanes less = select(isSteep, abs(x), abs(y)),
        more = select(isSteep, abs(y), abs(x));
  // Two zeros, or two infinities, have no quotient.
  Lanes t =
      select(less.equals(more), select(less.equals(0), less, 1), less / more);
  Lanes z = t * t, angle = fma(t * z, evaluate(z, kAtan32, kAtan64), t);
  angle = select(isSteep ^ isLeft, -angle, angle);
  Lanes quarters = select(isSteep, x.like(1), select(isLeft, x.like(2), 0));
  Pair quarter = makePair(x, std::numbers::pi / 2, 6.123233995736766e-17);
  return copySign(
      fma(quarters, quarter.high, fma(quarters, quarter.low, angle)), y);
}

//===----------------------------------------------------------------------===//
// Remainders
//===----------------------------------------------------------------------===//

/// What is left of `x` after a whole number of `y`. Neither is negative, and it
/// is exact if a float holds that number.
static Lanes takeMultiples(Lanes x, Lanes y) {
  Lanes rest = fma(-x.build<math::FloorOp>((x / y).value), y, x);
  return select(x < y, x, select(rest < 0, rest + y, rest));
}

/// Long division, whose digits have `3 * bits` bits. It leaves the last one.
static Lanes takeHighDigits(Lanes x, Lanes y, int bits) {
  ImplicitLocOpBuilder &b = *x.builder;
  int digits = (2 * getBias(x) + getFractionBits(x)) / (3 * bits);
  // No float holds the value of the highest digit, but one holds its cube root.
  auto take = [&](Lanes rest, Lanes root) {
    return takeMultiples(rest, y * root * root * root);
  };
  // The XPU has no loop within an element, and no f64.
  if (x.getWidth() == 32) {
    for (int digit = digits; digit > 0; --digit)
      x = take(x, x.like(std::ldexp(1.0, digit * bits)));
    return x;
  }
  auto count = [&](int number) -> Value {
    return arith::ConstantIntOp::create(b, b.getI32Type(), number);
  };
  Value first = count(0), end = count(digits), step = count(1);
  auto loop = scf::ForOp::create(
      b, first, end, step,
      ValueRange{x.value, x.like(std::ldexp(1.0, digits * bits)).value});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  Lanes rest = {&b, loop.getRegionIterArg(0)},
        root = {&b, loop.getRegionIterArg(1)};
  scf::YieldOp::create(b, ValueRange{take(rest, root).value,
                                     (root * std::ldexp(1.0, -bits)).value});
  return {&b, loop.getResult(0)};
}

Lanes fmod(Lanes x, Lanes y) {
  int bits = getFractionBits(x) / 3;
  Lanes size = abs(x), divisor = abs(y);
  Lanes isHuge = size > divisor * std::ldexp(1.0, 3 * bits);
  size = replaceRare(isHuge, size, [&] {
           return SmallVector<Lanes, 2>{takeHighDigits(size, divisor, bits)};
         }).front();
  return copySign(takeMultiples(size, divisor), x);
}

} // namespace mlir::scull::lanes
