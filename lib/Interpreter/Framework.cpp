//===- Framework.cpp - The reference for framework ops --------------------===//

#include "Evaluator.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

static Array addDoubleGrad(const Evaluator &e, AddDoubleGradOp op) {
  ElementType type = toSpec(op.getType()).element;
  return e.generate([&](Index index) {
    SmallVector<Element, 2> terms;
    for (Value operand : {op.getDdx(), op.getDdy()})
      if (operand)
        terms.push_back(e.get(operand, index, op.getAxis()));
    if (terms.size() < 2)
      return terms.empty() ? makeInteger(0, type) : terms[0];
    if (isFloat(type))
      return (toReal(terms[0], type) + toReal(terms[1], type)).toElement();
    return makeInteger(uint64_t(terms[0].integer) + terms[1].integer, type,
                       terms[0].bound + terms[1].bound);
  });
}

static Array l1Norm(const Evaluator &e, const Array &x) {
  Sum sum(Precision::of(x.spec.element));
  for (int64_t index : llvm::seq(x.spec.getNumElements()))
    sum.add(abs(toReal(x[index], x.spec.element)));
  return e.generate([&](Index) { return sum.get().toElement(); });
}

static Results huberLoss(const Evaluator &e, HuberLossOp op) {
  auto getResidual = [&](Index index) {
    return e.getReal(op.getY(), index) - e.getReal(op.getX(), index);
  };
  auto getLoss = [&](Index index) {
    Real r = getResidual(index), delta = r.like(op.getDelta());
    Real half = r.like(0.5);
    return select(abs(r) <= delta, half * r * r,
                  delta * (abs(r) - half * delta))
        .toElement();
  };
  return {e.generate(getLoss),
          e.generate([&](Index at) { return getResidual(at).toElement(); }, 1)};
}

static Results huberLossGrad(const Evaluator &e, HuberLossGradOp op) {
  auto getDy = [&](Index index) {
    Real r = e.getReal(op.getResidual(), index), delta = r.like(op.getDelta());
    return e.getReal(op.getDout(), index) * minimum(maximum(r, -delta), delta);
  };
  return {e.generate([&](Index at) { return (-getDy(at)).toElement(); }),
          e.generate([&](Index at) { return getDy(at).toElement(); }, 1)};
}

namespace {
/// One slice of renorm, with all magnitudes relative to the largest.
class RenormSlice {
public:
  RenormSlice(SmallVector<Real> values, double p, double maxNorm);

  SmallVector<Real> renorm() const;
  SmallVector<Real> renormGrad(ArrayRef<Real> dout) const;

private:
  Real scale(Real value) const {
    // The order that keeps the first step clear of f64's own limits.
    Real factor = maxNorm / root;
    return std::isnormal(factor.value / unit.value) ? value * (factor / unit)
                                                    : value / unit * factor;
  }

  SmallVector<Real> x;
  double p;
  Real maxNorm, largest, unit, powerSum, root;
  Truth clipped;
};
} // namespace

RenormSlice::RenormSlice(SmallVector<Real> values, double p, double limit)
    : x(std::move(values)), p(p), maxNorm(x[0].like(limit)),
      largest(x[0].like(0)) {
  for (Real value : x)
    largest = maximum(largest, abs(value));
  unit = {std::isfinite(largest.value) && largest.value > 0 ? largest.value : 1,
          0, largest.precision};
  Sum powers(*unit.precision);
  for (Real value : x)
    powers.add(std::isinf(p) ? select(equal(abs(value), largest), unit.like(1),
                                      unit.like(0))
                             : pow(abs(value) / unit, unit.like(p)));
  powerSum = powers.get();
  root = std::isinf(p) ? largest / unit : pow(powerSum, unit.like(1 / p));
  clipped = maxNorm < unit * root;
  if (limit == 0)
    clipped = {!std::isnan(largest.value), std::isfinite(largest.bound)};
}

SmallVector<Real> RenormSlice::renorm() const {
  return llvm::map_to_vector(x, [&](Real value) {
    return select(clipped, maxNorm.value == 0 ? value * maxNorm : scale(value),
                  value);
  });
}

SmallVector<Real> RenormSlice::renormGrad(ArrayRef<Real> dout) const {
  Sum dot(*unit.precision);
  for (auto [value, weight] : llvm::zip_equal(x, dout))
    dot.add(weight * (value / unit));
  Real along =
      std::isinf(p) ? dot.get() / root / powerSum : dot.get() / powerSum;
  Real zero = unit.like(0);
  SmallVector<Real> dx;
  for (auto [value, weight] : llvm::zip_equal(x, dout)) {
    Real slope =
        std::isinf(p) ? select(equal(abs(value), largest), sign(value), zero)
        : p == 2
            ? value / unit
            : select(equal(value, zero), zero,
                     sign(value) * pow(abs(value) / unit, unit.like(p - 1)));
    dx.push_back(select(
        clipped, maxNorm.value == 0 ? zero : scale(weight - along * slope),
        weight));
  }
  return dx;
}

template <typename Op>
static Array renorm(const Evaluator &e, Op op) {
  const Array &x = e[op.getX()];
  ArrayRef<int64_t> shape = x.spec.shape;
  int64_t axis = wrapAxis(op.getAxis(), std::ssize(shape));
  const Precision &precision = Precision::of(x.spec.element);
  std::vector<Element> results(x.spec.getNumElements());
  int64_t inner = llvm::product_of(shape.drop_front(axis + 1));
  int64_t outer = llvm::product_of(shape.take_front(axis));
  for (int64_t slice : llvm::seq(results.empty() ? 0 : shape[axis])) {
    SmallVector<int64_t> positions;
    for (int64_t n : llvm::seq(outer * inner))
      positions.push_back((n / inner * shape[axis] + slice) * inner +
                          n % inner);
    auto gather = [&](const Array &array) {
      return llvm::map_to_vector(positions, [&](int64_t position) {
        return Real{array[position].real, array[position].bound,
                    &precision.widened()};
      });
    };
    RenormSlice measured(gather(x), op.getP(), op.getMaxNorm());
    SmallVector<Real> values;
    if constexpr (std::is_same_v<Op, RenormOp>)
      values = measured.renorm();
    else
      values = measured.renormGrad(gather(e[op.getDout()]));
    for (auto [position, value] : llvm::zip_equal(positions, values))
      results[position] = value.in(precision).toElement();
  }
  return {x.spec, std::move(results)};
}

Results evaluateFramework(const Evaluator &e) {
  return TypeSwitch<Operation *, Results>(e.op)
      .Case([&](AddGradOp op) -> Results {
        const Array &dout = e[op.getDout()];
        return {e.sumTo(dout, op.getAxis(), 0), e.sumTo(dout, op.getAxis(), 1)};
      })
      .Case([&](AddDoubleGradOp op) { return Results{addDoubleGrad(e, op)}; })
      .Case([&](L1NormOp op) { return Results{l1Norm(e, e[op.getX()])}; })
      .Case([&](L1NormGradOp op) -> Results {
        const Array &dout = e[op.getDout()];
        return {e.generate([&](Index index) {
          return (toReal(dout[0], dout.spec.element) *
                  sign(e.getReal(op.getX(), index)))
              .toElement();
        })};
      })
      .Case([&](HuberLossOp op) { return huberLoss(e, op); })
      .Case([&](HuberLossGradOp op) { return huberLossGrad(e, op); })
      .Case<RenormOp, RenormGradOp>(
          [&](auto op) { return Results{renorm(e, op)}; })
      .Case([&](FillOp op) -> Results {
        Element value =
            fromAttribute(op.getValue(), toSpec(op.getType()).element);
        return {e.generate([&](Index) { return value; })};
      })
      .Case(
          [&](ColwiseSumOp op) { return Results{e.sumAlong(e[op.getX()], 0)}; })
      .Case(
          [&](RowwiseSumOp op) { return Results{e.sumAlong(e[op.getX()], 1)}; })
      .Case([&](RowwiseMeanOp op) {
        return Results{e.meanAlong(e[op.getX()], 1)};
      })
      .Default([&](Operation *) { return evaluateNorm(e); });
}

} // namespace mlir::scull::reference
