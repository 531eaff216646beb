//===- RefineShapes.h - Replace each ? whose size is known ------*- C++ -*-===//

#ifndef SCULL_DIALECT_SCULL_TRANSFORMS_REFINESHAPES_H
#define SCULL_DIALECT_SCULL_TRANSFORMS_REFINESHAPES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::scull {

/// Gives each `?` of `value` the size that `shape` has there. The function is
/// valid again after `refineShapes`.
void refineType(Value value, ArrayRef<int64_t> shape);

/// Carries sizes from the arguments to the results, checking each op's rule.
LogicalResult refineShapes(func::FuncOp function);

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_TRANSFORMS_REFINESHAPES_H
