//===- ForeignFlow.h - Loops and scalars of other compilers -----*- C++ -*-===//
//
// They carry scalars, read elements on the host and tile with `affine.min`.
// Scull's loops carry only tensors, whose sizes are known when a call starts.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_DIALECT_SCULL_TRANSFORMS_FOREIGNFLOW_H
#define SCULL_LIB_DIALECT_SCULL_TRANSFORMS_FOREIGNFLOW_H

#include "mlir/IR/Block.h"

namespace mlir::scull {

/// Whether `body` computes on data with other ops than Scull's.
bool hasForeignOps(Block &body);

/// Makes each `scf.forall` a nest of `scf.for`, moves a last tile that is
/// smaller out of its loop, and carries scalars as tensors of rank 0.
void prepareForeignFlow(Block &body);

/// Moves the scalars that depend on data into the bodies of the ops that use
/// them, so that kernels compute them.
void sinkScalars(Block &body);

} // namespace mlir::scull

#endif // SCULL_LIB_DIALECT_SCULL_TRANSFORMS_FOREIGNFLOW_H
