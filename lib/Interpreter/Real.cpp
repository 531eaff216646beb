//===- Real.cpp - Numbers with error bounds -------------------------------===//

#include "Real.h"

#include <cfloat>

namespace mlir::scull::reference {

constexpr double kUndecided = INFINITY;
/// The most additions that a term of a blocked sum goes through.
constexpr int64_t kMaxSumDepth = 128;

constexpr Precision kSingle = {0x1p-24, FLT_TRUE_MIN, FLT_MAX};
constexpr Precision kWideSingle = {0x1p-24, DBL_TRUE_MIN, DBL_MAX};
/// Twice the error of f64, since the reference has as much again of its own.
constexpr Precision kDouble = {0x1p-52, DBL_TRUE_MIN, DBL_MAX};

const Precision &Precision::of(ElementType type) {
  return type == ElementType::F64 ? kDouble : kSingle;
}

const Precision &Precision::widened() const {
  return this == &kSingle ? kWideSingle : *this;
}

/// 0 between equal infinities or NaNs, and undecided between unequal ones.
static double getDistance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b)))
    return 0;
  return std::isfinite(a - b) ? std::abs(a - b) : kUndecided;
}

/// Adds the errors of computing `value`, whose operands give it `bound`.
static Real finish(double value, double bound, const Precision &precision,
                   double roundings) {
  bool isExact =
      bound == 0 &&
      (roundings <= 1 ? static_cast<float>(value) == value : value == 0);
  if (!std::isfinite(value) || isExact)
    return {value, bound, &precision};
  double size = std::abs(value);
  bound += roundings * ((size + bound) * precision.unit + precision.smallest);
  if (size - bound > precision.largest)
    return {value * INFINITY, 0, &precision};
  bool mayOverflow = std::isnan(bound) || size + bound > precision.largest;
  return {value, mayOverflow ? kUndecided : bound, &precision};
}

Real Real::stated(double value, const Precision &precision) {
  return finish(value, 0, precision, precision.unit < kSingle.unit ? 0 : 1);
}

Real Real::in(const Precision &other) const {
  return finish(value, bound, other, 1);
}

/// The places where a function that is monotonic on each side of 0 has its
/// extremes over the range of `x`.
static SmallVector<double, 4> getProbes(Real x) {
  if (x.bound == 0)
    return {x.value};
  SmallVector<double, 4> probes = {std::nextafter(x.value - x.bound, -INFINITY),
                                   std::nextafter(x.value + x.bound, INFINITY)};
  if (std::abs(x.value) <= x.bound)
    probes.append({0.0, -0.0});
  return probes;
}

Real apply(function_ref<double(double, double)> function, Real x, Real y,
           double roundings) {
  double value = function(x.value, y.value), bound = 0;
  if (x.bound == kUndecided || y.bound == kUndecided)
    bound = kUndecided;
  else if (x.bound != 0 || y.bound != 0)
    for (double a : getProbes(x))
      for (double b : getProbes(y))
        bound = std::max(bound, getDistance(function(a, b), value));
  return finish(value, bound, *x.precision, roundings);
}

Real apply(function_ref<double(double)> function, Real x, double roundings) {
  return apply([&](double a, double) { return function(a); }, x,
               {0, 0, x.precision}, roundings);
}

Real applyWave(function_ref<double(double)> function, Real x) {
  return finish(function(x.value), x.bound, *x.precision, kFunctionRoundings);
}

/// Two values that agree to the last bit, bounds included, are taken to be
/// copies of one, as an element and the maximum that it turned out to be are.
static bool areCopies(Real x, Real y) {
  return x.value == y.value && x.bound == y.bound && x.bound != kUndecided;
}

Real operator+(Real x, Real y) { return apply(std::plus<>(), x, y); }
Real operator-(Real x, Real y) { return apply(std::minus<>(), x, y); }
Real operator*(Real x, Real y) { return apply(std::multiplies<>(), x, y); }
Real operator/(Real x, Real y) { return apply(std::divides<>(), x, y); }
Real operator-(Real x) { return {-x.value, x.bound, x.precision}; }
Real abs(Real x) { return {std::abs(x.value), x.bound, x.precision}; }

Real sign(Real x) {
  return apply([](double a) { return a > 0 ? 1 : a < 0 ? -1 : a; }, x, 0);
}

Real pow(Real x, Real y) {
  Real result = apply([](double a, double b) { return std::pow(a, b); }, x, y,
                      kFunctionRoundings);
  // A negative base has a power only where the exponent is an integer.
  if (x.value - x.bound < 0 && y.bound > 0 &&
      std::abs(y.value - std::round(y.value)) <= y.bound)
    result.bound = kUndecided;
  return result;
}

static Real applyFunction(double (*function)(double), Real x) {
  return apply(function, x, kFunctionRoundings);
}

Real exp(Real x) { return applyFunction(std::exp, x); }
Real expm1(Real x) { return applyFunction(std::expm1, x); }
Real log(Real x) { return applyFunction(std::log, x); }
Real tanh(Real x) { return applyFunction(std::tanh, x); }
Real erf(Real x) { return applyFunction(std::erf, x); }

Real sigmoid(Real x) {
  return applyFunction(
      [](double a) {
        return static_cast<double>(1 / (1 + std::exp(-1.0L * a)));
      },
      x);
}

Real softplus(Real x) {
  return applyFunction(
      [](double a) {
        return std::max(a, 0.0) + std::log1p(std::exp(-std::abs(a)));
      },
      x);
}

Real inAnyOrder(Real x) { return finish(x.value, x.bound, *x.precision, 2); }

static bool areApart(Real x, Real y) {
  double slack = x.bound + y.bound;
  return slack == 0 || areCopies(x, y) ||
         (slack != kUndecided && !(std::abs(x.value - y.value) <= slack));
}

Truth operator<(Real x, Real y) { return {x.value < y.value, areApart(x, y)}; }
Truth operator<=(Real x, Real y) {
  return {x.value <= y.value, areApart(x, y)};
}
Truth equal(Real x, Real y) { return {x.value == y.value, areApart(x, y)}; }

Real maximum(Real x, Real y) {
  bool takesX = std::isnan(x.value) || x.value > y.value ||
                (x.value == y.value && !std::signbit(x.value));
  Real result = takesX ? x : y;
  if (!areApart(x, y))
    result.bound = std::max(x.bound, y.bound);
  return result;
}

Real minimum(Real x, Real y) { return -maximum(-x, -y); }

Real select(Truth mask, Real x, Real y) {
  Real taken = mask.value ? x : y, other = mask.value ? y : x;
  if (!mask.isDecided)
    taken.bound = std::max(taken.bound,
                           getDistance(taken.value, other.value) + other.bound);
  return taken;
}

Real roundToStorage(Real x, ElementType type) {
  double value = roundTo(type, x.value);
  double bound = x.bound == kUndecided ? kUndecided : 0;
  for (double probe : getProbes(x))
    bound = std::max(bound, getDistance(roundTo(type, probe), value));
  return {value, bound, &Precision::of(type)};
}

void Sum::add(Real term) {
  // Compensated, or the reference's own error would grow with the length.
  long double corrected = term.value - lost, next = total + corrected;
  lost = std::isfinite(next) ? (next - total) - corrected : 0;
  total = next;
  bounds += term.bound;
  nonZero += term.value != 0 || term.bound != 0;
  allIntegers &= term.value == std::floor(term.value);
  if (std::isfinite(term.value))
    magnitude += std::abs(term.value);
}

Real Sum::get() const {
  auto value = static_cast<double>(total);
  auto size = static_cast<double>(magnitude) + bounds;
  // In some order, terms of both signs may overflow where their sum does not.
  if (size > precision->largest &&
      std::abs(total) < magnitude * (1 - precision->unit))
    return {value, kUndecided, precision};
  if (!std::isfinite(value))
    return {value, bounds == kUndecided ? kUndecided : 0, precision};
  bool isExact = allIntegers && bounds == 0 && size * precision->unit <= 1;
  auto depth = static_cast<double>(std::min(nonZero - 1, kMaxSumDepth));
  if (isExact || depth <= 0)
    return {value, bounds, precision};
  return finish(value, bounds + depth * precision->unit * size, *precision, 1);
}

} // namespace mlir::scull::reference
