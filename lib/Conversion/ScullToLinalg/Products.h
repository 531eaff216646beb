//===- Products.h - Convert a contraction to linalg -------------*- C++ -*-===//

#ifndef SCULL_LIB_CONVERSION_SCULLTOLINALG_PRODUCTS_H
#define SCULL_LIB_CONVERSION_SCULLTOLINALG_PRODUCTS_H

#include "scull/Dialect/Scull/IR/Scull.h"

namespace mlir::scull {

/// Builds `op` from its converted operands: as one `linalg.contract`, unless it
/// sums nothing.
Value convertContract(ImplicitLocOpBuilder &builder, ContractOp op, Value lhs,
                      Value rhs);

} // namespace mlir::scull

#endif // SCULL_LIB_CONVERSION_SCULLTOLINALG_PRODUCTS_H
