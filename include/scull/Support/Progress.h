//===- Progress.h - Show how far a long compile has come --------*- C++ -*-===//

#ifndef SCULL_SUPPORT_PROGRESS_H
#define SCULL_SUPPORT_PROGRESS_H

#include "llvm/ADT/StringRef.h"

#include <memory>

namespace mlir {
class MLIRContext;
} // namespace mlir

namespace mlir::scull {

/// While it lives, it hears what the compile on its thread is doing.
class Progress {
public:
  Progress();
  Progress(const Progress &) = delete;
  virtual ~Progress();

  /// The innermost on this thread, or null.
  static Progress *getCurrent();
  /// Any thread of the compile may call it. No step means that output follows.
  virtual void report(llvm::StringRef step) = 0;

private:
  Progress *outer;
};

/// After two seconds it shows the step on standard error, if that is a terminal
/// and no other compile has it. The line rewrites itself, and goes at the end.
class ProgressLine : public Progress {
public:
  /// The line makes way for the diagnostics of `context`, if there is one.
  explicit ProgressLine(MLIRContext *context = nullptr);
  ~ProgressLine() override;

  void report(llvm::StringRef step) override;

  /// For the last words of a tool. A signal handler may call it.
  static void erase();

private:
  class Ticker;
  std::unique_ptr<Ticker> ticker;
};

} // namespace mlir::scull

#endif // SCULL_SUPPORT_PROGRESS_H
