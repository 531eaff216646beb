//===- StandardizeOps.cpp - The normalisation under every norm layer ------===//

#include "Moments.h"
#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;

namespace {
/// The normalised x, as (offsets - shift) * rstd. All but `offsets` are values
/// for a whole slice, and all are in a unit of the slice's own.
struct Normal {
  Expr get() const {
    // The gradient then negates one sum, and not each of its terms.
    return (shift.isNull() ? offsets : offsets + -shift) * rstd;
  }

  /// `shift` is the mean of `offsets`, or null if x is not centered.
  Expr offsets, shift, rstd;
  /// The reciprocal of the unit.
  Expr scale;
};

/// The gradients of `normal.get() * weight + bias`.
class NormalGradients {
public:
  /// `weight` may be null.
  NormalGradients(const Normal &normal, ArrayRef<int64_t> axes, Expr weight,
                  Expr dout);

  Expr ofX() const;
  Expr ofWeight() const;
  Expr ofBias(Value bias) const;
  /// Of the variance of each slice, where the mean stays as it is.
  Expr ofVariance() const;

private:
  /// Whether `tensor` is known to be the same throughout each slice.
  bool isUniform(Value tensor) const;
  /// A weight that is the same throughout a slice is applied after the sums,
  /// which then serve its own gradient too.
  Expr weigh(Expr values) const {
    return weighsLast ? values : values * weight;
  }
  /// `values` times rstd in the unit of x, over `gain`.
  Expr finish(Expr values) const;

  Normal normal;
  ArrayRef<int64_t> axes;
  Expr weight, dout, count;
  bool weighsLast;
  /// A power of two that keeps both the sums and the last factor in range. It
  /// is 1 on the usual slice.
  Expr gain;
  /// The means of d and of d * normal, where d is the weighed cotangent times
  /// `gain`. The first is null if x is not centered.
  Expr level, stretch;
};
} // namespace

NormalGradients::NormalGradients(const Normal &normal, ArrayRef<int64_t> axes,
                                 Expr weight, Expr dout)
    : normal(normal), axes(axes), weight(weight), dout(dout),
      count(countAlong(dout, axes)),
      weighsLast(weight.isNull() || isUniform(weight)) {
  const FloatRange &range = FloatRange::of(dout);
  bool isCentered = !normal.shift.isNull();
  Expr products = sum(weigh(dout) * normal.offsets, axes, true);
  Expr total = isCentered ? sum(weigh(dout), axes, true) : Expr();
  // Smaller sums cannot carry a cotangent past the largest number either.
  Expr isRare = ~(shiftBy(abs(products), isCentered ? abs(total) : Expr()) <
                  range.negligible);
  Expr lift = select(normal.scale > range.largest / range.headroom,
                     dout.number(range.headroom), 1.0);
  gain = select(isRare, lift / range.headroom, lift);

  auto average = [&](Expr terms, Expr usual) {
    return straightThrough(sumAgainIf(isRare, terms, axes, usual * lift),
                           sum(terms, axes, true)) /
           count;
  };
  Expr terms = weigh(dout * gain);
  stretch = average(terms * normal.offsets, products);
  if (isCentered) {
    level = average(terms, total);
    stretch = stretch - normal.shift * level;
  }
  stretch = stretch * normal.rstd;
}

bool NormalGradients::isUniform(Value tensor) const {
  ArrayRef<int64_t> shape = getTensorType(tensor).getShape();
  return llvm::all_of(wrapAxes(axes, dout.getRank()), [&](int64_t axis) {
    int64_t dim = axis + std::ssize(shape) - dout.getRank();
    return dim < 0 || shape[dim] == 1;
  });
}

Expr NormalGradients::finish(Expr values) const {
  return values * scaleBy(normal.scale / gain * normal.rstd,
                          weighsLast ? weight : Expr());
}

Expr NormalGradients::ofX() const {
  Expr slope = stretch * normal.rstd, along = normal.offsets * slope;
  Expr terms = weigh(dout * gain);
  if (!level.isNull())
    terms = terms - (level - normal.shift * slope);
  return finish(terms - along);
}

/// The mean of an empty slice is NaN, but its sum is 0.
static Expr toSum(Expr average, Expr count) {
  return select(count > 0.0, average * count, 0.0);
}

Expr NormalGradients::ofWeight() const {
  return sumLike(
      weighsLast ? toSum(stretch / gain, count) : dout * normal.get(), weight);
}

Expr NormalGradients::ofBias(Value bias) const {
  bool isKnown = weighsLast && !level.isNull() && isUniform(bias);
  return sumLike(isKnown ? toSum(level / gain, count) : dout, bias);
}

Expr NormalGradients::ofVariance() const {
  return toSum(finish(stretch * -0.5) * normal.rstd * normal.scale, count);
}

//===----------------------------------------------------------------------===//
// standardize
//===----------------------------------------------------------------------===//

LogicalResult StandardizeOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  ShapeRule::Named x = {"x", op.getX()};
  RankedTensorType kept =
      rule.reduce(op.getX(), op.getAxes(), /*keepDims=*/true);
  if (!kept ||
      failed(rule.checkStretch({"epsilon", op.getEpsilon()},
                               {"the variance", kept}, -1)) ||
      failed(checkOptional(rule, "scale", op.getScale(), x)) ||
      failed(checkOptional(rule, "bias", op.getBias(), x)))
    return failure();
  return rule.yield({x.type, kept, kept, kept});
}

static Moments measure(StandardizeOp op, ExprBuilder &b) {
  Expr x = b(op.getX()), epsilon = b(op.getEpsilon());
  return op.getCentered() ? measureDeviations(x, op.getAxes(), epsilon)
                          : measureSquares(x, op.getAxes(), epsilon);
}

static Normal normalize(StandardizeOp op, const Moments &moments) {
  ExprBuilder &b = moments.scale.getBuilder();
  Expr square = moments.total / countAlong(b(op.getX()), op.getAxes()) +
                b(op.getEpsilon()) * moments.scale * moments.scale;
  // The ratio is 1, so that higher derivatives take no second root.
  Expr known = stopGradient(1.0 / moments.root);
  Expr ratio = straightThrough(broadcastLike(known.number(1), known),
                               square * known * known);
  return {op.getCentered() ? moments.offsets : moments.scaled, moments.shift,
          known * ratio.apply<RsqrtOp>(), moments.scale};
}

SmallVector<Value> StandardizeOp::decompose(ExprBuilder &b) {
  Moments moments = measure(*this, b);
  Normal normal = normalize(*this, moments);
  Expr x = b(getX());
  Expr out = shiftBy(scaleBy(normal.get(), b(getScale())), b(getBias()));
  return {
      shapedAs(out, x), getCentered() ? moments.mean : zerosLike(moments.total),
      moments.total / countAlong(x, getAxes()) * moments.unit * moments.unit,
      normal.rstd * normal.scale};
}

void StandardizeOp::pullBack(Pullback &p) {
  Expr x = p(getX()), count = countAlong(x, getAxes());
  Moments moments = measure(*this, x.getBuilder());
  Normal normal = normalize(*this, moments);
  if (p.has(getOut())) {
    NormalGradients gradients(normal, getAxes(), p(getScale()), p.of(getOut()));
    p.add(x, gradients.ofX());
    if (p.varies(getEpsilon()))
      p.add(getEpsilon(), sumLike(gradients.ofVariance(), getEpsilon()));
    if (p.varies(getScale()))
      p.add(getScale(), gradients.ofWeight());
    if (p.varies(getBias()))
      p.add(getBias(), gradients.ofBias(getBias()));
  }
  if (p.has(getMean()) && getCentered())
    p.add(x, broadcastLike(p.of(getMean()) / count, x));
  if (p.has(getVariance()))
    p.add(x,
          moments.scaled * (p.of(getVariance()) * 2.0 / count) * moments.unit);
  if (p.has(getRstd())) {
    Expr rstd = p(getRstd()), pull = -p.of(getRstd()) * rstd * rstd;
    p.add(x, normal.get() * (pull / count));
    p.add(getEpsilon(), sumLike(pull * rstd * 0.5, getEpsilon()));
  }
}

//===----------------------------------------------------------------------===//
// standardize_grad
//===----------------------------------------------------------------------===//

LogicalResult StandardizeGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType kept =
      rule.reduce(op.getX(), op.getAxes(), /*keepDims=*/true);
  ShapeRule::Named statistics = {"the statistics of x", kept};
  if (!kept ||
      failed(rule.checkStretch({"mean", op.getMean()}, statistics, -1)) ||
      failed(rule.checkStretch({"rstd", op.getRstd()}, statistics, -1)) ||
      failed(rule.checkStretch({"scale", op.getScale()}, {"x", op.getX()}, -1)))
    return failure();
  Type scale = op.getScale().getType();
  return rule.yield(
      {rule.unify({"x", op.getX()}, {"dout", op.getDout()}), scale, scale});
}

SmallVector<Value> StandardizeGradOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), rstd = b(getRstd());
  Expr rough = shapedAs(scaleDeviations(x, b(getMean()), rstd), x);
  Normal normal = {rough, mean(rough, getAxes(), true), x.number(1), rstd};
  NormalGradients gradients(normal, getAxes(), b(getScale()),
                            shapedAs(b(getDout()), x));
  return {shapedAs(gradients.ofX(), x), gradients.ofWeight(),
          gradients.ofBias(getScale())};
}
