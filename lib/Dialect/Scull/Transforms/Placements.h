//===- Placements.h - Write parts where they belong -------------*- C++ -*-===//

#ifndef SCULL_LIB_DIALECT_SCULL_TRANSFORMS_PLACEMENTS_H
#define SCULL_LIB_DIALECT_SCULL_TRANSFORMS_PLACEMENTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::scull {

/// Makes a concatenation of each long sum of slices' gradients along one
/// axis, and takes the steps out of placements. Gives whether it did either.
bool simplifyPlacements(func::FuncOp function);

} // namespace mlir::scull

#endif // SCULL_LIB_DIALECT_SCULL_TRANSFORMS_PLACEMENTS_H
