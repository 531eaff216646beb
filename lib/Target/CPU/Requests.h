//===- Requests.h - What a user's schedule asks of a CPU --------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_CPU_REQUESTS_H
#define SCULL_LIB_TARGET_CPU_REQUESTS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "scull/Dialect/Plan/IR/Schedule.h"
#include "scull/Target/CPU/Partition.h"

namespace mlir::scull::cpu {

/// The register tile that a schedule sets for a phase. 0 leaves a choice open.
struct RegisterRequest {
  /// From the sweep around `phase`, or from what `attachTo` has left on it.
  static RegisterRequest of(linalg::GenericOp phase);
  /// For a phase that outlives its sweep.
  void attachTo(linalg::GenericOp phase) const;

  int64_t rows = 0, vectors = 0, lanes = 0;
};

/// Whether a register tile is meant for `phase`, which is in a sweep: whether
/// it is a contraction, or the sweep has none and no phase with more loops.
bool isMainPhase(linalg::GenericOp phase);

/// Fails, with the reason, if no cut of `sweep` could follow its schedule.
LogicalResult checkSchedule(plan::SweepOp sweep, const Hardware &target);
/// Fails if the slices of `partition` are smaller than the register tile.
LogicalResult checkRegistersFit(plan::SweepOp sweep, const Partition &partition,
                                const Hardware &target);

} // namespace mlir::scull::cpu

#endif // SCULL_LIB_TARGET_CPU_REQUESTS_H
