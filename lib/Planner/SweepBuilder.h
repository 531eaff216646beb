//===- SweepBuilder.h - Write a kernel as a plan.sweep ----------*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_SWEEPBUILDER_H
#define SCULL_LIB_PLANNER_SWEEPBUILDER_H

#include "Domain.h"

namespace mlir::scull::plan {

/// Builds the sweep of `domain`. `results` maps each anchor that is needed
/// outside its own sweep to the sweep result that holds its elements in order.
/// Where it has an anchor already, from a sweep with the opposite `condition`,
/// this sweep writes to the same place.
SweepOp buildSweep(ImplicitLocOpBuilder &builder, const Graph &graph,
                   Domain domain, IRMapping &results, Value condition);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_SWEEPBUILDER_H
