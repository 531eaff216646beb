//===- Reference.h - What a program should give -----------------*- C++ -*-===//

#ifndef SCULL_TOOLS_SCULL_RUN_REFERENCE_H
#define SCULL_TOOLS_SCULL_RUN_REFERENCE_H

#include "scull/Compiler/Pipelines.h"
#include "scull/Compiler/Program.h"
#include "scull/Interpreter/Interpreter.h"
#include "scull/PlainLoops/PlainLoops.h"

namespace mlir::scull {

/// The interpreter's results where it knows all ops, and else those of plain
/// loops. Failures are diagnostics.
class Reference {
public:
  /// Whether one of the two can run the IR of `program` as it is now.
  static bool canRun(const Program &program);
  static FailureOr<Reference> of(const Program &program,
                                 ArrayRef<Tensor> inputs);
  /// For the earliest form of `program` that can be run. `pipeline` lowers the
  /// ops of plugins.
  static FailureOr<Reference> find(const Program &program,
                                   const Pipeline &pipeline,
                                   ArrayRef<Tensor> inputs);

  llvm::Expected<std::vector<Tensor>> getResults() const;
  /// Says how the first result that breaks its bounds does so, or nothing.
  std::string findWrong(ArrayRef<Tensor> results);

  std::vector<reference::Array> expected;
  /// As in "compared with the reference".
  std::string name = "the reference";

private:
  static FailureOr<Reference> ofLoops(const Program &program, ModuleOp module,
                                      ArrayRef<Tensor> inputs);
  /// Widens the bounds by what one more trial of the plain loops gives.
  bool widen();

  std::optional<PlainLoops> loops;
  unsigned trials = 0;
};

/// Runs `program` as plain loops, at the last stage of `pipeline` that has such
/// a form, which it gives. An access out of bounds is a diagnostic.
FailureOr<StringRef> sanitize(const Program &program, const Pipeline &pipeline,
                              ArrayRef<Tensor> inputs);

} // namespace mlir::scull

#endif // SCULL_TOOLS_SCULL_RUN_REFERENCE_H
