//===- Tile.h - The tiles stage, for one sweep ------------------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_CPU_TILE_H
#define SCULL_LIB_TARGET_CPU_TILE_H

#include "scull/Target/CPU/Partition.h"
#include "scull/Target/Common/TilingSummary.h"

namespace mlir::scull::cpu {

/// What `scull-cpu-split-stages` does.
void splitPhases(plan::SweepOp sweep);

/// Builds the tasks of `sweep` before it. Fails if its schedule is refused.
LogicalResult buildTasksOf(plan::SweepOp sweep, const Hardware &target);

/// For a sweep on buffers with static sizes. Fails as `buildTasksOf` does.
FailureOr<TilingSummary> summarizeTiling(plan::SweepOp sweep,
                                         const Hardware &target);

} // namespace mlir::scull::cpu

#endif // SCULL_LIB_TARGET_CPU_TILE_H
