//===- Products.h - The loops and the type of a contraction -----*- C++ -*-===//

#ifndef SCULL_DIALECT_SCULL_IR_PRODUCTS_H
#define SCULL_DIALECT_SCULL_IR_PRODUCTS_H

#include "scull/Dialect/Scull/IR/Scull.h"

namespace mlir::scull {

/// A contraction as a loop nest. The first `numKept` loops are the dimensions
/// of its result, and the others are summed.
struct ContractionLoops {
  int64_t count = 0, numKept = 0;
  /// The loop of each dimension.
  SmallVector<int64_t> lhs, rhs;
};
ContractionLoops getContractionLoops(ContractOp op);

/// The element type of a sum of products of `elementType`.
Type getProductType(Type elementType);

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_IR_PRODUCTS_H
