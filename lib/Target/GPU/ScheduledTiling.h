//===- ScheduledTiling.h - A user's schedule on a GPU -----------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_GPU_SCHEDULEDTILING_H
#define SCULL_LIB_TARGET_GPU_SCHEDULEDTILING_H

#include "Tiling.h"
#include "scull/Dialect/Plan/IR/Schedule.h"

namespace mlir::scull::simt {

/// Fails, with the reason, if `schedule` suits no tiling of the sweep.
LogicalResult checkSchedule(const SweepInfo &info, ArrayRef<Size> sizes,
                            const plan::UserSchedule &schedule);

/// Gives `tiling` the tile and the elements for each thread that `schedule`
/// sets. Fails if the block or its shared memory would be too large.
LogicalResult applySchedule(const SweepInfo &info, ArrayRef<Size> sizes,
                            const plan::UserSchedule &schedule,
                            int64_t maxThreads, Tiling &tiling);

/// The key that an error about the tiling as a whole names.
StringRef getBlamedKey(const plan::UserSchedule &schedule);

} // namespace mlir::scull::simt

#endif // SCULL_LIB_TARGET_GPU_SCHEDULEDTILING_H
