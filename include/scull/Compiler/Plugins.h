//===- Plugins.h - Dialects and passes from elsewhere -----------*- C++ -*-===//
//
// Like MLIR's registry of passes, this belongs to the process. Change it only
// before any thread compiles.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_COMPILER_PLUGINS_H
#define SCULL_COMPILER_PLUGINS_H

#include "scull/Compiler/Pipelines.h"

namespace mlir::scull {

/// Runs the passes that `addPasses` adds after the stage named `stage`: for the
/// target or the family named `target`, or else for each target that has such a
/// stage. Like Scull's own, the passes must leave the IR of later stages alone.
void extendStage(StringRef stage,
                 std::function<void(OpPassManager &)> addPasses,
                 StringRef target = "");

/// Loads a shared library that defines upstream's `mlirGetDialectPluginInfo`,
/// `mlirGetPassPluginInfo` or both.
llvm::Error loadPlugin(StringRef path);

// The rest is for Scull's pipelines.

ArrayRef<std::string> getLoadedPlugins();
/// What `registerDialects` adds to Scull's own.
DialectRegistry &getPluginDialects();
bool hasExtensions();
/// Fails if a target is malformed, or if an extension names a target or a stage
/// that does not exist.
llvm::Error verifyRegistrations();
void addExtensions(OpPassManager &passes, const Target &target,
                   StringRef stage);

} // namespace mlir::scull

#endif // SCULL_COMPILER_PLUGINS_H
