//===- ScheduleScript.h - Schedules from a script ---------------*- C++ -*-===//

#ifndef SCULL_COMPILER_SCHEDULESCRIPT_H
#define SCULL_COMPILER_SCHEDULESCRIPT_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::scull {

/// Runs `@__transform_main` of the transform dialect's script at `path` on
/// `module`. It must annotate some op with `scull.schedule`, and rewrite none.
/// Failures are diagnostics.
LogicalResult applyScheduleScript(ModuleOp module, StringRef path);

} // namespace mlir::scull

#endif // SCULL_COMPILER_SCHEDULESCRIPT_H
