//===- Batch.h - Run ops on many examples at once ---------------*- C++ -*-===//

#ifndef SCULL_DIALECT_SCULL_TRANSFORMS_BATCH_H
#define SCULL_DIALECT_SCULL_TRANSFORMS_BATCH_H

#include "scull/Dialect/Scull/IR/Expr.h"

namespace mlir::scull {

/// Builds `ops`, whose shapes are static, for `size` examples. Each of
/// `batches` has all examples of one of `examples` along a new first dimension.
/// Gives `results`, which have that dimension too unless all examples share
/// them.
FailureOr<SmallVector<Value>>
buildBatched(ExprBuilder &b, int64_t size, ArrayRef<Operation *> ops,
             ValueRange examples, ValueRange batches, ValueRange results);

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_TRANSFORMS_BATCH_H
