//===- JIT.h - Compile a program for this CPU and call it -------*- C++ -*-===//

#ifndef SCULL_COMPILER_JIT_H
#define SCULL_COMPILER_JIT_H

#include "scull/Compiler/Program.h"

namespace mlir::scull {

class CompiledFunction {
public:
  /// Runs the stages that `program` has left. Failures are diagnostics.
  static FailureOr<CompiledFunction> compile(Program program);

  /// May be called from many threads at once.
  llvm::Expected<std::vector<Tensor>> operator()(ArrayRef<Tensor> inputs) const;

private:
  struct State;
  explicit CompiledFunction(std::shared_ptr<const State> state)
      : state(std::move(state)) {}

  std::shared_ptr<const State> state;
};

/// Prints the machine code that `CompiledFunction::compile` would run.
LogicalResult printAssembly(Program program, raw_ostream &out);

} // namespace mlir::scull

#endif // SCULL_COMPILER_JIT_H
