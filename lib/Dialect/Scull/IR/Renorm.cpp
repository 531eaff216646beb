//===- Renorm.cpp - The decompositions of renorm and renorm_grad ----------===//
//
// `select` does not stop 0 * inf in a derivative, so the operand of every root,
// power and division is guarded as well as its result.
//
//===----------------------------------------------------------------------===//

#include "scull/Dialect/Scull/IR/Expr.h"

using namespace mlir;
using namespace mlir::scull;

namespace {
/// The p-norm of each slice, held as `unit * root` so that it cannot overflow.
/// Per-slice values keep the rank of x.
class SliceNorms {
public:
  SliceNorms(Expr x, double p, int64_t axis, double maxNorm);

  Expr renorm() const;
  Expr renormGradient(Expr dout) const;

private:
  void measure();
  void measureScaled();
  /// |x / unit| to the power `exponent`, times sign(x) if `odd`; 0 where x is.
  Expr powerOfScaled(double exponent, bool odd) const;
  /// For p below 1 even the root may overflow, so lengths are compared and
  /// divided as their p-th powers, and `root` is one too.
  Expr compress(Expr length) const { return p < 1 ? pow(length, p) : length; }
  /// max_norm / norm, over a `first` factor that is applied apart.
  Expr getFactor(Expr first) const;
  /// `values` times max_norm / norm on clipped slices.
  Expr rescale(Expr values) const;
  /// The part of `dout` that only changes the norm.
  Expr projectOnNormal(Expr dout) const;
  Expr sumSlices(Expr values) const { return sum(values, axes, true); }

  Expr x;
  double p, maxNorm;
  /// The least normal number of the type that the arithmetic is done in.
  double tiny;
  SmallVector<int64_t> axes;
  /// Set for the slices that are scaled.
  Expr clipped;
  /// `root` and `powerSum` are 1 on the slices that are left alone.
  Expr unit, root, powerSum;
};
} // namespace

SliceNorms::SliceNorms(Expr x, double p, int64_t axis, double maxNorm)
    : x(x), p(p), maxNorm(maxNorm), tiny(std::numeric_limits<double>::min()),
      unit(x.number(1)) {
  if (!x.getType().getElementType().isF64()) {
    tiny = std::numeric_limits<float>::min();
    this->maxNorm = static_cast<float>(maxNorm);
  }
  for (int64_t dim : llvm::seq(x.getRank()))
    if (dim != wrapAxis(axis, x.getRank()))
      axes.push_back(dim);
  measure();
}

static Expr getLargestMagnitude(Expr x, ArrayRef<int64_t> axes) {
  return abs(x).apply<ReduceMaxOp>(axes, /*keepdims=*/true,
                                   /*allow_empty=*/true);
}

void SliceNorms::measure() {
  if (maxNorm == 0) {
    // Only a NaN spares a slice, and a norm that underflows must not.
    clipped = sumSlices(abs(x)) >= 0.0;
  } else if (p == 2) {
    Expr squares = sumSlices(x * x);
    clipped = sqrt(squares) > maxNorm;
    root = sqrt(select(clipped, squares, 1.0));
  } else if (p == 1 || std::isinf(p)) {
    Expr norm = p == 1 ? sumSlices(abs(x)) : getLargestMagnitude(x, axes);
    clipped = norm > maxNorm;
    root = select(clipped, norm, 1.0);
  } else {
    measureScaled();
  }
}

void SliceNorms::measureScaled() {
  // The norm does not depend on the unit, so neither do its derivatives.
  Expr largest = getLargestMagnitude(x, axes).apply<StopGradientOp>();
  unit = select((largest > 0.0) & (largest < INFINITY), largest, 1.0);
  Expr powers = sumSlices(powerOfScaled(p, /*odd=*/false));
  auto getRoot = [&](Expr sum) { return p < 1 ? sum : pow(sum, 1 / p); };
  clipped = compress(unit) * getRoot(powers) > compress(x.number(maxNorm));
  powerSum = select(clipped, powers, 1.0);
  root = getRoot(powerSum);
}

Expr SliceNorms::powerOfScaled(double exponent, bool odd) const {
  // For an even p these are polynomials, with derivatives at 0 to keep.
  if (std::fmod(p, 2) == 0 && p - 1 != p)
    return pow(x / unit, exponent);
  Expr isZero = equal(x, 0.0);
  Expr magnitude = select(isZero, 1.0, abs(x));
  // A small power makes much of a ratio that is too small to represent.
  Expr power = exponent > 0 && exponent < 1
                   ? pow(magnitude, exponent) / pow(unit, exponent)
               : exponent < 0
                   ? pow(unit, -exponent) / pow(magnitude, -exponent)
                   : pow(select(isZero, 1.0, magnitude / unit), exponent);
  return select(isZero, 0.0, odd ? sign(x) * power : power);
}

Expr SliceNorms::getFactor(Expr first) const {
  Expr limit = compress(x.number(maxNorm));
  if (powerSum.isNull())
    return limit / (root * first);
  Expr factor = limit / root / (compress(unit) * compress(first));
  return p < 1 ? pow(factor, 1 / p) : factor;
}

Expr SliceNorms::rescale(Expr values) const {
  Expr factor = getFactor(x.number(1));
  // The root of a sum of squares is below the root of the largest number.
  if (p == 2 && maxNorm >= 2 * std::sqrt(tiny))
    return values * select(clipped, factor, 1.0);
  // A factor that would underflow is applied in two steps.
  Expr first = select(clipped & (factor < tiny), x.number(tiny), 1.0);
  return values * first * select(clipped, getFactor(first), 1.0);
}

Expr SliceNorms::renorm() const {
  if (maxNorm == 0)
    return x * select(clipped, x.number(0), 1.0);
  return std::isinf(maxNorm) ? x : rescale(x);
}

Expr SliceNorms::projectOnNormal(Expr dout) const {
  if (p == 1 || p == 2) {
    Expr along = sumSlices(dout * x) / root;
    return (p == 1 ? sign(x) : x * (1.0 / root)) * along;
  }
  if (std::isinf(p)) {
    Expr ties = select(equal(abs(x), root), sign(x), 0.0);
    Expr count = select(clipped, sumSlices(abs(ties)), 1.0);
    return ties * (sumSlices(dout * (x / root)) / count);
  }
  // root^p is powerSum, which keeps the rounding of root out of a large power.
  Expr along = sumSlices(dout * (x / unit)) / powerSum;
  return powerOfScaled(p - 1, /*odd=*/true) * along;
}

Expr SliceNorms::renormGradient(Expr dout) const {
  if (maxNorm == 0)
    return select(clipped, 0.0, dout);
  if (std::isinf(maxNorm))
    return dout;
  return select(clipped, rescale(dout - projectOnNormal(dout)), dout);
}

SmallVector<Value> RenormOp::decompose(ExprBuilder &b) {
  return {SliceNorms(b(getX()), getP(), getAxis(), getMaxNorm()).renorm()};
}

SmallVector<Value> RenormGradOp::decompose(ExprBuilder &b) {
  return {SliceNorms(b(getX()), getP(), getAxis(), getMaxNorm())
              .renormGradient(shapedAs(b(getDout()), getX()))};
}
