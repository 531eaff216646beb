//===- ActivationOps.cpp - The reference for activations ------------------===//

#include "Evaluator.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

static Real clamp(Real x, double low, double high) {
  return minimum(maximum(x, x.like(low)), x.like(high));
}

static Truth isPositive(Real x) { return x.like(0) < x; }

static Real softplus(Real x, double beta, double threshold) {
  return select(x.like(threshold) < x * beta, x, softplus(x * beta) / beta);
}

/// The result of an op for one element, or none if the op is no activation.
static std::optional<Real> activate(Operation *op, Real x) {
  return TypeSwitch<Operation *, std::optional<Real>>(op)
      .Case([&](ReluOp) { return maximum(x, x.like(0)); })
      .Case([&](LeakyReluOp op) {
        return select(isPositive(x), x, x * op.getNegativeSlope());
      })
      .Case([&](HardtanhOp op) { return clamp(x, op.getTMin(), op.getTMax()); })
      .Case([&](HardsigmoidOp op) {
        return clamp(x * op.getSlope() + op.getOffset(), 0, 1);
      })
      .Case(
          [&](HardswishOp) { return inAnyOrder(x * (clamp(x + 3, 0, 6) / 6)); })
      .Case([&](EluOp op) {
        Real below = expm1(x * op.getInputScale()) * op.getAlpha();
        return select(isPositive(x), x, below) * op.getScale();
      })
      .Case([&](GeluOp op) {
        Real odd = op.getApproximate() ? tanh((x + x * x * x * 0.044715) *
                                              std::sqrt(2 / llvm::numbers::pi))
                                       : erf(x / llvm::numbers::sqrt2);
        return x * ((odd + 1) / 2);
      })
      .Case([&](SiluOp) { return x * sigmoid(x); })
      .Case([&](LogSigmoidOp) { return -softplus(-x); })
      .Case([&](SoftplusOp op) {
        return softplus(x, op.getBeta(), op.getThreshold());
      })
      .Case([&](MishOp op) { return x * tanh(softplus(x, 1, op.getLambda())); })
      .Case([&](SoftsignOp) { return x / (abs(x) + 1); })
      .Default(std::nullopt);
}

/// The slope of an activation where it gave `y`.
static std::optional<Real> findSlope(Operation *op, Real y) {
  return TypeSwitch<Operation *, std::optional<Real>>(op)
      .Case([&](SigmoidGradOp) { return y * (1 - y); })
      .Case([&](TanhGradOp) { return 1 - y * y; })
      .Case([&](EluGradOp op) {
        Real below = (y + op.getAlpha() * op.getScale()) * op.getInputScale();
        return select(isPositive(y), y.like(op.getScale()), below);
      })
      .Default(std::nullopt);
}

Results evaluateActivation(const Evaluator &e) {
  auto operand = [&](unsigned number, Index at) {
    return e.getReal(e.op->getOperand(number), at);
  };
  if (auto relu = dyn_cast<ReluOp>(e.op);
      relu && !isFloat(e.getResultSpec().element))
    return {e.generate([&](Index at) {
      const Array &x = e[relu.getX()];
      return pickInteger(/*larger=*/true, e.get(relu.getX(), at),
                         makeInteger(0, x.spec.element), x.spec.element);
    })};
  // Any number tells whether the op has a case, also if it has no elements.
  Real any = Real::stated(0, Precision::of(ElementType::F32));
  if (activate(e.op, any))
    return {e.generateReals(
        [&](Index at) { return *activate(e.op, operand(0, at)); })};
  if (findSlope(e.op, any))
    return {e.generateReals([&](Index at) {
      return inAnyOrder(*findSlope(e.op, operand(0, at)) * operand(1, at));
    })};
  return {};
}

} // namespace mlir::scull::reference
