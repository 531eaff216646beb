//===- Halos.h - Several steps of a stencil in one sweep --------*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_HALOS_H
#define SCULL_LIB_PLANNER_HALOS_H

#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Planner/CostModel.h"

namespace mlir::scull::plan {

/// Moves into `sweep` the maps that only it reads, and only through windows
/// that lie close together. Gives the sweeps that they were, which are left
/// without users.
SmallVector<SweepOp> absorbWithHalos(SweepOp sweep, const CostModel &costs);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_HALOS_H
