//===- Derived.h - Ops that are made of commoner ones -----------*- C++ -*-===//

#ifndef SCULL_LIB_CONVERSION_EXPANDMATH_DERIVED_H
#define SCULL_LIB_CONVERSION_EXPANDMATH_DERIVED_H

#include "mlir/IR/Operation.h"

namespace mlir::scull {

/// Replaces `op` by commoner ops if it is one that only hand-written linalg
/// has, and that a target lacks or would get wrong.
void expandDerived(Operation *op);

} // namespace mlir::scull

#endif // SCULL_LIB_CONVERSION_EXPANDMATH_DERIVED_H
