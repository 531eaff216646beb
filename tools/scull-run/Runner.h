//===- Runner.h - What scull-run does with its options ----------*- C++ -*-===//

#ifndef SCULL_TOOLS_SCULL_RUN_RUNNER_H
#define SCULL_TOOLS_SCULL_RUN_RUNNER_H

#include "mlir/Support/LLVM.h"
#include "scull/Target/XPU/Target.h"

#include <optional>
#include <string>
#include <vector>

namespace mlir::scull {

enum class RunTarget : uint8_t { CPU, Reference, XPUSimulator };
enum class Report : uint8_t { None, Text, JSON };

struct RunOptions {
  std::string file;
  std::optional<std::string> entry, compileTo;
  RunTarget target = RunTarget::CPU;
  /// For the simulator: the device, and a failure of it to inject.
  std::optional<xpu::Target> xpu;
  std::string failure;
  std::vector<std::string> inputs, outputs;
  /// Set if arguments that have no input get random values.
  std::optional<uint64_t> randomSeed;
  /// The arguments whose gradients are appended to the results.
  std::vector<int64_t> gradients;
  bool sizeGeneric = false, check = false, printAssembly = false;
  Report bench = Report::None, explain = Report::None;
};

/// Reports any failure on standard error.
LogicalResult runProgram(const RunOptions &options);

} // namespace mlir::scull

#endif // SCULL_TOOLS_SCULL_RUN_RUNNER_H
