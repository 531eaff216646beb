//===- CostModel.h - What work costs ----------------------------*- C++ -*-===//

#ifndef SCULL_PLANNER_COSTMODEL_H
#define SCULL_PLANNER_COSTMODEL_H

#include "mlir/IR/Operation.h"

namespace mlir::scull::plan {

/// Roughly how many simple instructions an op of a phase's body takes.
int estimateInstructions(Operation &op);

} // namespace mlir::scull::plan

#endif // SCULL_PLANNER_COSTMODEL_H
