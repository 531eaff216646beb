//===- ForTarget.h - Run or write a program for any target ------*- C++ -*-===//
//
// Each runs the stages that the program has left. Failures are diagnostics.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_COMPILER_COMPILE_FORTARGET_H
#define SCULL_COMPILER_COMPILE_FORTARGET_H

#include "scull/Compiler/Pipelines.h"
#include "scull/Compiler/Program.h"

namespace mlir::scull {

/// With `usesCache`, code that the runtime calls is kept on disk.
FailureOr<std::unique_ptr<Executor>>
compileToRun(Program program, const Pipeline &pipeline, bool usesCache = false);

/// `emitter` is one of the target's, and gets `path` and `name`.
LogicalResult compileToForm(const Program &program, const Pipeline &pipeline,
                            const Emitter &emitter, StringRef path,
                            StringRef name);

} // namespace mlir::scull

#endif // SCULL_COMPILER_COMPILE_FORTARGET_H
