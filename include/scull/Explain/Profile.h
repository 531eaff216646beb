//===- Profile.h - Where the time of a call goes ----------------*- C++ -*-===//

#ifndef SCULL_EXPLAIN_PROFILE_H
#define SCULL_EXPLAIN_PROFILE_H

#include "scull/Compiler/StageRunner.h"
#include "llvm/Support/JSON.h"

namespace mlir::scull {

/// While it lives, a compile on its thread gives code that can be profiled.
/// That code must stay out of the cache.
class KernelMarker : public StageObserver {
public:
  LogicalResult afterStage(StringRef stage, ModuleOp module) override;
};

/// "12.5 us", "1.25 ms".
std::string formatSeconds(double seconds);

class Profile {
public:
  /// Fails unless the code of `target` can be profiled.
  static llvm::Error checkTarget(const Target &target);

  /// `plan` is what `Explanation::toJSON` gives for the program.
  explicit Profile(const llvm::json::Value &plan);

  /// Calls the marked code on this thread, several times. The first call does
  /// not count, since it prepares weights and finds its memory cold.
  LogicalResult measure(function_ref<LogicalResult()> call);

  using Table = std::vector<std::vector<std::string>>;
  /// A header, and then a row for each kernel that ran, the slowest first.
  Table getTable() const;
  void print(raw_ostream &out) const;
  /// The fastest call, in Chrome's trace format.
  void printTrace(raw_ostream &out) const;

private:
  struct Kernel {
    std::vector<std::string> sources;
    /// Of one run.
    double flops = 0, bytes = 0;
    /// Of one call, in which a loop may run it many times.
    double seconds = 0;
    int64_t runs = 0;
    bool isTimed = false;
  };
  /// One run of a kernel, in seconds from the start of the call.
  struct Span {
    int64_t kernel;
    double start, seconds;
  };
  struct Call;

  double getTotalSeconds() const;

  std::vector<Kernel> kernels;
  double callSeconds = 0;
  int64_t calls = 0;
  int32_t threads = 1;
  std::vector<Span> trace;
  double tracedSeconds = 0;
};

} // namespace mlir::scull

#endif // SCULL_EXPLAIN_PROFILE_H
