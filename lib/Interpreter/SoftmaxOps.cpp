//===- SoftmaxOps.cpp - The reference for sums of exponentials ------------===//

#include "Slices.h"
#include "Statistics.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

static Reals evaluate(SoftmaxOp op, ArrayRef<Reals> operands, Real one) {
  Exponents x(operands[0], one);
  if (std::isinf(x.largest.value)) {
    bool isMasked = op.getAllowMasked() && x.largest.value < 0;
    return Reals(x.shifted.size(),
                 {isMasked ? 0 : NAN, x.largest.bound, one.precision});
  }
  return llvm::map_to_vector(x.shifted,
                             [&](Real value) { return exp(value) / x.total; });
}

static Reals evaluate(LogSoftmaxOp, ArrayRef<Reals> operands, Real one) {
  return logSoftmax(operands[0], one);
}

static Reals evaluate(LogSumExpOp, ArrayRef<Reals> operands, Real one) {
  Exponents x(operands[0], one);
  return {log(x.total) + x.shift};
}

static Reals evaluate(SoftmaxGradOp, ArrayRef<Reals> operands, Real one) {
  Real along = sum(multiply(operands[0], operands[1]), one);
  Reals dx;
  for (auto [out, dout] : llvm::zip_equal(operands[0], operands[1]))
    dx.push_back(out * (dout - along));
  return dx;
}

static Reals evaluate(LogSoftmaxGradOp, ArrayRef<Reals> operands, Real one) {
  Real total = sum(operands[1], one);
  Reals dx;
  for (auto [out, dout] : llvm::zip_equal(operands[0], operands[1]))
    dx.push_back(dout - exp(out) * total);
  return dx;
}

Results evaluateSoftmax(const Evaluator &e) {
  return TypeSwitch<Operation *, Results>(e.op)
      .Case<SoftmaxOp, LogSoftmaxOp, LogSumExpOp, SoftmaxGradOp,
            LogSoftmaxGradOp>([&](auto op) -> Results {
        Slices slices(e, e[op->getOperand(0)].spec.shape, op.getAxis());
        return {slices.mapTo(0, [&](const Slice &slice) {
          SmallVector<Reals> operands;
          for (Value operand : op->getOperands())
            operands.push_back(slice.gather(e[operand]));
          return evaluate(op, operands, slice.one);
        })};
      })
      .Default(Results());
}

} // namespace mlir::scull::reference
