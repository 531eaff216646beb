//===- Tool.h - What every command-line tool shares -------------*- C++ -*-===//

#ifndef SCULL_SUPPORT_TOOL_H
#define SCULL_SUPPORT_TOOL_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"

namespace mlir::scull {

/// Runs a tool's `body` and gives its exit status, which is 0 or 1 whatever
/// happens. It also sets what --version prints.
int runTool(StringRef name, function_ref<LogicalResult()> body);

/// Removes the options that the LLVM library registers. They would be accepted,
/// and some share a name with a tool's own.
void removeLibraryOptions();

/// Prints `error`, if there is one, in the tool's name.
LogicalResult reportError(llvm::Error error);
void reportNote(StringRef text);

/// While it lives, a crash of a tool on this thread ends with one more line.
class CrashNote {
public:
  explicit CrashNote(std::function<std::string()> write);
  CrashNote(const CrashNote &) = delete;
  ~CrashNote();

  /// For a thread that helps another, and so takes on its notes.
  static const CrashNote *getInnermost();
  static void setInnermost(const CrashNote *note);

  const std::function<std::string()> write;
  const CrashNote *const outer;
};

} // namespace mlir::scull

#endif // SCULL_SUPPORT_TOOL_H
