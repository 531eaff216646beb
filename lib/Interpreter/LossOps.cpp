//===- LossOps.cpp - The reference for losses -----------------------------===//

#include "Slices.h"
#include "Statistics.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

static Real getOne(const Evaluator &e) {
  return Real::stated(1, Precision::of(e.getResultSpec().element));
}

/// The mean divides by `count`, or else by the number of losses.
static Array reduce(const Evaluator &e, ArrayRef<Real> losses,
                    StringRef reduction, std::optional<Real> count = {}) {
  if (reduction == "none")
    return e.collect(losses);
  Real total = sum(losses, getOne(e));
  if (reduction == "mean")
    total =
        total / count.value_or(total.like(static_cast<double>(losses.size())));
  return e.collect(total);
}

template <typename Op>
static LogicalResult checkLabelsOf(const Evaluator &e, Op op) {
  ArrayRef<int64_t> shape = e[op.getX()].spec.shape;
  int64_t classes = shape[wrapAxis(op.getAxis(), std::ssize(shape))];
  const Array &labels = e[op.getLabel()];
  std::optional<int64_t> largest;
  for (int64_t index : llvm::seq(labels.spec.getNumElements())) {
    int64_t label = labels[index].integer;
    if (label != op.getIgnoreIndex() && (label < 0 || label >= classes))
      largest = std::max(largest.value_or(label), label);
  }
  if (!largest)
    return success();
  return emitError(op.getLoc())
         << op->getName().stripDialect() << ": label " << *largest
         << " is out of bounds for " << classes << " classes";
}

LogicalResult checkLabels(const Evaluator &e) {
  return TypeSwitch<Operation *, LogicalResult>(e.op)
      .Case<CrossEntropyOp, NllLossOp, NllLossGradOp>(
          [&](auto op) { return checkLabelsOf(e, op); })
      .Default(success());
}

namespace {
struct Label {
  /// None if the label is ignored.
  std::optional<int64_t> index;
  Real weight;
};
} // namespace

template <typename Op>
static Label getLabel(const Evaluator &e, Op op, const Slice &slice) {
  Element label = e[op.getLabel()][slice.number];
  if (label.integer == op.getIgnoreIndex())
    return {std::nullopt, {0, label.bound, slice.one.precision}};
  Real weight =
      op.getWeight() ? slice.read(e[op.getWeight()][label.integer]) : slice.one;
  weight.bound += label.bound;
  return {label.integer, weight};
}

template <typename Op>
static Results labelLoss(const Evaluator &e, Op op) {
  constexpr bool kHasLogarithms = std::is_same_v<Op, NllLossOp>;
  const Array &x = e[op.getX()];
  Reals losses, weights;
  Slices(e, x.spec.shape, op.getAxis()).forEach([&](const Slice &slice) {
    auto [index, weight] = getLabel(e, op, slice);
    Reals logs = kHasLogarithms ? slice.gather(x)
                                : logSoftmax(slice.gather(x), slice.one);
    losses.push_back(index ? -logs[*index] * weight : weight);
    weights.push_back(weight);
  });
  Real total = sum(weights, getOne(e));
  Results results = {reduce(e, losses, op.getReduction(), total)};
  if (kHasLogarithms)
    results.push_back(e.collect(total, 1));
  return results;
}

static Array nllLossGrad(const Evaluator &e, NllLossGradOp op) {
  Slices slices(e, e.getResultSpec().shape, op.getAxis());
  return slices.mapTo(0, [&](const Slice &slice) {
    Label label = getLabel(e, op, slice);
    Reals dx(slice.positions.size(),
             {0, e[op.getLabel()][slice.number].bound, slice.one.precision});
    Real dout = slice.read(
        e[op.getDout()][op.getReduction() == "none" ? slice.number : 0]);
    if (op.getReduction() == "mean")
      dout = dout / slice.read(e[op.getTotalWeight()][0]);
    if (label.index)
      dx[*label.index] = inAnyOrder(-dout * label.weight);
    return dx;
  });
}

static Array softCrossEntropy(const Evaluator &e, SoftCrossEntropyOp op) {
  const Array &x = e[op.getX()];
  Reals losses;
  Slices(e, x.spec.shape, op.getAxis()).forEach([&](const Slice &slice) {
    Reals logs = logSoftmax(slice.gather(x), slice.one);
    losses.push_back(
        -sum(multiply(slice.gather(e[op.getLabel()]), logs), slice.one));
  });
  return reduce(e, losses, op.getReduction());
}

static Array sigmoidCrossEntropy(const Evaluator &e, SigmoidCrossEntropyOp op) {
  Real one = getOne(e), zero = one.like(0);
  Reals losses, counted;
  forEachIndex(e[op.getX()].spec.shape, [&](Index index) {
    auto get = [&](Value operand) {
      return operand ? e.getReal(operand, index) : one;
    };
    Real x = get(op.getX()), label = get(op.getLabel());
    // x is softplus(x) - softplus(-x), which gives each class a term of its
    // own.
    Real positive = op.getPosWeight() && !op.getPositivesOnly()
                        ? get(op.getPosWeight()) - (1 - label)
                        : get(op.getPosWeight()) * label;
    Real loss = positive * softplus(-x) + (1 - label) * softplus(x);
    Truth isIgnored = {false};
    if (std::optional<int64_t> ignored = op.getIgnoreIndex())
      isIgnored = equal(label, one.like(static_cast<double>(*ignored)));
    losses.push_back(select(isIgnored, zero, loss * get(op.getWeight())));
    counted.push_back(select(isIgnored, zero, one));
  });
  Real count = op.getNormalize() ? maximum(sum(counted, one), one) : one;
  for (Real &loss : losses)
    loss = loss / count;
  return reduce(e, losses, op.getReduction());
}

/// A loss that depends on y - x alone.
template <typename Op>
static Results residualLoss(const Evaluator &e, Op op,
                            function_ref<Real(Real)> loss) {
  Reals losses;
  forEachIndex(e.getCommonShape(op.getX(), op.getY()), [&](Index index) {
    losses.push_back(
        loss(e.getReal(op.getY(), index) - e.getReal(op.getX(), index)));
  });
  return {reduce(e, losses, op.getReduction())};
}

static Real huber(Real r, double threshold) {
  Real delta = r.like(threshold);
  return select(abs(r) <= delta, r * 0.5 * r, delta * (abs(r) - delta * 0.5));
}

static Real smoothL1(Real r, double threshold) {
  Real delta = r.like(threshold);
  if (threshold == 0)
    return abs(r);
  return inAnyOrder(
      select(abs(r) <= delta, r * 0.5 * r / delta, abs(r) - delta * 0.5));
}

static Results huberLoss(const Evaluator &e, HuberLossOp op) {
  auto getResidual = [&](Index index) {
    return e.getReal(op.getY(), index) - e.getReal(op.getX(), index);
  };
  return {e.generateReals(
              [&](Index at) { return huber(getResidual(at), op.getDelta()); }),
          e.generateReals(getResidual, 1)};
}

static Results huberLossGrad(const Evaluator &e, HuberLossGradOp op) {
  auto getDy = [&](Index index) {
    Real r = e.getReal(op.getResidual(), index), delta = r.like(op.getDelta());
    return e.getReal(op.getDout(), index) * minimum(maximum(r, -delta), delta);
  };
  return {e.generateReals([&](Index at) { return -getDy(at); }),
          e.generateReals(getDy, 1)};
}

Results evaluateLoss(const Evaluator &e) {
  return TypeSwitch<Operation *, Results>(e.op)
      .Case<CrossEntropyOp, NllLossOp>(
          [&](auto op) { return labelLoss(e, op); })
      .Case([&](NllLossGradOp op) { return Results{nllLossGrad(e, op)}; })
      .Case([&](SoftCrossEntropyOp op) {
        return Results{softCrossEntropy(e, op)};
      })
      .Case([&](SigmoidCrossEntropyOp op) {
        return Results{sigmoidCrossEntropy(e, op)};
      })
      .Case([&](MseLossOp op) {
        return residualLoss(e, op, [](Real r) { return r * r; });
      })
      .Case([&](SmoothL1LossOp op) {
        return residualLoss(e, op, [&](Real r) {
          return (op.getIsHuber() ? huber : smoothL1)(r, op.getDelta());
        });
      })
      .Case([&](HuberLossOp op) { return huberLoss(e, op); })
      .Case([&](HuberLossGradOp op) { return huberLossGrad(e, op); })
      .Default(Results());
}

} // namespace mlir::scull::reference
