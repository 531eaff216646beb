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
  /// An arch such as "sm_80" or "opencl", to run on a GPU.
  std::string gpu;
};

/// Compiles a program for this CPU. An error holds the diagnostics as text.
llvm::Expected<CompiledFunction>
compileText(StringRef text, const CompileOptions &options = {});
llvm::Expected<CompiledFunction>
compileFile(StringRef path, const CompileOptions &options = {});

} // namespace mlir::scull

#endif // SCULL_COMPILER_COMPILE_H
