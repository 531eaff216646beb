//===- Real.h - Numbers with error bounds -----------------------*- C++ -*-===//

#ifndef SCULL_LIB_INTERPRETER_REAL_H
#define SCULL_LIB_INTERPRETER_REAL_H

#include "scull/Interpreter/Interpreter.h"

namespace mlir::scull::reference {

/// The arithmetic that a correct implementation may use.
struct Precision {
  /// f32 for every float type but f64.
  static const Precision &of(ElementType type);
  /// The same, but with nothing overflowing or underflowing before f64 does.
  const Precision &widened() const;

  /// The relative error of one rounding.
  double unit;
  double smallest, largest;
};

/// How many roundings a transcendental function may be off by.
constexpr double kFunctionRoundings = 8;

struct Real {
  /// A number that the program states, which is rounded to the precision.
  static Real stated(double value, const Precision &precision);
  Real like(double number) const { return stated(number, *precision); }
  Element toElement() const { return {{.real = value}, bound}; }
  /// The same number, once it has been rounded to `other`.
  Real in(const Precision &other) const;

  double value, bound;
  const Precision *precision;
};

using Reals = SmallVector<Real>;

/// A mask's element, which may be undecided.
struct Truth {
  Element toElement() const {
    return {{.integer = value}, isDecided ? 0 : double(INFINITY)};
  }
  bool value, isDecided = true;
};

/// `function` of the operands, with a bound that covers its values over theirs
/// and `roundings` errors of its own.
Real apply(function_ref<double(double)> function, Real x, double roundings = 1);
Real apply(function_ref<double(double, double)> function, Real x, Real y,
           double roundings = 1);
/// For a function whose slope is at most 1, and that need not be monotonic.
Real applyWave(function_ref<double(double)> function, Real x);

Real operator+(Real x, Real y);
Real operator-(Real x, Real y);
Real operator*(Real x, Real y);
Real operator/(Real x, Real y);
Real operator-(Real x);
Real abs(Real x);
Real sign(Real x);
Real pow(Real x, Real y);
Real maximum(Real x, Real y);
Real minimum(Real x, Real y);
Real exp(Real x);
Real expm1(Real x);
Real log(Real x);
Real tanh(Real x);
Real erf(Real x);
Real sigmoid(Real x);
/// log(1 + exp(x)), which never overflows.
Real softplus(Real x);

inline Real operator+(Real x, double y) { return x + x.like(y); }
inline Real operator-(double x, Real y) { return y.like(x) - y; }
inline Real operator*(Real x, double y) { return x * x.like(y); }
inline Real operator/(Real x, double y) { return x / x.like(y); }

/// Allows one ulp more, for a formula that has several orders of evaluation.
Real inAnyOrder(Real x);

Truth operator<(Real x, Real y);
Truth operator<=(Real x, Real y);
Truth equal(Real x, Real y);
/// Where `mask` is undecided, the bound covers both sides.
Real select(Truth mask, Real x, Real y);

/// The value as `type` stores it.
Real roundToStorage(Real x, ElementType type);

/// A sum whose bound allows for any blocked order of addition.
class Sum {
public:
  explicit Sum(const Precision &precision) : precision(&precision) {}
  void add(Real term);
  Real get() const;

private:
  const Precision *precision;
  long double total = 0, lost = 0, magnitude = 0;
  double bounds = 0;
  int64_t nonZero = 0;
  bool allIntegers = true;
};

} // namespace mlir::scull::reference

#endif // SCULL_LIB_INTERPRETER_REAL_H
