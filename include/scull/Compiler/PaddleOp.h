//===- PaddleOp.h - A program as a custom operator of Paddle ----*- C++ -*-===//

#ifndef SCULL_COMPILER_PADDLEOP_H
#define SCULL_COMPILER_PADDLEOP_H

#include "scull/Compiler/AOT.h"

namespace mlir::scull {

/// Whether Paddle has a device for the code of `target`.
bool hasPaddleOps(const Target &target);

/// Writes a Python package called `name` into `folder`, with the program and
/// its gradients of first and second order. `machine` has agreed with
/// `pipeline`. Failures are diagnostics.
LogicalResult writePaddleOp(const Program &program, const Pipeline &pipeline,
                            const Machine &machine, StringRef name,
                            StringRef folder);

} // namespace mlir::scull

#endif // SCULL_COMPILER_PADDLEOP_H
