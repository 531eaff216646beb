//===- Parallel.h - Threads for a compile -----------------------*- C++ -*-===//

#ifndef SCULL_SUPPORT_PARALLEL_H
#define SCULL_SUPPORT_PARALLEL_H

#include "mlir/IR/MLIRContext.h"
#include "llvm/Support/ThreadPool.h"

namespace mlir::scull {

/// While it lives, a context that has no threads has as many as the runtime
/// would use, for its passes and for `mlir::parallelFor`.
///
/// They start when work is waited for and end with it, so none is lost to a
/// `fork`. Unlike in LLVM's pool, one that cannot start only costs time.
class CompileThreads : private llvm::ThreadPoolInterface {
public:
  /// There is work for `jobs` threads at most.
  CompileThreads(MLIRContext *context, size_t jobs);
  CompileThreads(const CompileThreads &) = delete;
  ~CompileThreads() override;

private:
  void asyncEnqueue(llvm::unique_function<void()> task,
                    llvm::ThreadPoolTaskGroup *) override;
  void wait() override;
  void wait(llvm::ThreadPoolTaskGroup &) override { wait(); }
  unsigned getMaxConcurrency() const override { return count; }

  MLIRContext *context;
  unsigned count = 1;
  std::vector<llvm::unique_function<void()>> tasks;
  std::atomic<bool> isAtWork = false;
};

} // namespace mlir::scull

#endif // SCULL_SUPPORT_PARALLEL_H
