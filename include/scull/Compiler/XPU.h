//===- XPU.h - Compile a program for an XPU, and simulate it ----*- C++ -*-===//

#ifndef SCULL_COMPILER_XPU_H
#define SCULL_COMPILER_XPU_H

#include "scull/Compiler/Program.h"
#include "scull/Simulator/Simulator.h"

namespace mlir::scull {

/// Runs the stages that `program` has left, and prints the result. The names in
/// it follow from `name`. Failures are diagnostics.
FailureOr<std::vector<SourceFile>>
compileToXPUSources(const Program &program, StringRef name,
                    const xpu::Target &target);

/// The sources of a program, built for the simulator.
class SimulatedFunction {
public:
  static FailureOr<SimulatedFunction> compile(const Program &program,
                                              const xpu::Target &target);

  struct Outcome {
    std::vector<Tensor> results;
    xpu::Counters counters;
  };
  /// Fails if a check of the simulator does, or if the launcher says so.
  llvm::Expected<Outcome>
  operator()(ArrayRef<Tensor> inputs,
             const xpu::SimulatorOptions &options) const;

private:
  std::shared_ptr<xpu::Simulator> simulator;
  SmallVector<TensorSpec> results;
};

} // namespace mlir::scull

#endif // SCULL_COMPILER_XPU_H
