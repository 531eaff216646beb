//===- Stage.h - The passes of the plan stage -------------------*- C++ -*-===//

#ifndef SCULL_PLANNER_STAGE_H
#define SCULL_PLANNER_STAGE_H

#include "mlir/Pass/PassManager.h"
#include "scull/Planner/Budget.h"

namespace mlir::scull::plan {

/// Adds the passes that plan a function with no control flow.
void addPlanningPasses(OpPassManager &functions, const Budget &budget);

/// `scull-plan-flow`, which runs those passes between branches and loops.
std::unique_ptr<Pass> createPlanFlowPass(const Budget &budget);

} // namespace mlir::scull::plan

#endif // SCULL_PLANNER_STAGE_H
