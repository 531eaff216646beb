//===- StageRunner.h - Take a module through the stages ---------*- C++ -*-===//

#ifndef SCULL_COMPILER_STAGERUNNER_H
#define SCULL_COMPILER_STAGERUNNER_H

#include "mlir/IR/BuiltinOps.h"
#include "scull/Compiler/Pipelines.h"

namespace mlir::scull {

/// SCULL_DUMP_DIR, if it is set, receives the IR after each stage. A pass that
/// fails, or that crashes a tool, leaves a reproducer there or in the folder
/// for temporary files, and a remark names it.
class StageRunner {
public:
  StageRunner(ModuleOp module, Backend backend, PipelineOptions options = {});

  /// Runs the stages that have not run, up to and including `last`.
  LogicalResult runUpTo(StringRef last);
  LogicalResult runAll() { return runUpTo(getStages(backend).back().name); }

private:
  LogicalResult run(const Stage &stage);
  /// Gives what to tell the user.
  std::string writeReproducer(StringRef pass);

  ModuleOp module;
  Backend backend;
  PipelineOptions options;
  StringRef folder;
  /// The module before the first stage. Null where no reproducer would help.
  OwningOpRef<ModuleOp> original;
  size_t done = 0;
};

} // namespace mlir::scull

#endif // SCULL_COMPILER_STAGERUNNER_H
