//===- Calls.h - The functions that an entry reaches ------------*- C++ -*-===//

#ifndef SCULL_LIB_DIALECT_SCULL_TRANSFORMS_CALLS_H
#define SCULL_LIB_DIALECT_SCULL_TRANSFORMS_CALLS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::scull {

/// The functions that `entry` calls or differentiates, each after those that it
/// needs, and `entry` last. Fails unless all are straight-line code that is
/// finite, and of bounded size, once inlined.
FailureOr<SmallVector<func::FuncOp>> findReachable(func::FuncOp entry,
                                                   SymbolTable &symbols);

/// Clones the body of `callee`, with its calls inlined, and gives its results.
SmallVector<Value> inlineBody(OpBuilder &builder, func::FuncOp callee,
                              ValueRange arguments, SymbolTable &symbols);

} // namespace mlir::scull

#endif // SCULL_LIB_DIALECT_SCULL_TRANSFORMS_CALLS_H
