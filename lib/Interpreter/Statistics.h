//===- Statistics.h - Formulas over a list of numbers -----------*- C++ -*-===//

#ifndef SCULL_LIB_INTERPRETER_STATISTICS_H
#define SCULL_LIB_INTERPRETER_STATISTICS_H

#include "Real.h"

namespace mlir::scull::reference {

// `one` gives the precision, which an empty list cannot.

Real sumOver(ArrayRef<Real> x, Real one, function_ref<Real(Real)> term);
Real sum(ArrayRef<Real> x, Real one);
Real mean(ArrayRef<Real> x, Real one);
Reals multiply(ArrayRef<Real> x, ArrayRef<Real> y);
/// The root of a number that only a rounding error could make negative.
Real squareRoot(Real x);
Real vectorNorm(ArrayRef<Real> x, Real one, double p);

/// Numbers as multiples of a power of two near the largest, so that sums of
/// their products stay within f64.
struct Scaled {
  explicit Scaled(ArrayRef<Real> x);
  Real restore(Real x) const {
    return {x.value * unit, x.bound * unit, x.precision};
  }

  double unit = 1;
  Reals values;
};

/// The deviations of numbers from their mean, in a unit near the largest.
struct Deviations {
  Deviations(ArrayRef<Real> x, Real one, bool centered = true,
             double leastUnit = 0);

  Real count, mean, unit, squares;
  Reals scaled;
};

struct Standardized {
  Reals out;
  Real mean, variance, rstd;
};
Standardized standardize(ArrayRef<Real> x, Real epsilon, bool centered = true);
/// (x - mean) * rstd, also where the difference overflows.
Real standardizeBy(Real x, Real mean, Real rstd);

/// Numbers less the largest, unless that is infinite, and the sum of their
/// exponentials.
struct Exponents {
  Exponents(ArrayRef<Real> x, Real one);

  Real largest, shift, total;
  Reals shifted;
};
Reals logSoftmax(ArrayRef<Real> x, Real one);

} // namespace mlir::scull::reference

#endif // SCULL_LIB_INTERPRETER_STATISTICS_H
