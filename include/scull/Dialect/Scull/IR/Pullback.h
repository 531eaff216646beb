//===- Pullback.h - What a derivative rule works with -----------*- C++ -*-===//

#ifndef SCULL_DIALECT_SCULL_IR_PULLBACK_H
#define SCULL_DIALECT_SCULL_IR_PULLBACK_H

#include "scull/Dialect/Scull/IR/Expr.h"

namespace mlir::scull {

/// The cotangents of one backward pass.
class Pullback {
public:
  explicit Pullback(ExprBuilder &builder) : builder(builder) {}

  /// `value` as a term of a formula.
  Expr operator()(Value value) const { return builder(value); }

  /// The cotangent of `value`. A rule runs only if some result has one; any
  /// other result's is null, and stands for zeros.
  Expr of(Value value) const { return builder(cotangents.lookup(value)); }

  /// Whether `value` depends on what is being varied.
  bool varies(Value value) const { return varying.contains(value); }
  void setVarying(Value value) { varying.insert(value); }

  /// Adds `term`, which has the shape of `operand`, to its cotangent.
  void add(Value operand, Expr term) {
    if (term.isNull() || !varies(operand))
      return;
    Value &total = cotangents[operand];
    total = total ? builder(total) + term : term;
  }

private:
  ExprBuilder &builder;
  DenseMap<Value, Value> cotangents;
  DenseSet<Value> varying;
};

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_IR_PULLBACK_H
