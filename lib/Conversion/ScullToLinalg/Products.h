//===- Products.h - Convert a contraction to linalg -------------*- C++ -*-===//

#ifndef SCULL_LIB_CONVERSION_SCULLTOLINALG_PRODUCTS_H
#define SCULL_LIB_CONVERSION_SCULLTOLINALG_PRODUCTS_H

#include "scull/Dialect/Plan/IR/Phase.h"
#include "scull/Dialect/Scull/IR/Scull.h"

namespace mlir::scull {

/// Builds a `linalg.contract`. Its first loops are the dimensions of the
/// result, which has `sizes`, and the others are summed.
Value buildContraction(ImplicitLocOpBuilder &builder, plan::Indexed lhs,
                       plan::Indexed rhs, ArrayRef<Size> sizes, Type type,
                       bool isUnsigned = false);

/// Builds `op` from its converted operands: as one `linalg.contract`, unless it
/// sums nothing.
Value convertContract(ImplicitLocOpBuilder &builder, ContractOp op, Value lhs,
                      Value rhs);

} // namespace mlir::scull

#endif // SCULL_LIB_CONVERSION_SCULLTOLINALG_PRODUCTS_H
