//===- RenormOps.cpp - The reference for renorm ---------------------------===//

#include "Slices.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

namespace {
/// One slice of renorm, with all magnitudes relative to the largest.
class RenormSlice {
public:
  RenormSlice(Reals values, double p, double maxNorm);

  Reals renorm() const;
  Reals renormGrad(ArrayRef<Real> dout) const;

private:
  Real scale(Real value) const {
    // The order that keeps the first step clear of f64's own limits.
    Real factor = maxNorm / root;
    return std::isnormal(factor.value / unit.value) ? value * (factor / unit)
                                                    : value / unit * factor;
  }

  Reals x;
  double p;
  Real maxNorm, largest, unit, powerSum, root;
  Truth clipped;
};
} // namespace

RenormSlice::RenormSlice(Reals values, double p, double limit)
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

Reals RenormSlice::renorm() const {
  return llvm::map_to_vector(x, [&](Real value) {
    return select(clipped, maxNorm.value == 0 ? value * maxNorm : scale(value),
                  value);
  });
}

Reals RenormSlice::renormGrad(ArrayRef<Real> dout) const {
  Sum dot(*unit.precision);
  for (auto [value, weight] : llvm::zip_equal(x, dout))
    dot.add(weight * (value / unit));
  Real along =
      std::isinf(p) ? dot.get() / root / powerSum : dot.get() / powerSum;
  Real zero = unit.like(0);
  Reals dx;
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
static Results renorm(const Evaluator &e, Op op) {
  const Array &x = e[op.getX()];
  if (x.spec.getNumElements() == 0)
    return {x};
  Slices slices = Slices::across(e, x.spec.shape, op.getAxis());
  return {slices.widen().mapTo(0, [&](const Slice &slice) {
    RenormSlice measured(slice.gather(x), op.getP(), op.getMaxNorm());
    if constexpr (std::is_same_v<Op, RenormOp>)
      return measured.renorm();
    else
      return measured.renormGrad(slice.gather(e[op.getDout()]));
  })};
}

Results evaluateRenorm(const Evaluator &e) {
  return TypeSwitch<Operation *, Results>(e.op)
      .Case<RenormOp, RenormGradOp>([&](auto op) { return renorm(e, op); })
      .Default(Results());
}

} // namespace mlir::scull::reference
