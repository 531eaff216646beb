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

  /// The cotangent of `value`. A rule runs only if some result has one, and
  /// that of any other is zeros.
  Expr of(Value value) const {
    return has(value) ? builder(cotangents.lookup(value))
                      : zerosLike(builder(value));
  }
  /// Zeros times an infinite slope are NaN, so a rule may want to skip them.
  bool has(Value value) const { return cotangents.contains(value); }

  /// Whether `value` depends on what is being varied.
  bool varies(Value value) const { return varying.contains(value); }
  void setVarying(Value value) { varying.insert(value); }

  /// Adds `term`, which must have the type of `operand`, to its cotangent.
  void add(Value operand, Expr term) {
    if (term.isNull() || !varies(operand))
      return;
    if (!fits(term, operand.getType())) {
      misfit = {operand.getType(), term.getType()};
      return;
    }
    Value &total = cotangents[operand];
    total = total ? builder(total) + term : term;
  }

  /// The type of an operand, and the other one of a term that was added to it.
  std::optional<std::pair<Type, Type>> getMisfit() const { return misfit; }

private:
  ExprBuilder &builder;
  DenseMap<Value, Value> cotangents;
  DenseSet<Value> varying;
  std::optional<std::pair<Type, Type>> misfit;
};

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_IR_PULLBACK_H
