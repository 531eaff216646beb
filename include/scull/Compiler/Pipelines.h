//===- Pipelines.h - The named stages of compilation ------------*- C++ -*-===//

#ifndef SCULL_COMPILER_PIPELINES_H
#define SCULL_COMPILER_PIPELINES_H

#include "mlir/Pass/PassManager.h"

namespace mlir::scull {

struct PipelineOptions {
  /// The CPU's vector unit, as the passes' `isa` option names it.
  std::string isa = "host";
};

/// A stage leaves alone the IR of every later one, so a pipeline can resume
/// from any stage by running from the start.
struct Stage {
  StringLiteral name, description;
  void (*addPasses)(OpPassManager &passes, const PipelineOptions &options);
};

ArrayRef<Stage> getCPUStages();

/// The CPU stages up to and including the one named `last`.
llvm::Expected<ArrayRef<Stage>> getCPUStagesUpTo(StringRef last);

/// Runs `stages` on `module`. SCULL_DUMP_DIR, if it is set, receives the IR
/// after each.
LogicalResult runStages(ModuleOp module, ArrayRef<Stage> stages,
                        const PipelineOptions &options = {});

/// Scull's dialects, and the upstream ones that it lowers through.
void registerDialects(DialectRegistry &registry);

/// Scull's passes and pipelines, by their command-line names.
void registerPassesAndPipelines();

} // namespace mlir::scull

#endif // SCULL_COMPILER_PIPELINES_H
