//===- MlirFlags.h - mlir-opt's flags for watching passes -------*- C++ -*-===//

#ifndef SCULL_TOOLS_MLIRFLAGS_H
#define SCULL_TOOLS_MLIRFLAGS_H

#include "mlir/Support/Timing.h"
#include "scull/Compiler/StageRunner.h"

#include <list>

namespace mlir::scull {

/// Gives a tool `--mlir-timing`, `--mlir-print-ir-after` and their relatives.
/// The times of all stages are one report, which the destructor prints.
class MlirFlags : public StageObserver {
public:
  /// They can name only the passes that are registered by now.
  void addOptions();
  /// Once the command line is parsed.
  void apply();
  /// The first of them that is given and needs passes to run, or null.
  const llvm::cl::Option *findGiven() const;

  bool watchesPasses() const override { return findGiven(); }
  void configure(StringRef stage, PassManager &passes) override;

private:
  SmallVector<const llvm::cl::Option *> flags;
  DefaultTimingManager timing;
  TimingScope total;
  std::list<std::string> stages;
};

} // namespace mlir::scull

#endif // SCULL_TOOLS_MLIRFLAGS_H
