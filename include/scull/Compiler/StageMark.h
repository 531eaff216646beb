//===- StageMark.h - Which target and stage IR is at ------------*- C++ -*-===//
//
// Past `buffers`, a module says in its attributes `scull.target` and
// `scull.stage` how far it has come, so nothing needs to know a target's ops.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_COMPILER_STAGEMARK_H
#define SCULL_COMPILER_STAGEMARK_H

#include "scull/Compiler/Pipelines.h"

namespace mlir::scull {

/// The pass that opens each of a target's own stages. It refuses a module that
/// another target has marked.
constexpr StringLiteral kMarkStagePass = "scull-mark-stage";
std::unique_ptr<Pass> createMarkStagePass(const Target &target,
                                          StringRef stage);
void registerMarkStagePass();

/// The latest of the stages that `module` has clearly been through.
const Stage *findStageReached(ModuleOp module, const Pipeline &pipeline);

} // namespace mlir::scull

#endif // SCULL_COMPILER_STAGEMARK_H
