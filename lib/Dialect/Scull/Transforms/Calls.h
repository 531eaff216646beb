//===- Calls.h - The functions that an entry reaches ------------*- C++ -*-===//

#ifndef SCULL_LIB_DIALECT_SCULL_TRANSFORMS_CALLS_H
#define SCULL_LIB_DIALECT_SCULL_TRANSFORMS_CALLS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::scull {

/// The functions that `entry` calls or differentiates, each after those that it
/// needs, and `entry` last. Fails unless all are straight-line code that is
/// finite once inlined.
FailureOr<SmallVector<func::FuncOp>> findReachable(func::FuncOp entry,
                                                   SymbolTable &symbols);

/// How many ops functions have once they are inlined, calls and returns aside.
class InlinedSizes {
public:
  explicit InlinedSizes(SymbolTable &symbols) : symbols(symbols) {}

  /// Fails past the limit. What `function` calls must have been measured. If it
  /// is little else than calls, they are inlined.
  FailureOr<int64_t> measure(func::FuncOp function, StringRef when);
  /// Takes what `findReachable` gives.
  LogicalResult measureAll(ArrayRef<func::FuncOp> functions);
  int64_t getOps(func::FuncOp measured) const {
    return counts.at(measured).ops;
  }

private:
  struct Counts {
    int64_t ops = 0, calls = 0;
  };

  SymbolTable &symbols;
  DenseMap<Operation *, Counts> counts;
};

LogicalResult reportTooManyOps(func::FuncOp function, StringRef when);

void inlineCalls(func::FuncOp function, SymbolTable &symbols);

/// Clones the body of `callee`, with its calls inlined, and gives its results.
SmallVector<Value> inlineBody(OpBuilder &builder, func::FuncOp callee,
                              ValueRange arguments, SymbolTable &symbols);

} // namespace mlir::scull

#endif // SCULL_LIB_DIALECT_SCULL_TRANSFORMS_CALLS_H
