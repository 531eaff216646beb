//===- LossOps.cpp - Losses and their gradients ---------------------------===//

#include "Rules.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

template <typename Adaptor>
static RankedTensorType getReducedType(ShapeRule &rule, Adaptor op,
                                       RankedTensorType losses) {
  StringRef reduction = op.getReduction();
  if (!losses || reduction == "none")
    return losses;
  if (reduction == "mean" || reduction == "sum")
    return losses.clone(ArrayRef<int64_t>());
  (void)rule.fail("reduction must be 'mean', 'sum' or 'none', but is '",
                  reduction, "'");
  return {};
}

static Expr reduce(Expr losses, StringRef reduction) {
  if (reduction == "none")
    return losses;
  return reduction == "sum" ? sum(losses, getAllAxes(losses), false)
                            : mean(losses, getAllAxes(losses), false);
}

//===----------------------------------------------------------------------===//
// Losses of a class for each sample
//===----------------------------------------------------------------------===//

/// The type of the reduced loss.
template <typename Adaptor>
static RankedTensorType checkLabels(ShapeRule &rule, Adaptor op) {
  RankedTensorType x = getTensorType(op.getX());
  if (failed(rule.checkAxis(op.getAxis(), x.getRank())))
    return {};
  int64_t classes = x.getDimSize(wrapAxis(op.getAxis(), x.getRank()));
  if (op.getWeight() && !rule.unify({"weight", op.getWeight()},
                                    {"the classes", x.clone({classes})}))
    return {};
  RankedTensorType label =
      getTensorType(op.getLabel()).clone(x.getElementType());
  return getReducedType(
      rule, op,
      rule.unify({"label", label},
                 {"x less its classes", dropDimension(x, op.getAxis())}));
}

namespace {
/// Checked labels. Values for each label keep the rank of x.
class Labels {
public:
  template <typename Op>
  Labels(Op op, ExprBuilder &b)
      : x(b(op.getX())), axis(wrapAxis(op.getAxis(), x.getRank())) {
    choose(b(op.getLabel()), op.getIgnoreIndex(), op->getName().stripDialect());
    if (op.getWeight())
      classWeights = alongAxis(b(op.getWeight()), x, axis);
  }

  /// The element of `scores` at each label, or 0 if that is ignored. Comparing,
  /// unlike gathering, fuses with a softmax.
  Expr pick(Expr scores) const {
    return sum(select(chosen, scores, 0.0), axis, true);
  }
  /// The adjoint of `pick`.
  Expr spread(Expr values) const {
    return broadcastLike(select(chosen, values, 0.0), x);
  }
  Expr weigh(Expr losses) const {
    if (!classWeights.isNull())
      losses = losses * pick(classWeights);
    // Even if all are counted, this makes every derivative check the labels.
    return select(isCounted, losses, 0.0);
  }
  Expr getTotalWeight() const;
  /// Weighs `losses`, and reduces them.
  Expr finish(Expr losses, StringRef reduction) const;

private:
  void choose(Expr label, std::optional<int64_t> ignored, StringRef opName);

  Expr x;
  int64_t axis;
  /// Set at each label's class.
  Expr chosen;
  /// Set at each label that is not ignored.
  Expr isCounted;
  /// These may be null.
  Expr skipped, classWeights;
};
} // namespace

void Labels::choose(Expr label, std::optional<int64_t> ignored,
                    StringRef opName) {
  ExprBuilder &b = x.getBuilder();
  Type type = label.getType().getElementType();
  SmallVector<Size> sizes = b.getSizes(x);
  Size classes = sizes[axis];
  sizes.erase(sizes.begin() + axis);
  label =
      shapedAs(label, b.makeSized<BroadcastToOp>(sizes, type, label.number(0)));

  // The comparison runs for every element, and 32 bits fill a vector as floats
  // do.
  Type narrow = classes.getStaticOr(INT64_MAX) <= INT32_MAX ? b.getI32Type()
                                                            : b.getI64Type();
  Expr wide = castTo(label, type.isInteger(64) ? type : narrow);
  Expr holds =
      (wide >= 0.0) &
      (wide < b.make<FromIndexOp>(wide.getType().clone(ArrayRef<int64_t>()),
                                  classes.toValue(b)));
  if (ignored && llvm::isIntN(type.getIntOrFloatBitWidth(), *ignored)) {
    skipped = b.constant(b.getIntegerAttr(type, *ignored));
    holds = holds | equal(label, skipped);
  }
  label = label.apply<CheckOp>(
      holds, ValueRange(classes.toValue(b)),
      (opName + ": label {} is out of bounds for {} classes").str());
  // The message names the op already.
  if (auto named = dyn_cast<NameLoc>(b.getLoc()))
    Value(label).getDefiningOp()->setLoc(named.getChildLoc());
  label = label.apply<ExpandDimsOp>(ArrayRef(axis));
  if (!skipped.isNull())
    label = select(equal(label, skipped), label.number(-1), label);
  isCounted = label >= 0.0;

  SmallVector<Size> column(x.getRank() - axis, 1);
  column.front() = classes;
  auto [shape, dynamic] = decomposeMixedValues(toFoldResults(b, column));
  chosen = equal(castTo(label, narrow),
                 b.make<IotaOp>(RankedTensorType::get(shape, narrow), dynamic,
                                int64_t(0)));
}

Expr Labels::getTotalWeight() const {
  if (!skipped.isNull() || !classWeights.isNull())
    return reduce(weigh(x.number(1)), "sum");
  return countAlong(x, getOtherAxes(x, axis));
}

Expr Labels::finish(Expr losses, StringRef reduction) const {
  losses = sum(weigh(losses), axis, false);
  if (reduction == "mean")
    return reduce(losses, "sum") / getTotalWeight();
  return reduce(losses, reduction);
}

LogicalResult CrossEntropyOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(checkLabels(rule, op));
}

// Unlike nll_loss of log_softmax, this sums and picks in one pass, and its
// gradient has no sum.
SmallVector<Value> CrossEntropyOp::decompose(ExprBuilder &b) {
  Labels labels(*this, b);
  Expr shifted = b(getX()) - findPeak(b(getX()), getAxis());
  Expr losses = log(sum(exp(shifted), getAxis(), true)) - labels.pick(shifted);
  return {labels.finish(losses, getReduction())};
}

LogicalResult NllLossOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield({checkLabels(rule, op),
                     getTensorType(op.getX()).clone(ArrayRef<int64_t>())});
}

SmallVector<Value> NllLossOp::decompose(ExprBuilder &b) {
  Labels labels(*this, b);
  return {labels.finish(-labels.pick(b(getX())), getReduction()),
          labels.getTotalWeight()};
}

LogicalResult NllLossGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType loss = checkLabels(rule, op);
  if (!loss || !rule.unify({"dout", op.getDout()}, {"the loss", loss}) ||
      !rule.unify({"total_weight", op.getTotalWeight()},
                  {"a number", loss.clone(ArrayRef<int64_t>())}))
    return failure();
  return rule.yield(op.getX().getType());
}

SmallVector<Value> NllLossGradOp::decompose(ExprBuilder &b) {
  Labels labels(*this, b);
  Expr dout = b(getDout());
  int64_t axis = getAxis();
  if (getReduction() == "none")
    dout = shapedAs(dout, sum(b(getX()), axis, false))
               .apply<ExpandDimsOp>(ArrayRef(axis));
  else if (getReduction() == "mean")
    dout = dout / b(getTotalWeight());
  return {labels.spread(labels.weigh(-dout))};
}

//===----------------------------------------------------------------------===//
// Losses of probabilities
//===----------------------------------------------------------------------===//

LogicalResult SoftCrossEntropyOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type =
      rule.unify({"x", op.getX()}, {"label", op.getLabel()});
  if (!type || failed(rule.checkAxis(op.getAxis(), type.getRank())))
    return failure();
  return rule.yield(
      getReducedType(rule, op, dropDimension(type, op.getAxis())));
}

SmallVector<Value> SoftCrossEntropyOp::decompose(ExprBuilder &b) {
  Expr logs = b(getX()).apply<LogSoftmaxOp>(Attribute(getAxisAttr()));
  Expr terms = shapedAs(b(getLabel()), logs) * logs;
  return {reduce(-sum(terms, getAxis(), false), getReduction())};
}

LogicalResult SigmoidCrossEntropyOp::applyShapeRule(ShapeRule &rule,
                                                    Adaptor op) {
  RankedTensorType type =
      rule.unify({"x", op.getX()}, {"label", op.getLabel()});
  if (!type ||
      failed(
          checkOptional(rule, "pos_weight", op.getPosWeight(), {"x", type})) ||
      failed(checkOptional(rule, "weight", op.getWeight(), {"x", type})))
    return failure();
  return rule.yield(getReducedType(rule, op, type));
}

SmallVector<Value> SigmoidCrossEntropyOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), label = shapedAs(b(getLabel()), x);
  // Each class has a term of its own, so that nothing cancels.
  Expr positive = label;
  if (Expr weight = b(getPosWeight()); !weight.isNull())
    positive = getPositivesOnly() ? label * weight : weight - (1.0 - label);
  Expr losses = scaleBy((label - 1.0) * (-x).apply<LogSigmoidOp>() -
                            positive * x.apply<LogSigmoidOp>(),
                        b(getWeight()));
  Expr count = countAlong(x, getAllAxes(x));
  if (std::optional<int64_t> ignored = getIgnoreIndex()) {
    Expr isIgnored = equal(label, double(*ignored));
    losses = select(isIgnored, 0.0, losses);
    count = reduce(select(isIgnored, x.number(0), 1.0), "sum");
  }
  if (getNormalize())
    losses = losses / select(count < 1.0, 1.0, count);
  return {reduce(shapedAs(losses, x), getReduction())};
}

//===----------------------------------------------------------------------===//
// Losses of a difference
//===----------------------------------------------------------------------===//

LogicalResult MseLossOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(
      getReducedType(rule, op, rule.broadcast(op.getX(), op.getY(), -1)));
}

SmallVector<Value> MseLossOp::decompose(ExprBuilder &b) {
  return {reduce(square(b(getX()) - b(getY())), getReduction())};
}

static LogicalResult checkDelta(ShapeRule &rule, double delta) {
  if (delta >= 0)
    return success();
  return rule.fail("delta must be 0 or more, but is ", formatNumber(delta));
}

/// The Huber loss of `residual`, over `divisor`.
static Expr huber(Expr residual, double delta, double divisor = 1) {
  if (std::isinf(delta))
    return residual * (0.5 / divisor) * residual;
  // Both pieces agree at delta. The linear one takes it, so that the second
  // derivative there is 0.
  Expr magnitude = abs(residual), quadratic = magnitude < delta;
  Expr inner = select(quadratic, residual, 0.0);
  return select(quadratic, inner * (0.5 / divisor) * inner,
                (magnitude - delta / 2) * (delta / divisor));
}

LogicalResult SmoothL1LossOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(checkDelta(rule, op.getDelta())))
    return failure();
  return rule.yield(
      getReducedType(rule, op, rule.broadcast(op.getX(), op.getY(), -1)));
}

SmallVector<Value> SmoothL1LossOp::decompose(ExprBuilder &b) {
  Expr residual = b(getY()) - b(getX());
  double delta = getDelta(), divisor = getIsHuber() ? 1 : delta;
  return {reduce(divisor == 0 ? abs(residual) : huber(residual, delta, divisor),
                 getReduction())};
}

static LogicalResult applyHuberRule(ShapeRule &rule, ShapeRule::Named a,
                                    ShapeRule::Named b, double delta) {
  if (failed(checkDelta(rule, delta)))
    return failure();
  RankedTensorType type = rule.unify(a, b);
  return rule.yield({type, type});
}

LogicalResult HuberLossOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return applyHuberRule(rule, {"x", op.getX()}, {"y", op.getY()},
                        op.getDelta());
}

SmallVector<Value> HuberLossOp::decompose(ExprBuilder &b) {
  Expr residual = shapedAs(b(getY()), getX()) - b(getX());
  return {huber(residual, getDelta()), residual};
}

void HuberLossOp::pullBack(Pullback &p) {
  if (p.has(getOut())) {
    Expr d = p.of(getOut());
    auto grad = HuberLossGradOp::create(d.getBuilder(), getResidual(), d,
                                        getDeltaAttr());
    p.add(getX(), p(grad.getDx()));
    p.add(getY(), p(grad.getDy()));
  }
  if (p.has(getResidual())) {
    Expr d = p.of(getResidual());
    p.add(getX(), -d);
    p.add(getY(), d);
  }
}

LogicalResult HuberLossGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return applyHuberRule(rule, {"residual", op.getResidual()},
                        {"dout", op.getDout()}, op.getDelta());
}

SmallVector<Value> HuberLossGradOp::decompose(ExprBuilder &b) {
  double delta = getDelta();
  Expr residual = b(getResidual());
  // Selects rather than minimum and maximum, whose slope at a tie is 1/2.
  Expr clamped = select(residual >= delta, delta,
                        select(residual <= -delta, -delta, residual));
  Expr dy = shapedAs(b(getDout()), residual) * clamped;
  return {-dy, dy};
}
