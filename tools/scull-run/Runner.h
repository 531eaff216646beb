//===- Runner.h - What scull-run does with its options ----------*- C++ -*-===//

#ifndef SCULL_TOOLS_SCULL_RUN_RUNNER_H
#define SCULL_TOOLS_SCULL_RUN_RUNNER_H

#include "scull/Compiler/Pipelines.h"
#include "scull/Compiler/Program.h"

#include <optional>
#include <string>
#include <vector>

namespace mlir::scull {

enum class Report : uint8_t { None, Text, JSON, Graph };

struct RunOptions {
  bool onlyPrints() const {
    return compileTo || printAssembly || explain != Report::None;
  }

  std::string file;
  EntryOptions entry;
  std::optional<std::string> compileTo;
  /// Fails if a flag is for a stage that a compile which ends with the given
  /// one, if any, does not run.
  std::function<LogicalResult(const Program &, const Pipeline &,
                              std::optional<StringRef>)>
      checkStages;
  Pipeline pipeline{getDefaultTarget()};
  /// The interpreter then runs the program, and no target does.
  bool isReference = false;
  bool isTargetGiven = false;
  /// For a simulator: a failure of the device to inject.
  std::string failure;
  std::vector<std::string> inputs, shapes, outputs;
  /// Set if arguments that have no input get random values.
  std::optional<uint64_t> randomSeed;
  /// Set to check. It names the program whose reference counts, or is empty.
  std::optional<std::string> check;
  bool sizeGeneric = false, bisect = false, sanitize = false,
       printAssembly = false;
  Report bench = Report::None, explain = Report::None;
  /// Set to profile. It names the file for a trace, or is empty.
  std::optional<std::string> profile;
};

/// Reports any failure on standard error.
LogicalResult runProgram(const RunOptions &options);

} // namespace mlir::scull

#endif // SCULL_TOOLS_SCULL_RUN_RUNNER_H
