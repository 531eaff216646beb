//===- Compile.h - Compile text and call it ---------------------*- C++ -*-===//

#ifndef SCULL_COMPILER_COMPILE_H
#define SCULL_COMPILER_COMPILE_H

#include "scull/Compiler/JIT.h"

namespace mlir::scull {

struct CompileOptions {
  EntryOptions entry;
  /// The first arguments' types, to fix their sizes. The code serves all values
  /// of each `?` that is left.
  std::vector<TensorSpec> arguments;
  /// As `--target` and `--arch` of scull-compile, or empty for the default.
  std::string target, arch;
};

/// Compiles a program for this machine. An error holds the diagnostics as text.
llvm::Expected<CompiledFunction>
compileText(StringRef text, const CompileOptions &options = {});
llvm::Expected<CompiledFunction>
compileFile(StringRef path, const CompileOptions &options = {});

} // namespace mlir::scull

#endif // SCULL_COMPILER_COMPILE_H
