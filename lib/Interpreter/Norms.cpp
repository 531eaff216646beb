//===- Norms.cpp - The reference for norms, variances and normalisations --===//

#include "Evaluator.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cfloat>

namespace mlir::scull::reference {

using Reals = SmallVector<Real>;

/// Calls `compute` with the operands' elements in each slice along `axes`. For
/// each result it gives one number, or one for each element. Nothing in between
/// overflows before f64 does.
static Results
mapSlices(const Evaluator &e, ArrayRef<int64_t> axes,
          function_ref<SmallVector<Reals>(ArrayRef<Reals>, Real one)> compute) {
  const TensorSpec &spec = e[e.op->getOperand(0)].spec;
  const Precision &precision = Precision::of(spec.element);
  int64_t count = 1, rank = std::ssize(spec.shape), next = 0;
  for (int64_t dim : llvm::seq(rank))
    if (!llvm::is_contained(wrapAxes(axes, rank), dim))
      count *= spec.shape[dim];
  std::vector<SmallVector<int64_t>> positions(count);
  std::vector<SmallVector<Reals>> slices(
      count, SmallVector<Reals>(e.op->getNumOperands()));
  forEachIndex(spec.shape, [&](Index index) {
    int64_t slice = findReduced(spec.shape, axes, index);
    positions[slice].push_back(next++);
    for (auto [operand, values] :
         llvm::zip_equal(e.op->getOperands(), slices[slice])) {
      values.push_back(e.getReal(operand, index));
      values.back().precision = &precision.widened();
    }
  });

  SmallVector<std::vector<Element>> elements;
  for (Type type : e.op->getResultTypes())
    elements.emplace_back(toSpec(type).getNumElements());
  for (int64_t slice : llvm::seq(count))
    for (auto [all, values] : llvm::zip_equal(
             elements, compute(slices[slice], {1, 0, &precision.widened()})))
      for (auto [index, value] : llvm::enumerate(values))
        all[values.size() == positions[slice].size() ? positions[slice][index]
                                                     : slice] =
            value.in(precision).toElement();
  Results results;
  for (auto [type, all] : llvm::zip_equal(e.op->getResultTypes(), elements))
    results.emplace_back(toSpec(type), std::move(all));
  return results;
}

static Real sumOver(ArrayRef<Real> values, Real one,
                    function_ref<Real(Real)> term) {
  Sum sum(*one.precision);
  for (Real value : values)
    sum.add(term(value));
  return sum.get();
}

static Real squareRoot(Real x) {
  return apply([](double a) { return std::sqrt(a < 0 ? 0 : a); }, x);
}

static Real vectorNorm(ArrayRef<Real> x, Real one, double p) {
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

namespace {
/// The deviations of a slice from its mean, in a unit near the largest.
struct Deviations {
  Deviations(ArrayRef<Real> x, Real one, bool centered = true,
             double leastUnit = 0);

  Real count, mean, unit, squares;
  Reals scaled;
};
} // namespace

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

template <typename Op>
static Results variance(const Evaluator &e, Op op) {
  return mapSlices(e, op.getAxes(), [&](ArrayRef<Reals> operands, Real one) {
    Deviations slice(operands[0], one);
    Real freedom = slice.count - one.like(op.getCorrection());
    Real scaled = slice.squares / maximum(freedom, one.like(0));
    return SmallVector<Reals>{{std::is_same_v<Op, StdOp>
                                   ? squareRoot(scaled) * slice.unit
                                   : scaled * slice.unit * slice.unit}};
  });
}

static Results standardize(const Evaluator &e, StandardizeOp op) {
  return mapSlices(e, op.getAxes(), [&](ArrayRef<Reals> operands, Real one) {
    Real epsilon = operands[1].empty() ? one : operands[1].front();
    Deviations slice(operands[0], one, op.getCentered(),
                     std::sqrt(std::abs(epsilon.value)));
    Real unit = slice.unit, variance = slice.squares / slice.count;
    Real root = squareRoot(variance + epsilon / unit / unit);
    Real rstd = apply([](double a) { return 1 / a; }, root, 2);
    return SmallVector<Reals>{
        llvm::map_to_vector(slice.scaled,
                            [&](Real value) { return value * rstd; }),
        {slice.mean},
        {variance * unit * unit},
        {rstd / unit}};
  });
}

static Real standardizeBy(Real x, Real mean, Real rstd) {
  Real two = x.like(2), difference = x - mean;
  return std::isinf(difference.value) ? (x / two - mean / two) * rstd * two
                                      : difference * rstd;
}

static SmallVector<Reals> standardizeGrad(ArrayRef<Reals> operands, Real one) {
  ArrayRef<Real> rstd = operands[2], dout = operands[3];
  auto average = [&](ArrayRef<Real> values) {
    return sumOver(values, one, [](Real value) { return value; }) /
           one.like(static_cast<double>(values.size()));
  };
  Reals out, products, dx;
  for (auto [x, mean, factor] : llvm::zip_equal(operands[0], operands[1], rstd))
    out.push_back(standardizeBy(x, mean, factor));
  Real drift = average(out);
  for (auto [value, weight] : llvm::zip_equal(out, dout)) {
    products.push_back(weight * value - weight * drift);
    value = value - drift;
  }
  Real shift = average(dout), stretch = average(products);
  for (auto [value, weight, factor] : llvm::zip_equal(out, dout, rstd))
    dx.push_back((weight - shift - value * stretch) * factor);
  return {dx, out};
}

Results evaluateNorm(const Evaluator &e) {
  return TypeSwitch<Operation *, Results>(e.op)
      .Case([&](VectorNormOp op) {
        return mapSlices(e, op.getAxes(), [&](ArrayRef<Reals> x, Real one) {
          return SmallVector<Reals>{{vectorNorm(x[0], one, op.getP())}};
        });
      })
      .Case<VarianceOp, StdOp>([&](auto op) { return variance(e, op); })
      .Case([&](StandardizeOp op) { return standardize(e, op); })
      .Case([&](StandardizeByOp) {
        return mapSlices(e, {}, [](ArrayRef<Reals> x, Real) {
          return SmallVector<Reals>{{standardizeBy(x[0][0], x[1][0], x[2][0])}};
        });
      })
      .Case([&](StandardizeGradOp op) {
        return mapSlices(e, op.getAxes(), standardizeGrad);
      })
      .Case([&](StraightThroughOp op) { return Results{e[op.getX()]}; })
      .Default(Results());
}

} // namespace mlir::scull::reference
