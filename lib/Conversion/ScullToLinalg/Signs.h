//===- Signs.h - Unsigned types become signless -----------------*- C++ -*-===//

#ifndef SCULL_LIB_CONVERSION_SCULLTOLINALG_SIGNS_H
#define SCULL_LIB_CONVERSION_SCULLTOLINALG_SIGNS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::scull {

/// These take a scalar or a tensor.
inline bool isUnsigned(Type type) {
  return getElementTypeOrSelf(type).isUnsignedInteger();
}
Type getSignless(Type type);

/// Makes every type of `function` signless, and marks the arguments and results
/// that were not. No op that is left may depend on the sign of a type.
void dropSigns(func::FuncOp function);

} // namespace mlir::scull

#endif // SCULL_LIB_CONVERSION_SCULLTOLINALG_SIGNS_H
