//===- CacheHints.h - What to prefetch, and what to stream ------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_CPU_CACHEHINTS_H
#define SCULL_LIB_TARGET_CPU_CACHEHINTS_H

#include "scull/Dialect/Plan/IR/Phase.h"
#include "scull/Target/CPU/Partition.h"

namespace mlir::scull::cpu {

/// A row is prefetched in this many parts, which phases share among them.
constexpr int64_t kRowParts = 16;

/// A phase prefetches some parts of each row of an input, `ahead` elements on.
struct Prefetch {
  int64_t input, firstPart = 0, parts = kRowParts, ahead = 0;
};

struct StoreHint {
  /// Null, or whether to store around the cache.
  Value streamed;
  /// Whether other stores fetch their lines ahead of time.
  bool isPrefetched = false;
};

/// None of this changes a result.
class CacheHints {
public:
  CacheHints(ImplicitLocOpBuilder &builder, plan::SweepOp sweep,
             const Partition &partition, const Hardware &target);

  /// The sweep's operand at `index`, as an `rt.streamed` if it is a result that
  /// could not stay in the cache anyway.
  Value streamIfLarge(size_t index);

  /// What `phase` prefetches of the next slice of the sweep's inputs. Otherwise
  /// memory would idle in all phases but the first.
  SmallVector<Prefetch> getPrefetches(linalg::GenericOp phase) const {
    return prefetched.lookup(phase);
  }
  /// What the sweep's only phase prefetches of its own inputs.
  SmallVector<Prefetch> getLookAhead(linalg::GenericOp phase) const;
  /// The outputs of `phase` that are results too large for a core's own cache.
  SmallVector<int64_t> getDistantOutputs(linalg::GenericOp phase);
  void moveToNextSlice(SmallVectorImpl<Size> &offsets,
                       ArrayRef<Size> extents) const;

private:
  bool readsFromMemory() const;
  void assignPrefetches();
  /// Among `phases`, of the inputs that have the same `dims`.
  void sharePrefetches(ArrayRef<int64_t> dims,
                       ArrayRef<linalg::GenericOp> phases);

  ImplicitLocOpBuilder &b;
  plan::SweepOp sweep;
  const Partition &partition;
  const Hardware &target;
  SmallVector<plan::SweepOperand> operands;
  DenseMap<Operation *, SmallVector<Prefetch>> prefetched;
  int64_t prefetchDim = 0;
};

/// These keep a phase's prefetches in its attribute `cpu.prefetches`.
void setPrefetches(linalg::GenericOp phase, ArrayRef<Prefetch> prefetches);
SmallVector<Prefetch> getPrefetches(linalg::GenericOp phase);

/// Keeps them in the attribute `cpu.distant_outputs`.
void setDistantOutputs(linalg::GenericOp phase, ArrayRef<int64_t> outputs);

StoreHint getStoreHint(linalg::GenericOp phase, int64_t output,
                       const Hardware &target);

} // namespace mlir::scull::cpu

#endif // SCULL_LIB_TARGET_CPU_CACHEHINTS_H
