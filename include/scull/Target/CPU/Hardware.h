//===- Hardware.h - What code generation knows of a CPU ---------*- C++ -*-===//

#ifndef SCULL_TARGET_CPU_HARDWARE_H
#define SCULL_TARGET_CPU_HARDWARE_H

#include "mlir/IR/Location.h"

namespace mlir::scull::cpu {

struct Hardware {
  /// The target named "host", "sse", "avx2", "avx512" or "neon". Any other name
  /// is an error at `loc`. Unless `cores` is 0 it replaces the target's.
  static FailureOr<Hardware> get(StringRef isa, Location loc,
                                 int64_t cores = 0);
  static Hardware getHost();

  int64_t vectorBytes;
  int64_t vectorRegisters;
  bool hasFusedMultiplyAdd = true;
  /// Whether one instruction takes a maximum and keeps a NaN.
  bool hasMaximum = false;
  /// Those of AVX2 take tens of cycles on some CPUs, and others have none.
  bool hasFastMaskedStores = false;
  /// How many vector instructions of most kinds a core starts in a cycle.
  int64_t vectorUnits = 2;
  /// Shuffles are fast within groups of this many bytes, and slow across.
  int64_t shuffleBytes = 16;
  int64_t lineBytes = 64;
  /// The largest cache that a core has to itself.
  int64_t coreCacheBytes = int64_t(1) << 20;
  /// A sweep that moves no more than this gains nothing by prefetching its next
  /// slice. Wide cores fetch from the shared cache fast enough by themselves.
  int64_t unaidedBytes = coreCacheBytes;
  /// A sweep that moves more than this finds nothing in the cache next time.
  /// It decides only how results are stored, never what they are.
  int64_t lastLevelCacheBytes = int64_t(32) << 20;

  /// It decides only how finely sweeps with contractions are cut.
  int64_t cores = 16;

  /// The usual size of a task. Those of a small sweep are smaller, down to what
  /// just hides the cost of handing one to another core.
  int64_t taskElements = 32768;
  int64_t leastTaskCycles = 6000;
  /// Enough for a few cores to balance their shares, even of a small sweep.
  int64_t leastTasks = 8;
  /// What a few tensors can each have in the first-level cache.
  int64_t sliceElements = 1024;
};

} // namespace mlir::scull::cpu

#endif // SCULL_TARGET_CPU_HARDWARE_H
