//===- Statistics.cpp - Formulas over a list of numbers -------------------===//

#include "Statistics.h"

#include "llvm/ADT/SmallVectorExtras.h"

#include <cfloat>

namespace mlir::scull::reference {

Real sumOver(ArrayRef<Real> x, Real one, function_ref<Real(Real)> term) {
  Sum total(*one.precision);
  for (Real value : x)
    total.add(term(value));
  return total.get();
}

Real sum(ArrayRef<Real> x, Real one) {
  return sumOver(x, one, [](Real value) { return value; });
}

Real mean(ArrayRef<Real> x, Real one) {
  return sum(x, one) / static_cast<double>(x.size());
}

Reals multiply(ArrayRef<Real> x, ArrayRef<Real> y) {
  Reals products;
  for (auto [a, b] : llvm::zip_equal(x, y))
    products.push_back(a * b);
  return products;
}

Real squareRoot(Real x) {
  return apply([](double a) { return std::sqrt(a < 0 ? 0 : a); }, x);
}

Real vectorNorm(ArrayRef<Real> x, Real one, double p) {
  Real zero = one.like(0);
  if (p == 0)
    return sumOver(x, one, [&](Real value) {
      return select(equal(value, zero), zero, one);
    });
  Real dominant = one.like(p < 0 ? INFINITY : 0);
  for (Real value : x)
    dominant = (p < 0 ? minimum : maximum)(dominant, abs(value));
  if (std::isinf(p) || !std::isfinite(dominant.value) ||
      (dominant.value == 0 && (dominant.bound == 0 || p < 0)))
    return dominant;
  Real unit = {std::max(dominant.value, dominant.bound), 0, one.precision};
  Real total = sumOver(x, one, [&](Real value) {
    return std::abs(p) < 1
               ? pow(abs(value), one.like(p)) / pow(unit, one.like(p))
               : pow(abs(value) / unit, one.like(p));
  });
  Real half = pow(total, one.like(0.5 / p));
  return unit * half * half;
}

Scaled::Scaled(ArrayRef<Real> x) {
  double largest = 0;
  for (Real value : x)
    largest = std::max(largest, std::abs(value.value));
  if (largest > 0 && std::isfinite(largest))
    unit = std::exp2(std::logb(std::max(largest, DBL_MIN)));
  for (Real value : x)
    values.push_back({value.value / unit, value.bound / unit, value.precision});
}

/// A deviation may be off by roundings of the deviations' size, but by none of
/// the mean's, so that equal elements must give 0.
Deviations::Deviations(ArrayRef<Real> x, Real one, bool centered,
                       double leastUnit)
    : count(one.like(static_cast<double>(x.size()))), mean(one), unit(one),
      squares(one) {
  auto average = [&](auto term) {
    long double total = 0;
    for (Real value : x)
      total += term(value);
    return centered ? total / x.size() : 0;
  };
  long double first =
      centered && !x.empty() && std::isfinite(x[0].value) ? x[0].value : 0;
  long double rest = average([&](Real value) { return value.value - first; });
  auto deviate = [&](Real value) { return value.value - first - rest; };
  long double typical =
      average([&](Real value) { return std::abs(deviate(value)); });
  long double rounding = one.precision->unit;
  long double shared = average([](Real value) { return value.bound; }) +
                       (std::isfinite(typical) ? typical : 0) * rounding *
                           (2 * std::min<size_t>(x.size(), 128) + 4);
  mean = Real{static_cast<double>(first + rest), static_cast<double>(shared),
              one.precision} *
         one;

  long double largest = leastUnit;
  for (Real value : x)
    largest = std::max(largest, std::abs(deviate(value)));
  if (largest > 0 && std::isfinite(largest))
    unit.value =
        static_cast<double>(std::clamp<long double>(largest, DBL_MIN, DBL_MAX));
  for (Real value : x) {
    long double deviation = deviate(value), bound = value.bound + shared;
    if (std::isfinite(deviation))
      bound += 4 * rounding * std::abs(deviation);
    scaled.push_back({static_cast<double>(deviation / unit.value),
                      static_cast<double>(bound / unit.value), one.precision});
  }
  squares = sumOver(scaled, one, [](Real value) { return value * value; });
}

Standardized standardize(ArrayRef<Real> x, Real epsilon, bool centered) {
  Deviations slice(x, epsilon.like(1), centered,
                   std::sqrt(std::abs(epsilon.value)));
  Real unit = slice.unit, variance = slice.squares / slice.count;
  Real root = squareRoot(variance + epsilon / unit / unit);
  Real rstd = apply([](double a) { return 1 / a; }, root, 2);
  return {llvm::map_to_vector(slice.scaled,
                              [&](Real value) { return value * rstd; }),
          slice.mean, variance * unit * unit, rstd / unit};
}

Real standardizeBy(Real x, Real mean, Real rstd) {
  Real difference = x - mean;
  return std::isinf(difference.value) ? (x / 2 - mean / 2) * rstd * 2
                                      : difference * rstd;
}

Exponents::Exponents(ArrayRef<Real> x, Real one)
    : largest(one.like(-INFINITY)), shift(one), total(one) {
  for (Real value : x)
    largest = maximum(largest, value);
  // The shift cancels, so its own error counts for nothing.
  shift.value = std::isfinite(largest.value) ? largest.value : 0;
  for (Real value : x)
    shifted.push_back(value - shift);
  total = sumOver(shifted, one, [](Real value) { return exp(value); });
}

Reals logSoftmax(ArrayRef<Real> x, Real one) {
  Exponents slice(x, one);
  Real offset = log(slice.total);
  if (std::isinf(slice.largest.value))
    offset.value = NAN;
  return llvm::map_to_vector(slice.shifted,
                             [&](Real value) { return value - offset; });
}

} // namespace mlir::scull::reference
