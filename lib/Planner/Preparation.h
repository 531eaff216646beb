//===- Preparation.h - Work on weights alone, done once ---------*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_PREPARATION_H
#define SCULL_LIB_PLANNER_PREPARATION_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::scull::plan {

/// Plans `function` in two parts, with `planBlock`: the work that depends on
/// fixed values alone, whose sweeps run once, and all the rest. While the rest
/// is planned, it sees the results of the first part as fixed arguments.
void planWithPreparation(func::FuncOp function,
                         function_ref<void(Block &)> planBlock);

/// Replaces `old` by `value`, which may be a reshape. A view of a reshape is
/// the same view of its source.
void replaceTensor(Value old, Value value);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_PREPARATION_H
