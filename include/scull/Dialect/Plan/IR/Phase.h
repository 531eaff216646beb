//===- Phase.h - Reading the linalg ops of a plan ---------------*- C++ -*-===//

#ifndef SCULL_DIALECT_PLAN_IR_PHASE_H
#define SCULL_DIALECT_PLAN_IR_PHASE_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "scull/Dialect/Plan/IR/Plan.h"

namespace mlir::scull::plan {

/// On a phase: the dimension of the sweep that each of its loops runs along.
constexpr StringLiteral kPhaseDimsAttr = "plan.dims";

/// The value of that attribute, or nothing.
ArrayRef<int64_t> getPhaseDims(linalg::GenericOp phase);

/// A tensor or buffer, and its indices in terms of an op's loops.
struct Indexed {
  Value value;
  AffineMap map;
};

/// Whether `op` becomes a polynomial, as `exp` does.
bool isMathFunction(Operation &op);

/// Whether every index of `op` is a loop that the operand has once, or 0.
bool hasPlainIndexing(linalg::GenericOp op);

/// The combiner that `op` is, if a reduction may have it.
std::optional<Combiner> getCombiner(Operation *op);

/// What a linalg.generic does to one of its outputs.
struct Update {
  /// The value that is stored, or that is combined with the old one.
  Value element;
  Combiner combiner;
};
/// Fails if the output's old value is used in any other way.
FailureOr<Update> matchUpdate(linalg::GenericOp op, unsigned output);

/// Whether `op`, of a phase's body, uses the old value of an output.
bool isAccumulation(Operation &op);

/// The extent of each loop, static wherever an operand says so.
SmallVector<Size> getLoopSizes(ImplicitLocOpBuilder &builder,
                               linalg::GenericOp op);

} // namespace mlir::scull::plan

#endif // SCULL_DIALECT_PLAN_IR_PHASE_H
