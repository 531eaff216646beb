//===- NormOps.cpp - Norms and variances ----------------------------------===//
//
// Differentiating `root * unit` would multiply a cotangent by the unit and then
// divide by it, with an overflow between. So the ops whose result has a unit
// have rules of their own.
//
//===----------------------------------------------------------------------===//

#include "Moments.h"
#include "Rules.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

/// `kept`, which has the rank of the operand of `op`, shaped like its result.
template <typename Op>
static SmallVector<Value> asResult(Op op, Expr kept) {
  return {op.getKeepdims() ? kept : sum(kept, op.getAxes(), false)};
}

/// `select` does not stop 0 * inf in a derivative, so this guards an operand.
static Expr oneIfZero(Expr x) { return select(equal(x, 0.0), 1.0, x); }

//===----------------------------------------------------------------------===//
// l1_norm
//===----------------------------------------------------------------------===//

LogicalResult L1NormOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(getTensorType(op.getX()).clone(ArrayRef<int64_t>()));
}

SmallVector<Value> L1NormOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {sum(abs(x), getAllAxes(x), false)};
}

void L1NormOp::pullBack(Pullback &p) {
  p.add(getX(), p(getX()).apply<L1NormGradOp>(p.of(getOut())));
}

LogicalResult L1NormGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(rule.checkElementTypes({"x", op.getX()}, {"dout", op.getDout()})))
    return failure();
  ArrayRef<int64_t> shape = getTensorType(op.getDout()).getShape();
  for (int64_t size : shape)
    if (size != 1 && ShapedType::isStatic(size))
      return rule.fail("dout must have exactly one element, but has shape ",
                       formatShape(shape));
  return rule.yield(op.getX().getType());
}

SmallVector<Value> L1NormGradOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {reshapeLike(b(getDout()), x.number(0)) * sign(x)};
}

//===----------------------------------------------------------------------===//
// vector_norm
//===----------------------------------------------------------------------===//

LogicalResult VectorNormOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (std::isnan(op.getP()))
    return rule.fail("p must not be nan");
  return rule.yield(rule.reduce(op.getX(), op.getAxes(), op.getKeepdims(),
                                op.getP() >= 0 && !std::isinf(op.getP())));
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
    p.add(getX(), getSlope(p(getX()), getAxes(), getP()) *
                      withKeptDims(*this, p.of(getOut())));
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
  Expr d = withKeptDims(*this, p.of(getOut()));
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
  p.add(getX(), spread.scaled * slope * withKeptDims(*this, p.of(getOut())));
}

//===----------------------------------------------------------------------===//
// normalize and cosine_similarity
//===----------------------------------------------------------------------===//

LogicalResult NormalizeOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (op.getP() <= 0 || std::isnan(op.getP()))
    return rule.fail("p must be positive, but is ", formatNumber(op.getP()));
  RankedTensorType type = getTensorType(op.getX());
  if (failed(rule.checkAxes("axis", op.getAxis(), type.getRank())))
    return failure();
  return rule.yield(type);
}

SmallVector<Value> NormalizeOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), unit, scale, root;
  SmallVector<int64_t> axes = getAxis();
  if (getP() == 2) {
    Moments moments = measureSquares(x, axes);
    unit = moments.unit;
    scale = moments.scale;
    root = straightThrough(moments.root, sqrt(oneIfZero(moments.total)));
  } else {
    unit = asUnit(findDominant(x, axes, 1));
    root = (x / unit).apply<VectorNormOp>(axes, getP(), /*keepdims=*/true);
  }
  Expr isShort = root * unit < getEpsilon();
  Expr scaled = scale.isNull() ? x / select(isShort, 1.0, unit)
                               : x * select(isShort, 1.0, scale);
  Expr divisor = select(isShort, getEpsilon(), root);
  // The gradient then divides once for each slice, and not for each element.
  return {straightThrough(scaled / divisor, scaled * (1.0 / divisor))};
}

LogicalResult CosineSimilarityOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = rule.broadcast(op.getX(), op.getY(), -1);
  if (!type || failed(rule.checkAxis(op.getAxis(), type.getRank())))
    return failure();
  return rule.yield(dropDimension(type, op.getAxis()));
}

SmallVector<Value> CosineSimilarityOp::decompose(ExprBuilder &b) {
  Expr both = b(getX()) * b(getY());
  int64_t axis = getAxis();
  Expr left = broadcastLike(b(getX()), both),
       right = broadcastLike(b(getY()), both);
  if (getEpsForEach()) {
    auto normalize = [&](Expr side) {
      return side.apply<NormalizeOp>(/*p=*/2.0, SmallVector<int64_t>{axis},
                                     getEps());
    };
    Expr direction = normalize(left);
    return {sum(direction * normalize(right), axis, false)};
  }
  Moments x = measureSquares(left, axis), y = measureSquares(right, axis);
  Expr dot = sum(x.scaled * y.scaled, axis, true);
  Expr isShort = x.root * y.root * (x.unit * y.unit) < getEps();
  Expr cosine = dot / sqrt(select(isShort, 1.0, x.total * y.total));
  // The shorter one is divided first, so that the product stays in range. It
  // does not go through the units, whose product would underflow in a gradient.
  Expr isLeftShorter = x.root * x.unit < y.root * y.unit;
  Expr shorter = select(isShort, select(isLeftShorter, left, right), 0.0),
       longer = select(isShort, select(isLeftShorter, right, left), 0.0);
  Expr clipped = sum(shorter / getEps() * longer, axis, true);
  return {sum(select(isShort, clipped, cosine), axis, false)};
}
