//===- ChildProcess.h - Compute bytes in a forked process -------*- C++ -*-===//

#ifndef SCULL_SUPPORT_CHILDPROCESS_H
#define SCULL_SUPPORT_CHILDPROCESS_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <string>

#include <sys/types.h>

namespace mlir::scull {

/// Nothing that its work does reaches this process but the result. A crash in
/// it is an error, running out of memory too, and it can be stopped at any
/// moment.
class ChildProcess {
public:
  /// No other thread may hold a lock that `work` needs.
  explicit ChildProcess(llvm::function_ref<llvm::Expected<std::string>()> work);
  ChildProcess(const ChildProcess &) = delete;
  ~ChildProcess();

  bool hasStarted() const { return !problem; }
  /// Waits for what `work` returns, or until `scullIsInterrupted`.
  llvm::Expected<std::string> finish();

private:
  /// Gives how the child ended, as `waitpid` does.
  int reap();

  pid_t child = -1;
  int replies = -1;
  std::error_code problem;
};

} // namespace mlir::scull

#endif // SCULL_SUPPORT_CHILDPROCESS_H
