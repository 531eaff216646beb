//===- LineArithmetic.h - What scans and sorts compute alike ----*- C++ -*-===//

#ifndef SCULL_TARGET_COMMON_LINEARITHMETIC_H
#define SCULL_TARGET_COMMON_LINEARITHMETIC_H

#include "scull/Dialect/Plan/IR/Lines.h"

namespace mlir::scull::lines {

/// These take scalars or vectors.
Value getZero(ImplicitLocOpBuilder &b, Type type);
Value add(ImplicitLocOpBuilder &b, Value x, Value y);
/// What rounding `x + y` loses, by Knuth's TwoSum.
Value getLoss(ImplicitLocOpBuilder &b, Value x, Value y);
/// `lost`, unless the sum has met an infinity, after which that means nothing.
Value getCorrection(ImplicitLocOpBuilder &b, Value lost);

/// An integer as wide as `element`, whose unsigned order is that of a sort.
Value getSortKey(ImplicitLocOpBuilder &b, Value element, bool isUnsigned,
                 bool isDescending);

} // namespace mlir::scull::lines

#endif // SCULL_TARGET_COMMON_LINEARITHMETIC_H
