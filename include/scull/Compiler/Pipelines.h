//===- Pipelines.h - The named stages of compilation ------------*- C++ -*-===//

#ifndef SCULL_COMPILER_PIPELINES_H
#define SCULL_COMPILER_PIPELINES_H

#include "scull/Target/Registry.h"

namespace mlir::scull {

/// The stages of one target, with a value for each of its options. Up to
/// `buffers` all targets have the same, but for the planner's budget.
class Pipeline {
public:
  explicit Pipeline(const Target &target = getDefaultTarget());
  /// `name` is as for `findTarget`. Either may be empty, for its default.
  static llvm::Expected<Pipeline> get(StringRef name, StringRef arch = "");

  const Target &getTarget() const { return *target; }
  const TargetOptions &getOptions() const { return options; }
  llvm::Error setOption(StringRef name, StringRef value);
  /// The target and its options, as in "name arch=value".
  std::string str() const;

  ArrayRef<Stage> getStages() const { return stages; }
  /// Null if there is no such stage.
  const Stage *findStage(StringRef name) const;
  /// The stages up to and including the one named `last`.
  llvm::Expected<ArrayRef<Stage>> getStagesUpTo(StringRef last) const;
  /// Adds the passes of `stage`, and then those of its extensions.
  void addStage(OpPassManager &passes, const Stage &stage) const;

  /// Whether what plugins have added to the stages runs too.
  bool isExtended = true;

private:
  const Target *target;
  TargetOptions options;
  std::vector<Stage> stages;
};

/// The pipeline of the first target of `family` that has these options.
llvm::Expected<Pipeline> findPipeline(StringRef family,
                                      const TargetOptions &options);

/// Scull's dialects, the upstream ones that it lowers through, and those of the
/// targets and the plugins.
void registerDialects(DialectRegistry &registry);

/// Scull's passes and pipelines, by their command-line names.
void registerPassesAndPipelines();

/// The passes of the dialects that Scull lowers through, the interfaces that
/// those need, and the transform interpreter.
void registerUpstream(DialectRegistry &registry);

} // namespace mlir::scull

#endif // SCULL_COMPILER_PIPELINES_H
