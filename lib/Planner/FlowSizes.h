//===- FlowSizes.h - All sizes, before any branch or loop -------*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_FLOWSIZES_H
#define SCULL_LIB_PLANNER_FLOWSIZES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::scull::plan {

/// Whether `op` computes a scalar from scalars, or from the size of a tensor.
bool isScalarOp(Operation *op);
/// Whether `op` is a tensor whose elements the compiled code holds.
bool isStoredConstant(Operation *op);

/// Moves those ops to the start of `function`, where they then read the sizes
/// of no tensors but its arguments.
LogicalResult gatherSizes(func::FuncOp function);

/// Checks the rules on sizes of the flow ops in `body`.
void requireFlowSizes(Block &body);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_FLOWSIZES_H
