//===- RenormOps.cpp - renorm and its gradient ----------------------------===//
//
// `select` does not stop 0 * inf in a derivative, so the operand of every root,
// power and division is guarded as well as its result.
//
//===----------------------------------------------------------------------===//

#include "Moments.h"
#include "Rules.h"
#include "scull/Support/Text.h"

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
  /// For p = 1 and p = 2, which need no pass to find a unit.
  void measureMoments();
  void measurePowers();
  void findFactors();
  /// For p below 1 even the root may overflow, so lengths are compared and
  /// divided as their p-th powers, and `root` is one too.
  Expr compress(Expr length) const { return p < 1 ? pow(length, p) : length; }
  /// `values` times max_norm / norm on clipped slices.
  Expr rescale(Expr values) const { return values * first * second; }
  /// The sum of `rescale(dout) * scaled`.
  Expr multiplyWithScaled(Expr dout) const;
  /// The part of `rescale(dout)` that only changes the norm.
  Expr projectOnNormal(Expr dout) const;
  Expr sumSlices(Expr values) const { return sum(values, axes, true); }

  Expr x;
  double p, maxNorm;
  const FloatRange &range;
  SmallVector<int64_t> axes;
  /// Set for the slices that are scaled.
  Expr clipped;
  /// `root` and `powerSum` are 1 on the slices that are left alone.
  Expr unit, root, powerSum;
  /// As in `Moments`.
  Expr scale, scaled;
  /// A factor that would underflow is applied in two steps.
  Expr first, second;
};
} // namespace

SliceNorms::SliceNorms(Expr x, double p, int64_t axis, double maxNorm)
    : x(x), p(p), maxNorm(maxNorm), range(FloatRange::of(x)),
      unit(x.number(1)) {
  if (!x.getType().getElementType().isF64())
    this->maxNorm = static_cast<float>(maxNorm);
  for (int64_t dim : llvm::seq(x.getRank()))
    if (dim != wrapAxis(axis, x.getRank()))
      axes.push_back(dim);
  if (this->maxNorm == 0)
    // Only a NaN spares a slice, and a norm that underflows must not.
    clipped = sumSlices(abs(x)) >= 0.0;
  else if (p == 1 || p == 2)
    measureMoments();
  else
    measurePowers();
}

void SliceNorms::measureMoments() {
  Moments moments =
      p == 1 ? measureMagnitudes(x, axes)
             : measureSquares(x, axes, {}, /*mayUnderflow=*/maxNorm > 1e-6);
  scale = moments.scale;
  scaled = moments.scaled;
  clipped = moments.root > maxNorm * scale;
  powerSum = select(clipped, moments.total, 1.0);
  root = straightThrough(select(clipped, moments.root, 1.0),
                         p == 1 ? powerSum : sqrt(powerSum));
  Expr isTiny = maxNorm * scale < root * range.tiny;
  first = select(clipped & isTiny, scale, 1.0);
  Expr rest = select(clipped, select(isTiny, 1.0, scale), 1.0);
  second = select(clipped, maxNorm * rest / root, 1.0);
}

void SliceNorms::measurePowers() {
  Expr largest = findDominant(x, axes, 1);
  if (std::isinf(p)) {
    clipped = largest > maxNorm;
    root = select(clipped, largest, 1.0);
    return findFactors();
  }
  unit = asUnit(largest);
  Expr powers = sumSlices(powerOfRatio(x, unit, p, p, /*odd=*/false));
  auto getRoot = [&](Expr sum) { return p < 1 ? sum : pow(sum, 1 / p); };
  clipped = compress(unit) * getRoot(powers) > compress(x.number(maxNorm));
  powerSum = select(clipped, powers, 1.0);
  root = getRoot(powerSum);
  findFactors();
}

void SliceNorms::findFactors() {
  // max_norm / norm, over a factor that is applied apart.
  auto getFactor = [&](Expr apart) {
    Expr limit = compress(x.number(maxNorm));
    if (std::isinf(p))
      return limit / (root * apart);
    Expr factor = limit / root / (compress(unit) * compress(apart));
    return p < 1 ? pow(factor, 1 / p) : factor;
  };
  first = select(clipped & (getFactor(x.number(1)) < range.tiny),
                 x.number(range.tiny), 1.0);
  second = select(clipped, getFactor(first), 1.0);
}

Expr SliceNorms::renorm() const {
  if (maxNorm == 0)
    return x * select(clipped, x.number(0), 1.0);
  return std::isinf(maxNorm) ? x : rescale(x);
}

/// The usual slice gets it from the pass that measures the norm.
Expr SliceNorms::multiplyWithScaled(Expr dout) const {
  Expr plain = sumSlices(dout * x);
  Expr usual = select(clipped, rescale(plain * scale), 0.0);
  // What underflowed matters only if it is then scaled up.
  Expr isRare = (clipped & (abs(plain) < range.leastSum) & (scale > 256.0)) |
                ~(abs(usual) < INFINITY);
  Expr terms = rescale(dout) * scaled;
  return straightThrough(sumAgainIf(isRare, terms, axes, usual),
                         sumSlices(terms));
}

Expr SliceNorms::projectOnNormal(Expr dout) const {
  if (p == 1 || p == 2)
    return (p == 1 ? sign(x) : scaled) * (multiplyWithScaled(dout) / powerSum);
  if (std::isinf(p)) {
    Expr ties = select(equal(abs(x), root), sign(x), 0.0);
    Expr count = select(clipped, sumSlices(abs(ties)), 1.0);
    return ties * (sumSlices(rescale(dout) * (x / root)) / count);
  }
  // root^p is powerSum, which keeps the rounding of root out of a large power.
  Expr slope = powerOfRatio(x, unit, p, p - 1, /*odd=*/true);
  auto project = [&](Expr values) {
    return slope * (sumSlices(values * (x / unit)) / powerSum);
  };
  // Below 1 the slope has no bound, and may lift what `rescale` would lose.
  return p < 1 ? rescale(project(dout)) : project(rescale(dout));
}

Expr SliceNorms::renormGradient(Expr dout) const {
  if (maxNorm == 0)
    return select(clipped, 0.0, dout);
  if (std::isinf(maxNorm))
    return dout;
  return select(clipped, rescale(dout) - projectOnNormal(dout), dout);
}

template <typename Adaptor>
static LogicalResult checkRenormAttributes(ShapeRule &rule, Adaptor op) {
  if (op.getP() <= 0 || std::isnan(op.getP()))
    return rule.fail("p must be positive, but is ", formatNumber(op.getP()));
  if (op.getMaxNorm() < 0 || std::isnan(op.getMaxNorm()))
    return rule.fail("max_norm must be 0 or more, but is ",
                     formatNumber(op.getMaxNorm()));
  return rule.checkAxis(op.getAxis(), getTensorType(op.getX()).getRank());
}

LogicalResult RenormOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(checkRenormAttributes(rule, op)))
    return failure();
  return rule.yield(op.getX().getType());
}

SmallVector<Value> RenormOp::decompose(ExprBuilder &b) {
  return {SliceNorms(b(getX()), getP(), getAxis(), getMaxNorm()).renorm()};
}

void RenormOp::pullBack(Pullback &p) {
  p.add(getX(), p(getX()).apply<RenormGradOp>(p.of(getOut()), getPAttr(),
                                              getAxisAttr(), getMaxNormAttr()));
}

OpFoldResult RenormOp::fold(FoldAdaptor) {
  return std::isinf(getMaxNorm()) ? ifSameType(*this, getX()) : OpFoldResult();
}

LogicalResult RenormGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(checkRenormAttributes(rule, op)))
    return failure();
  return rule.yield(rule.unify({"x", op.getX()}, {"dout", op.getDout()}));
}

SmallVector<Value> RenormGradOp::decompose(ExprBuilder &b) {
  return {SliceNorms(b(getX()), getP(), getAxis(), getMaxNorm())
              .renormGradient(shapedAs(b(getDout()), getX()))};
}

OpFoldResult RenormGradOp::fold(FoldAdaptor) {
  return std::isinf(getMaxNorm()) ? dropOperand(*this, getDout(), getX())
                                  : OpFoldResult();
}
