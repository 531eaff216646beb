//===- JIT.h - Compile a program for this machine and call it ---*- C++ -*-===//

#ifndef SCULL_COMPILER_JIT_H
#define SCULL_COMPILER_JIT_H

#include "scull/Compiler/Pipelines.h"
#include "scull/Compiler/Program.h"
#include "scull/Dialect/Plan/Analysis/Donation.h"

namespace mlir::scull {

class CompiledFunction {
public:
  /// Runs the stages that `program` has left, for a target that has a
  /// `runtimeDevice`. Failures are diagnostics.
  static FailureOr<CompiledFunction> compile(Program program,
                                             const Pipeline &pipeline);

  /// The two halves of `compile`, between which a cache can stand. The bytes
  /// are trusted, and are valid for one `describeHost`.
  static FailureOr<std::string> compileToBytes(const Program &program,
                                               const Pipeline &pipeline);
  static FailureOr<CompiledFunction> load(const Program &program,
                                          StringRef bytes);
  /// All that compiled code depends on of this build and this machine.
  static std::string describeHost();

  /// For `scullCall`. It lasts as long as this and its copies.
  const ScullFunction &getRuntimeFunction() const;
  const Donations &getDonations() const;

  /// The same code, for other fixed arguments. A plain copy shares what the
  /// first call has prepared from them.
  CompiledFunction renew() const { return CompiledFunction(state); }

  /// May be called from many threads at once.
  llvm::Expected<std::vector<Tensor>> operator()(ArrayRef<Tensor> inputs) const;

private:
  struct State;
  struct Instance;
  explicit CompiledFunction(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state;
  std::shared_ptr<Instance> instance;
};

/// Prints the machine code that `CompiledFunction::compile` would run.
LogicalResult printHostAssembly(const Program &program,
                                const Pipeline &pipeline, raw_ostream &out);

} // namespace mlir::scull

#endif // SCULL_COMPILER_JIT_H
