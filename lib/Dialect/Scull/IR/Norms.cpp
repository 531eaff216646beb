//===- Norms.cpp - Norms, variances and normalisations --------------------===//
//
// Differentiating `root * unit` would multiply a cotangent by the unit and then
// divide by it, with an overflow between. So the ops whose result has a unit
// have rules of their own.
//
//===----------------------------------------------------------------------===//

#include "Moments.h"
#include "scull/Dialect/Scull/IR/Pullback.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

/// `kept`, which has the rank of the operand of `op`, shaped like its result.
template <typename Op>
static SmallVector<Value> asResult(Op op, Expr kept) {
  return {op.getKeepdims() ? kept : sum(kept, op.getAxes(), false)};
}

/// The cotangent of the result of `op`, at the rank of its operand.
template <typename Op>
static Expr getKeptCotangent(Op op, Pullback &p) {
  Expr d = p.of(op.getOut());
  return op.getKeepdims() ? d : d.apply<ExpandDimsOp>(op.getAxes());
}

/// `select` does not stop 0 * inf in a derivative, so this guards an operand.
static Expr oneIfZero(Expr x) { return select(equal(x, 0.0), 1.0, x); }

//===----------------------------------------------------------------------===//
// vector_norm
//===----------------------------------------------------------------------===//

LogicalResult VectorNormOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (std::isnan(op.getP()))
    return rule.fail("p must not be nan");
  return rule.yield(rule.reduce(op.getX(), op.getAxes(), op.getKeepdims(),
                                op.getP() >= 0 && !std::isinf(op.getP())));
}

/// The magnitude that has the most weight in a p-norm.
static Expr findDominant(Expr x, ArrayRef<int64_t> axes, double p) {
  if (p < 0)
    return abs(x).apply<ReduceMinOp>(axes, /*keepdims=*/true);
  return abs(x).apply<ReduceMaxOp>(axes, /*keepdims=*/true,
                                   /*allow_empty=*/!std::isinf(p));
}

namespace {
/// The terms of a norm whose p has no quicker way.
struct Powers {
  Powers(Expr x, ArrayRef<int64_t> axes, double p)
      : dominant(findDominant(x, axes, p)), unit(asUnit(dominant)),
        total(sum(powerOfRatio(x, unit, p, p, /*odd=*/false), axes, true)) {}

  Expr dominant, unit, total;
};
} // namespace

static Expr measureNorm(Expr x, ArrayRef<int64_t> axes, double p) {
  if (p == 0)
    return sum(select(equal(x, 0.0), x.number(0), 1.0), axes, true);
  if (p == 1)
    return sum(abs(x), axes, true);
  if (p == 2) {
    Moments moments = measureSquares(x, axes);
    return sqrt(moments.total) * moments.unit;
  }
  if (std::isinf(p))
    return findDominant(x, axes, p);
  auto [dominant, unit, total] = Powers(x, axes, p);
  // For a small p the root alone may be out of range.
  Expr norm = std::abs(p) >= 1
                  ? unit * pow(total, 1 / p)
                  : unit * pow(total, 0.5 / p) * pow(total, 0.5 / p);
  return select(equal(dominant, 0.0), 0.0, norm);
}

SmallVector<Value> VectorNormOp::decompose(ExprBuilder &b) {
  return asResult(*this, measureNorm(b(getX()), getAxes(), getP()));
}

/// The gradient of a norm whose p is not 0.
static Expr getSlope(Expr x, ArrayRef<int64_t> axes, double p) {
  if (p == 1)
    return sign(x);
  if (p == 2) {
    Moments moments = measureSquares(x, axes);
    return moments.scaled * (1.0 / sqrt(oneIfZero(moments.total)));
  }
  if (std::isinf(p)) {
    Expr ties =
        select(equal(abs(x), findDominant(x, axes, p)), x.number(1), 0.0);
    return sign(x) * ties / sum(ties, axes, true);
  }
  auto [dominant, unit, total] = Powers(x, axes, p);
  Expr slope = powerOfRatio(x, unit, p, p - 1, /*odd=*/true) *
               pow(oneIfZero(total), 1 / p - 1);
  return select(equal(dominant, 0.0), 0.0, slope);
}

void VectorNormOp::pullBack(Pullback &p) {
  if (getP() != 0)
    p.add(getX(),
          getSlope(p(getX()), getAxes(), getP()) * getKeptCotangent(*this, p));
}

//===----------------------------------------------------------------------===//
// variance and std
//===----------------------------------------------------------------------===//

template <typename Adaptor>
static LogicalResult applyVarianceRule(ShapeRule &rule, Adaptor op) {
  if (!std::isfinite(op.getCorrection()))
    return rule.fail("correction must be finite, but is ",
                     formatNumber(op.getCorrection()));
  return rule.yield(rule.reduce(op.getX(), op.getAxes(), op.getKeepdims()));
}

LogicalResult VarianceOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return applyVarianceRule(rule, op);
}

LogicalResult StdOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return applyVarianceRule(rule, op);
}

namespace {
struct Spread : Moments {
  template <typename Op>
  Spread(Op op, Expr x)
      : Moments(measureDeviations(x, op.getAxes())),
        freedom(countAlong(x, op.getAxes()) - op.getCorrection()) {
    freedom = select(freedom < 0.0, 0.0, freedom);
  }

  /// The degrees of freedom.
  Expr freedom;
};
} // namespace

SmallVector<Value> VarianceOp::decompose(ExprBuilder &b) {
  Spread spread(*this, b(getX()));
  return asResult(*this,
                  spread.total / spread.freedom * spread.unit * spread.unit);
}

void VarianceOp::pullBack(Pullback &p) {
  Spread spread(*this, p(getX()));
  Expr d = getKeptCotangent(*this, p);
  p.add(getX(), spread.scaled * (d * (2.0 / spread.freedom)) * spread.unit);
}

SmallVector<Value> StdOp::decompose(ExprBuilder &b) {
  Spread spread(*this, b(getX()));
  return asResult(*this, sqrt(spread.total / spread.freedom) * spread.unit);
}

void StdOp::pullBack(Pullback &p) {
  Spread spread(*this, p(getX()));
  Expr slope = select(equal(spread.total, 0.0) & (spread.freedom > 0.0), 0.0,
                      1.0 / sqrt(oneIfZero(spread.total) * spread.freedom));
  p.add(getX(), spread.scaled * slope * getKeptCotangent(*this, p));
}

//===----------------------------------------------------------------------===//
// standardize and its kin
//===----------------------------------------------------------------------===//

LogicalResult StandardizeOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType kept =
      rule.reduce(op.getX(), op.getAxes(), /*keepDims=*/true);
  if (!kept || failed(rule.checkStretch({"epsilon", op.getEpsilon()},
                                        {"the variance", kept}, -1)))
    return failure();
  for (Type type : {getTensorType(op.getX()), kept, kept, kept})
    (void)rule.yield(type);
  return success();
}

SmallVector<Value> StandardizeOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), epsilon = b(getEpsilon());
  auto [unit, scale, scaled, total, root, mean] =
      getCentered() ? measureDeviations(x, getAxes(), epsilon)
                    : measureSquares(x, getAxes(), epsilon);
  Expr variance = total / countAlong(x, getAxes());
  // The ratio is 1, so that the gradient takes no second root.
  Expr known = (1.0 / root).apply<StopGradientOp>();
  Expr ratio =
      straightThrough(broadcastLike(x.number(1), known),
                      (variance + epsilon * scale * scale) * known * known);
  Expr rstd = known * ratio.apply<RsqrtOp>();
  Expr formula =
      getCentered()
          ? x.apply<VarianceOp>(getAxesAttr(), b.getF64FloatAttr(0),
                                b.getBoolAttr(true))
          : square(x).apply<ReduceMeanOp>(getAxes(), /*keepdims=*/true);
  return {shapedAs(scaled * rstd, x), getCentered() ? mean : zerosLike(total),
          straightThrough(variance * unit * unit, formula), rstd * scale};
}

template <typename Adaptor>
static LogicalResult checkStatistics(ShapeRule &rule, Adaptor op) {
  ShapeRule::Named x = {"x", op.getX()};
  return success(succeeded(rule.checkStretch({"mean", op.getMean()}, x, -1)) &&
                 succeeded(rule.checkStretch({"rstd", op.getRstd()}, x, -1)));
}

LogicalResult StandardizeByOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(checkStatistics(rule, op)))
    return failure();
  return rule.yield(op.getX().getType());
}

SmallVector<Value> StandardizeByOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), mean = b(getMean());
  // Halving is exact but for subnormals, which such a mean absorbs.
  Expr half = select(abs(mean) > 0x1p100, x.number(0.5), 1.0);
  return {shapedAs((x * half - mean * half) * (b(getRstd()) / half), x)};
}

LogicalResult StandardizeGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(checkStatistics(rule, op)) ||
      !rule.reduce(op.getX(), op.getAxes(), /*keepDims=*/true))
    return failure();
  RankedTensorType type = rule.unify({"x", op.getX()}, {"dout", op.getDout()});
  (void)rule.yield(type);
  return rule.yield(type);
}

SmallVector<Value> StandardizeGradOp::decompose(ExprBuilder &b) {
  auto average = [&](Expr values) {
    return values.apply<ReduceMeanOp>(getAxes(), /*keepdims=*/true);
  };
  Expr dout = shapedAs(b(getDout()), getX());
  Expr rough = b(getX()).apply<StandardizeByOp>(getMean(), getRstd());
  Expr drift = average(rough), out = rough - drift;
  Expr stretch = average(dout * rough) - drift * average(dout);
  return {(dout - average(dout) - out * stretch) * b(getRstd()), out};
}

//===----------------------------------------------------------------------===//
// straight_through
//===----------------------------------------------------------------------===//

SmallVector<Value> StraightThroughOp::decompose(ExprBuilder &) {
  return {getX()};
}

void StraightThroughOp::pullBack(Pullback &p) {
  p.add(getFormula(), p.of(getOut()));
}
