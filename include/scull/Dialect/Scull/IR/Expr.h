//===- Expr.h - Formulas over scull tensors ---------------------*- C++ -*-===//
//
// Lets decompositions and derivative rules read like the mathematics that they
// implement: `select(abs(r) <= delta, r * r * 0.5, ...)` builds scull ops.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_DIALECT_SCULL_IR_EXPR_H
#define SCULL_DIALECT_SCULL_IR_EXPR_H

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Support/Size.h"

namespace mlir::scull {

/// A tensor together with the builder that ops on it go to. It may be null.
class Expr {
public:
  Expr() = default;
  Expr(ExprBuilder &builder, Value value) : builder(&builder), value(value) {}

  operator Value() const { return value; }
  bool isNull() const { return !value; }
  ExprBuilder &getBuilder() const { return *builder; }
  RankedTensorType getType() const { return getTensorType(value); }
  int64_t getRank() const { return getType().getRank(); }

  /// A number of rank 0 with this tensor's element type.
  Expr number(double number) const;

  /// Builds an op whose first operand is this tensor.
  template <typename Op, typename... Args>
  Expr apply(Args &&...args) const;

private:
  ExprBuilder *builder = nullptr;
  Value value;
};

/// An operand that is a tensor, or a number that takes its neighbour's type.
class ExprOrNumber {
public:
  ExprOrNumber(Expr expr) : expr(expr) {}
  ExprOrNumber(double number) : number(number) {}
  Expr beside(const ExprOrNumber &other) const {
    return expr.isNull() ? other.expr.number(number) : expr;
  }

private:
  Expr expr;
  double number = 0;
};

class ExprBuilder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  Expr operator()(Value value) { return {*this, value}; }

  /// Builds an op with one result, folded where it can be.
  template <typename Op, typename... Args>
  Expr make(Args &&...args) {
    return {*this, createOrFold<Op>(std::forward<Args>(args)...)};
  }

  Expr number(double number, Type elementType);
  Expr constant(TypedAttr number);
  SmallVector<Size> getSizes(Value tensor);
  /// Builds an op whose result has `sizes`, which are passed after `args`.
  template <typename Op, typename... Args>
  Expr makeSized(ArrayRef<Size> sizes, Type elementType, Args &&...args) {
    auto [shape, dynamic] = decomposeMixedValues(toFoldResults(*this, sizes));
    return make<Op>(RankedTensorType::get(shape, elementType),
                    std::forward<Args>(args)..., dynamic);
  }
  /// The size of each `?` of `tensor`.
  SmallVector<Value> getDynamicSizes(Value tensor);
};

template <typename Op, typename... Args>
Expr Expr::apply(Args &&...args) const {
  return builder->make<Op>(value, std::forward<Args>(args)...);
}

Expr operator+(ExprOrNumber x, ExprOrNumber y);
Expr operator-(ExprOrNumber x, ExprOrNumber y);
Expr operator*(ExprOrNumber x, ExprOrNumber y);
Expr operator/(ExprOrNumber x, ExprOrNumber y);
Expr operator<(ExprOrNumber x, ExprOrNumber y);
Expr operator<=(ExprOrNumber x, ExprOrNumber y);
Expr operator>(ExprOrNumber x, ExprOrNumber y);
Expr operator>=(ExprOrNumber x, ExprOrNumber y);
Expr equal(ExprOrNumber x, ExprOrNumber y);
Expr pow(ExprOrNumber x, ExprOrNumber y);
/// At least one of `x` and `y` is a tensor.
Expr select(Expr mask, ExprOrNumber x, ExprOrNumber y);
inline Expr operator&(Expr x, Expr y) { return x.apply<AndOp>(y); }
inline Expr operator|(Expr x, Expr y) { return x.apply<OrOp>(y); }
inline Expr operator~(Expr x) { return x.apply<NotOp>(); }
inline Expr operator-(Expr x) { return x.apply<NegOp>(); }
inline Expr abs(Expr x) { return x.apply<AbsOp>(); }
inline Expr sign(Expr x) { return x.apply<SignOp>(); }
inline Expr square(Expr x) { return x * x; }
inline Expr sqrt(Expr x) { return x.apply<SqrtOp>(); }
inline Expr exp(Expr x) { return x.apply<ExpOp>(); }
inline Expr log(Expr x) { return x.apply<LogOp>(); }
inline Expr tanh(Expr x) { return x.apply<TanhOp>(); }
inline Expr sigmoid(Expr x) { return x.apply<SigmoidOp>(); }
inline Expr sum(Expr x, ArrayRef<int64_t> axes, bool keepDims) {
  return x.apply<ReduceSumOp>(axes, keepDims);
}
inline Expr mean(Expr x, ArrayRef<int64_t> axes, bool keepDims) {
  return x.apply<ReduceMeanOp>(axes, keepDims);
}
inline Expr contract(Expr lhs, Expr rhs, ArrayRef<int64_t> lhsBatch,
                     ArrayRef<int64_t> rhsBatch, ArrayRef<int64_t> lhsSummed,
                     ArrayRef<int64_t> rhsSummed) {
  return lhs.apply<ContractOp>(rhs, lhsBatch, rhsBatch, lhsSummed, rhsSummed);
}
inline Expr stopGradient(Expr x) { return x.apply<StopGradientOp>(); }
/// `x`, with the derivatives of `formula`.
inline Expr straightThrough(Expr x, Expr formula) {
  return x.apply<StraightThroughOp>(formula);
}

Expr castTo(Expr x, Type elementType);
/// `x` as a `type` that differs from its own only in which sizes are `?`.
Expr withType(Expr x, RankedTensorType type);
Expr broadcastLike(Expr x, Value like, int64_t axis = -1);
Expr sumLike(Expr x, Value like, int64_t axis = -1);
Expr reshape(Expr x, ArrayRef<Size> sizes);
Expr reshapeLike(Expr x, Value like);
/// `x`, with its dimension `from` at `to`. Both count from the front.
Expr moveAxis(Expr x, int64_t from, int64_t to);
/// `x`, once it is checked to have the shape of `like`.
inline Expr shapedAs(Expr x, Value like) { return x.apply<SameShapeOp>(like); }
inline Expr zerosLike(Expr like) { return broadcastLike(like.number(0), like); }
/// How many elements of `x` a reduction along `axes` combines.
Expr countAlong(Expr x, ArrayRef<int64_t> axes);

/// Whether `value` has `type`, but for which sizes are `?`.
bool fits(Value value, Type type);

/// Builds the decomposition of `op`. Fails if the results do not fit the op's.
FailureOr<SmallVector<Value>> decompose(DecomposableOpInterface op,
                                        ExprBuilder &builder);

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_IR_EXPR_H
