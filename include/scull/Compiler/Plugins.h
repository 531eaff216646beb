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

/// Runs the passes that `addPasses` adds after the stage named `stage`: in the
/// pipeline of `backend`, or else in each that has such a stage. Like Scull's
/// own, the passes must leave the IR of later stages alone.
void extendStage(StringRef stage,
                 std::function<void(OpPassManager &)> addPasses,
                 std::optional<Backend> backend = std::nullopt);

/// Loads a shared library that defines upstream's `mlirGetDialectPluginInfo`,
/// `mlirGetPassPluginInfo` or both.
llvm::Error loadPlugin(StringRef path);

// The rest is for Scull's pipelines.

ArrayRef<std::string> getLoadedPlugins();
/// What `registerDialects` adds to Scull's own.
DialectRegistry &getPluginDialects();
bool hasExtensions();
/// Fails if an extension names a stage that does not exist.
llvm::Error verifyExtensions();
void addExtensions(OpPassManager &passes, Backend backend, StringRef stage);

} // namespace mlir::scull

#endif // SCULL_COMPILER_PLUGINS_H
