//===- ResourceGuard.h - Stop a compile before it does harm -----*- C++ -*-===//

#ifndef SCULL_COMPILER_RESOURCEGUARD_H
#define SCULL_COMPILER_RESOURCEGUARD_H

#include "scull/Compiler/StageRunner.h"

namespace mlir::scull {

/// Fails a compile on this thread, between two stages, if the next might run
/// out of memory or if `scullIsInterrupted`.
class ResourceGuard : public StageObserver {
public:
  enum class Verdict : uint8_t { None, TooLarge, OutOfMemory, Interrupted };

  /// It also fails once the code seems set to have more than `mostOps`.
  explicit ResourceGuard(int64_t mostOps = INT64_MAX) : mostOps(mostOps) {}

  /// The same check, for IR that no stage has run on yet.
  LogicalResult check(Operation *root);
  LogicalResult afterStage(StringRef stage, ModuleOp module) override {
    return check(module);
  }
  Verdict getVerdict() const { return verdict; }

private:
  int64_t mostOps;
  Verdict verdict = Verdict::None;
};

} // namespace mlir::scull

#endif // SCULL_COMPILER_RESOURCEGUARD_H
