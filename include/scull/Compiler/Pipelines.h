//===- Pipelines.h - The named stages of compilation ------------*- C++ -*-===//

#ifndef SCULL_COMPILER_PIPELINES_H
#define SCULL_COMPILER_PIPELINES_H

#include "mlir/Pass/PassManager.h"

namespace mlir::scull {

enum class Backend : uint8_t { CPU, XPU, GPU };
constexpr std::array kBackends = {Backend::CPU, Backend::XPU, Backend::GPU};

struct PipelineOptions {
  /// The CPU's vector unit, as the passes' `isa` option names it.
  std::string isa = "host";
  /// The XPU or the GPU, as the passes' `arch` option names it.
  std::string arch = "xpu2";
  /// Whether what plugins have added to the stages runs too.
  bool isExtended = true;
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

/// Adds the passes of `stage`, and then those of its extensions.
void addStage(OpPassManager &passes, Backend backend, const Stage &stage,
              const PipelineOptions &options);

/// Scull's dialects, the upstream ones that it lowers through, and those of the
/// plugins that are loaded.
void registerDialects(DialectRegistry &registry);

/// Scull's passes and pipelines, by their command-line names.
void registerPassesAndPipelines();

/// The passes of the dialects that Scull lowers through, the interfaces that
/// those need, and the transform interpreter.
void registerUpstream(DialectRegistry &registry);

} // namespace mlir::scull

#endif // SCULL_COMPILER_PIPELINES_H
