//===- Threefry.h - Random bits from a key and a counter --------*- C++ -*-===//

#ifndef SCULL_LIB_CONVERSION_SCULLTOLINALG_THREEFRY_H
#define SCULL_LIB_CONVERSION_SCULLTOLINALG_THREEFRY_H

#include "mlir/IR/Builders.h"

namespace mlir::scull {

/// One element of `scull.threefry`. All three are i64.
Value buildThreefry(ImplicitLocOpBuilder &builder, Value key, Value counter);

} // namespace mlir::scull

#endif // SCULL_LIB_CONVERSION_SCULLTOLINALG_THREEFRY_H
