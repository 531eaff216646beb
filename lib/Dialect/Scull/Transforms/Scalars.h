//===- Scalars.h - Scalars that depend on data become tensors ---*- C++ -*-===//

#ifndef SCULL_LIB_DIALECT_SCULL_TRANSFORMS_SCALARS_H
#define SCULL_LIB_DIALECT_SCULL_TRANSFORMS_SCALARS_H

#include "scull/Dialect/Scull/IR/Expr.h"

namespace mlir::scull {

/// An i1 as a mask of rank 0, or an index or an i64 as an i64 of rank 0.
Expr toTensor(ExprBuilder &b, Value scalar);

/// Computes on tensors whatever `body` computes from elements that it extracts,
/// so that every scalar but a condition is known when the call starts.
LogicalResult liftScalars(Block &body);

} // namespace mlir::scull

#endif // SCULL_LIB_DIALECT_SCULL_TRANSFORMS_SCALARS_H
