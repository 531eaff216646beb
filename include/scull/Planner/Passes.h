//===- Passes.h - From linalg on tensors to sweeps --------------*- C++ -*-===//

#ifndef SCULL_PLANNER_PASSES_H
#define SCULL_PLANNER_PASSES_H

#include "mlir/Pass/Pass.h"
#include "scull/Planner/Budget.h"

namespace mlir::scull {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "scull/Planner/Passes.h.inc"

namespace plan {
/// `scull-plan-kernels`, with a target's budget as its options.
std::unique_ptr<Pass> createPlanKernelsPass(const Budget &budget);
} // namespace plan

} // namespace mlir::scull

#endif // SCULL_PLANNER_PASSES_H
