//===- AddedPasses.h - The passes of --add-passes ---------------*- C++ -*-===//

#ifndef SCULL_TOOLS_ADDEDPASSES_H
#define SCULL_TOOLS_ADDEDPASSES_H

#include "scull/Compiler/StageRunner.h"

namespace mlir::scull {

/// Adds passes to the stages, and fails a compile in which one would not run.
class AddedPasses : public StageObserver {
public:
  /// Takes STAGE:PASSES.
  llvm::Error add(StringRef request);

  /// Fails unless each stage that was named is still to come for `module`, in a
  /// compile that ends with `last`, or else with the target's last stage.
  llvm::Error checkStages(ModuleOp module, const Pipeline &pipeline,
                          std::optional<StringRef> last) const;

  void beforeExtensions(StringRef stage, ModuleOp module) override;
  LogicalResult afterStage(StringRef stage, ModuleOp module) override;

private:
  /// The names of nested ops, the outermost first.
  using Anchor = SmallVector<std::string>;
  struct Request {
    std::string text, stage;
    /// What its passes run on, less those that have been found.
    std::vector<Anchor> missing;
    bool hasStarted = false;
  };

  std::vector<Request> requests;
};

} // namespace mlir::scull

#endif // SCULL_TOOLS_ADDEDPASSES_H
