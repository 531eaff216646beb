//===- Partition.h - How a sweep is cut for a CPU ---------------*- C++ -*-===//

#ifndef SCULL_TARGET_CPU_PARTITION_H
#define SCULL_TARGET_CPU_PARTITION_H

#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Target/CPU/Hardware.h"

namespace mlir::scull::cpu {

/// Each list has an entry for each dimension of a sweep's domain. All of it
/// follows from the shapes, and none of it from the number of threads.
struct Partition {
  /// Sizes that are not static are computed with `builder`.
  Partition(ImplicitLocOpBuilder &builder, plan::SweepOp sweep,
            const Hardware &target);

  /// How many tasks contribute to each element of `output`.
  Size countPartials(const plan::SweepOperand &output) const;

  /// Whether a phase or an operand over `dims` has about as many elements as
  /// any.
  bool isLarge(plan::SweepOp sweep, ArrayRef<int64_t> dims) const;
  bool fitsCoreCache(const Hardware &target) const {
    return movedBytes.getStaticOr(INT64_MAX) <= target.coreCacheBytes;
  }
  bool wantsPrefetches(const Hardware &target) const {
    return movedBytes.getStaticOr(INT64_MAX) > target.unaidedBytes;
  }

  SmallVector<Size> sizes;
  /// The extents of the work that one thread takes at a time.
  SmallVector<Size> task;
  /// The extents of the part of a task that all phases run on in turn.
  SmallVector<Size> slice;
  /// How many tasks there are along each dimension; at least 1.
  SmallVector<Size> counts;
  /// Of all operands together.
  Size movedBytes = 0;
  /// Roughly how long the sweep takes on one core.
  Size cycles;

private:
  /// Of 64 elements of the largest phase. Small phases hardly count.
  int64_t estimateCycles(plan::SweepOp sweep, const Hardware &target) const;
  void cutForMemory(plan::SweepOp sweep, ArrayRef<Size> all,
                    const Hardware &target);
  void cutForProducts(plan::SweepOp sweep, ArrayRef<Size> extents,
                      const Hardware &target);

  /// Changes the cut to what the sweep's schedule says.
  void follow(plan::SweepOp sweep, ArrayRef<Size> extents,
              const Hardware &target);

  SmallVector<int64_t> mainDims;
};

} // namespace mlir::scull::cpu

#endif // SCULL_TARGET_CPU_PARTITION_H
