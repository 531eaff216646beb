//===- Generate.h - Tensor ops as a formula for each element ----*- C++ -*-===//

#ifndef SCULL_DIALECT_SCULL_TRANSFORMS_GENERATE_H
#define SCULL_DIALECT_SCULL_TRANSFORMS_GENERATE_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::scull {

/// Replaces a `linalg.fill`, or `tensor`'s `splat`, `from_elements`, `insert`,
/// `extract_slice` or `insert_slice`. Leaves any other op, and gives null.
tensor::GenerateOp replaceByGenerate(Operation *op);

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_TRANSFORMS_GENERATE_H
