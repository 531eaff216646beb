//===- ChildProcess.h - Compute bytes in another process --------*- C++ -*-===//

#ifndef SCULL_SUPPORT_CHILDPROCESS_H
#define SCULL_SUPPORT_CHILDPROCESS_H

#include "llvm/ADT/ArrayRef.h"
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
  using Work = llvm::function_ref<llvm::Expected<std::string>()>;

  /// Forks, and so runs every library's handlers for that. No other thread may
  /// hold a lock that `work` needs.
  explicit ChildProcess(Work work);
  /// Starts a program that calls `serve`, which is safe whatever other threads
  /// do. Its standard input is a file with what `writeInput` gives.
  ChildProcess(llvm::ArrayRef<std::string> command,
               llvm::function_ref<void(llvm::raw_ostream &)> writeInput);
  ChildProcess(const ChildProcess &) = delete;
  ~ChildProcess();

  /// For the child: answers with what `work` returns, and ends.
  [[noreturn]] static void serve(Work work) noexcept;
  /// For the child, while its work runs: answers with an error, and ends.
  [[noreturn]] static void giveUp(const llvm::Twine &message);

  /// Waits for what `work` returns, or until `scullIsInterrupted`. An error
  /// blames a crash on `worker`.
  llvm::Expected<std::string> finish(llvm::StringRef worker = "the compiler");
  /// After `finish`: whether it failed since the child never came to `serve`.
  bool hasFailedToStart() const { return bool(problem); }

private:
  /// Gives how the child ended, as `waitpid` does.
  int reap();

  pid_t child = -1;
  int replies = -1;
  std::error_code problem;
};

} // namespace mlir::scull

#endif // SCULL_SUPPORT_CHILDPROCESS_H
