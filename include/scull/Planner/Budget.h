//===- Budget.h - What a target asks of the planner -------------*- C++ -*-===//

#ifndef SCULL_PLANNER_BUDGET_H
#define SCULL_PLANNER_BUDGET_H

#include <cstdint>

namespace mlir::scull::plan {

/// All that the planner knows of a target. A slice is the part of a sweep that
/// one core, or one group of them, holds in fast memory at a time.
struct Budget {
  /// The fast memory that one slice may take.
  int64_t sliceBytes;
  /// The slices that a sweep needs to keep the machine busy, unless all of it
  /// is small.
  int64_t minSlices;
  /// The shortest contiguous piece of a strided slice that memory still
  /// delivers at full speed.
  int64_t minRunBytes;
  /// How long a slice may be along its whole dimensions, or 0 for any length.
  int64_t maxWholeElements = 0;
  /// Whether a slice of unknown size gets a test and a second plan. If not, the
  /// target must run slices of any size.
  bool guardsSizes = true;
  /// Whether the target can keep what the first call computes from weights.
  bool preparesWeights = false;
  /// How many rows of a contraction must share each element of the other
  /// operand to repay fetching it. With 0, a contraction is an ordinary sum.
  int64_t productRows = 0;
  /// A larger tensor leaves the cache that the cores share, and is fast only in
  /// long runs. 0 for a target that has no caches. Any other must run sweeps
  /// whose slices have halos.
  int64_t cachedBytes = 0;
};

} // namespace mlir::scull::plan

#endif // SCULL_PLANNER_BUDGET_H
