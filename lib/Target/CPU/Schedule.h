//===- Schedule.h - How a phase is laid over vector registers ---*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_CPU_SCHEDULE_H
#define SCULL_LIB_TARGET_CPU_SCHEDULE_H

#include "scull/Dialect/Plan/IR/Phase.h"
#include "scull/Target/CPU/Hardware.h"

namespace mlir::scull::cpu {

/// How many additions an accumulator takes before the next level takes it.
constexpr int64_t kSumBlock = 16;

/// One step of a phase computes `copies` vectors of `lanes` elements.
struct Schedule {
  /// The innermost loop, which the lanes run along. Only a phase with no loops
  /// lacks one.
  std::optional<unsigned> laneLoop;
  int64_t lanes = 1;
  /// The main loop takes this many vectors at once, to hide latency.
  int64_t interleave = 1;
  /// The loop around it, which the copies run along.
  std::optional<unsigned> copyLoop;
  int64_t copies = 1;
  /// What the rest of that loop takes at once, before it goes one by one.
  int64_t fewerCopies = 1;
  /// Whether the copy loop runs inside the lane loop instead, so that it reads
  /// a few rows of a transposed operand from end to end.
  bool copiesInnermost = false;

  /// How much of `loop` goes into one update of a sum in memory. Along the
  /// lanes, two levels of blocks stay in registers.
  int64_t getElementsPerUpdate(unsigned loop) const {
    return loop == laneLoop   ? lanes * interleave * kSumBlock * kSumBlock
           : loop == copyLoop ? copies
                              : 1;
  }
};

Schedule chooseSchedule(linalg::GenericOp phase, ArrayRef<Size> loops,
                        const Hardware &target);

/// Checks that `phase` is one that the planner could have written, and says
/// what it does to each output.
FailureOr<SmallVector<plan::Update>> matchPhase(linalg::GenericOp phase);

/// How many elements apart neighbours along `loop` are in `operand`: 0 if it
/// does not run along the loop, and nothing if that is not static.
std::optional<int64_t> getStride(plan::Indexed operand, unsigned loop);

/// A loop along which `phase` reads neighbouring elements at computed indices.
std::optional<unsigned> findRowOfReads(linalg::GenericOp phase);

/// The size of the elements that the arithmetic is done in.
int64_t getLaneBytes(linalg::GenericOp phase);

/// The inputs that are read, then all outputs.
SmallVector<plan::Indexed> getUsedOperands(linalg::GenericOp phase);

} // namespace mlir::scull::cpu

#endif // SCULL_LIB_TARGET_CPU_SCHEDULE_H
