//===- Target.h - What code generation knows of a CPU -----------*- C++ -*-===//

#ifndef SCULL_TARGET_CPU_TARGET_H
#define SCULL_TARGET_CPU_TARGET_H

#include "mlir/IR/Location.h"

namespace mlir::scull::cpu {

struct Target {
  /// The target named "host", "sse", "avx2", "avx512" or "neon". Any other name
  /// is an error at `loc`.
  static FailureOr<Target> get(StringRef isa, Location loc);
  static Target getHost();

  int64_t vectorBytes;
  int64_t vectorRegisters;
  /// Shuffles are cheap within groups of this many bytes, and dear across.
  int64_t shuffleBytes = 16;
  int64_t lineBytes = 64;
  /// A sweep that moves more than this finds nothing in the cache next time.
  /// It decides only how results are stored, never what they are.
  int64_t lastLevelCacheBytes = int64_t(32) << 20;

  /// Enough work to hide the cost of handing out a task.
  int64_t taskElements = 32768;
  /// What a few tensors can each have in the first-level cache.
  int64_t sliceElements = 4096;
};

/// Lists the outputs of a stage that are written around the cache. Each row of
/// such an output starts on a cache line.
constexpr StringLiteral kStreamedAttr = "cpu.streamed";

/// The symbol of the entry function `name` in generated code. The prefix keeps
/// users' names apart from those of the runtime and the C library.
std::string getEntrySymbol(StringRef name);

} // namespace mlir::scull::cpu

#endif // SCULL_TARGET_CPU_TARGET_H
