//===- Schedules.h - Users' schedules on their way to sweeps ----*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_SCHEDULES_H
#define SCULL_LIB_PLANNER_SCHEDULES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "scull/Dialect/Plan/IR/Schedule.h"

namespace mlir::scull::plan {

/// What `scull-carry-schedules` does.
LogicalResult carrySchedules(func::FuncOp function);

/// Whether `op` has a schedule, or has replaced one that had. Its work must
/// then stay in one place.
bool isScheduled(Operation *op);

/// The location of the user's op, without the mark of a schedule.
Location getUnmarkedLoc(Operation *op);

/// Starts the error for an op whose schedule would reach no sweep.
InFlightDiagnostic refuseSweepless(Location loc);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_SCHEDULES_H
