//===- Weights.h - Values that are the same on every call -------*- C++ -*-===//

#ifndef SCULL_DIALECT_PLAN_IR_WEIGHTS_H
#define SCULL_DIALECT_PLAN_IR_WEIGHTS_H

#include "scull/Dialect/Plan/IR/Plan.h"

namespace mlir::scull::plan {

/// Marks a sweep on tensors that only the first call runs. On buffers, such a
/// sweep has `rt.first` for its condition instead.
constexpr StringLiteral kOnceAttr = "plan.once";

/// Whether a tensor or buffer has the same elements on every call: a fixed
/// argument of static shape, a constant, what the first call has left, or a
/// view of one of those. Nothing but the first call may write to it.
bool isFixed(Value shaped);

bool runsOnce(SweepOp sweep);

/// Makes a temporary of each kept buffer that only the first call uses.
void releaseUnneededKept(Block &entry);

} // namespace mlir::scull::plan

#endif // SCULL_DIALECT_PLAN_IR_WEIGHTS_H
