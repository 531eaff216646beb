//===- StageRunner.h - Take a module through the stages ---------*- C++ -*-===//

#ifndef SCULL_COMPILER_STAGERUNNER_H
#define SCULL_COMPILER_STAGERUNNER_H

#include "mlir/IR/BuiltinOps.h"
#include "scull/Compiler/Pipelines.h"

namespace mlir::scull {

/// While it lives, it sees each stage that runs on its thread, and may fail it.
class StageObserver {
public:
  StageObserver();
  StageObserver(const StageObserver &) = delete;
  virtual ~StageObserver();

  /// Between the stage's own passes and those that were added to it.
  virtual void beforeExtensions(StringRef stage, ModuleOp module) {}
  virtual LogicalResult afterStage(StringRef stage, ModuleOp module) {
    return success();
  }
  /// Before passes of a stage run, to add instrumentation.
  virtual void configure(StringRef stage, PassManager &passes) {}
  /// Whether every pass must run for it, in order and on this thread.
  virtual bool watchesPasses() const { return false; }
  static bool isAnyWatching();
};

/// SCULL_DUMP_DIR, if it is set, receives the IR after each stage, in a folder
/// for the target. A pass that fails, or that crashes a tool, leaves a
/// reproducer there or in the folder for temporary files, and a remark names
/// it.
class StageRunner {
public:
  StageRunner(ModuleOp module, Pipeline pipeline);

  /// Runs the stages that have not run, up to and including `last`.
  LogicalResult runUpTo(StringRef last);
  /// Leaves the dump folder to the runner that knows the program's target.
  void skipDumps() { dumps = false; }
  LogicalResult runAll() { return runUpTo(pipeline.getStages().back().name); }

private:
  LogicalResult run(const Stage &stage);
  LogicalResult runPasses(function_ref<void(OpPassManager &)> addPasses);
  /// Gives what to tell the user.
  std::string writeReproducer(StringRef pass);

  ModuleOp module;
  Pipeline pipeline;
  StringRef folder;
  /// The module before the first stage. Null where no reproducer would help.
  OwningOpRef<ModuleOp> original;
  size_t done = 0;
  bool dumps = true;
};

} // namespace mlir::scull

#endif // SCULL_COMPILER_STAGERUNNER_H
