//===- Pipelines.h - The named stages of compilation ------------*- C++ -*-===//

#ifndef SCULL_COMPILER_PIPELINES_H
#define SCULL_COMPILER_PIPELINES_H

#include "mlir/Pass/PassManager.h"

namespace mlir::scull {

enum class Backend : uint8_t { CPU, XPU };

struct PipelineOptions {
  /// The CPU's vector unit, as the passes' `isa` option names it.
  std::string isa = "host";
  /// The XPU, as the passes' `arch` option names it.
  std::string arch = "xpu2";
};

/// A stage leaves alone the IR of every later one, so a pipeline can resume
/// from any stage by running from the start.
struct Stage {
  StringLiteral name, description;
  void (*addPasses)(OpPassManager &passes, const PipelineOptions &options);
};

/// Up to `buffers` every back end has the same stages, and they differ only in
/// the planner's budget.
ArrayRef<Stage> getStages(Backend backend);

/// The stages up to and including the one named `last`.
llvm::Expected<ArrayRef<Stage>> getStagesUpTo(Backend backend, StringRef last);

/// Runs `stages` on `module`, less the first `done`. SCULL_DUMP_DIR, if it is
/// set, receives the IR after each.
LogicalResult runStages(ModuleOp module, ArrayRef<Stage> stages,
                        const PipelineOptions &options = {}, size_t done = 0);

/// Scull's dialects, and the upstream ones that it lowers through.
void registerDialects(DialectRegistry &registry);

/// Scull's passes and pipelines, by their command-line names.
void registerPassesAndPipelines();

} // namespace mlir::scull

#endif // SCULL_COMPILER_PIPELINES_H
