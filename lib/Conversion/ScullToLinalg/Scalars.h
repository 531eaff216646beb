//===- Scalars.h - One element of each pointwise op -------------*- C++ -*-===//

#ifndef SCULL_LIB_CONVERSION_SCULLTOLINALG_SCALARS_H
#define SCULL_LIB_CONVERSION_SCULLTOLINALG_SCALARS_H

#include "mlir/IR/Builders.h"

namespace mlir::scull {

/// Computes an element of `op`, in its compute type, from its operands' ones.
/// Gives null for an op that has no such form.
Value buildScalarOp(ImplicitLocOpBuilder &builder, Operation *op,
                    ValueRange operands);

/// Converts `value` to `type` as `scull.cast` does. The value and the result
/// are signless, but `type` may be unsigned.
Value buildScalarCast(ImplicitLocOpBuilder &builder, Value value, Type type,
                      bool isValueUnsigned = false);

} // namespace mlir::scull

#endif // SCULL_LIB_CONVERSION_SCULLTOLINALG_SCALARS_H
