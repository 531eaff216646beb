//===- Lines.h - Scatters, scans and sorts ----------------------*- C++ -*-===//
//
// An element of their results depends on a whole line along one axis, in order.
// So they are no phases of a sweep, but kernels of their own: the line ops.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_DIALECT_PLAN_IR_LINES_H
#define SCULL_DIALECT_PLAN_IR_LINES_H

#include "scull/Dialect/Plan/IR/Plan.h"

namespace mlir::scull::plan {

inline bool isLineOp(Operation *op) {
  return isa_and_nonnull<ScatterOp, ScanOp, SortOp>(op);
}

/// The shape that a line op takes its first input to have. It has
/// `outer * inner` lines.
struct Lines {
  static Lines of(ImplicitLocOpBuilder &builder, Operation *op);

  Size outer, length, inner;
};

/// The tensors or buffers that a line op reads.
MutableArrayRef<OpOperand> getLineInputs(Operation *op);

/// If a scatter gives `result`, and can write into the memory of an earlier
/// kernel's result because nothing needs that later, then that result.
Value getUpdatedInPlace(Value result);

/// Whether only scatters lead from a value that a loop carries to the next, and
/// nothing needs it after the first of them. It then needs only one place.
bool isCarriedInPlace(BlockArgument carried);

} // namespace mlir::scull::plan

#endif // SCULL_DIALECT_PLAN_IR_LINES_H
