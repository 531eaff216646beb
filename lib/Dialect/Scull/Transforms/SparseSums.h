//===- SparseSums.h - Add a few rows to a large table -----------*- C++ -*-===//

#ifndef SCULL_LIB_DIALECT_SCULL_TRANSFORMS_SPARSESUMS_H
#define SCULL_LIB_DIALECT_SCULL_TRANSFORMS_SPARSESUMS_H

#include "scull/Dialect/Scull/IR/Scull.h"

namespace mlir::scull {

/// Where `op` adds a few rows that were scattered among zeros, scatters their
/// sums into its other operand instead.
LogicalResult addRowsInPlace(AddOp op, PatternRewriter &rewriter);

} // namespace mlir::scull

#endif // SCULL_LIB_DIALECT_SCULL_TRANSFORMS_SPARSESUMS_H
