//===- ShapeRule.h - Building blocks of shape inference ---------*- C++ -*-===//

#ifndef SCULL_DIALECT_SCULL_IR_SHAPERULE_H
#define SCULL_DIALECT_SCULL_IR_SHAPERULE_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Value.h"

namespace mlir::scull {

inline RankedTensorType getTensorType(Value value) {
  return cast<RankedTensorType>(value.getType());
}

/// `axis`, which is in range, counted from the front.
inline int64_t wrapAxis(int64_t axis, int64_t rank) {
  return axis < 0 ? axis + rank : axis;
}
SmallVector<int64_t> wrapAxes(ArrayRef<int64_t> axes, int64_t rank);

/// The dimension of a tensor of `fullRank` that the first dimension of one of
/// `rank` meets, when it is placed at `axis`.
int64_t getPlacementStart(int64_t rank, int64_t fullRank, int64_t axis);

/// Checks an op's operands and collects its result types. Errors name the op,
/// the rule and the values. Methods that give a type give null on failure.
class ShapeRule {
public:
  /// An operand or result, with the name that errors call it by.
  struct Named {
    Named(StringRef name, Value value) : Named(name, getTensorType(value)) {}
    Named(StringRef name, RankedTensorType type) : name(name), type(type) {}
    StringRef name;
    RankedTensorType type;
  };

  ShapeRule(StringRef opName, std::optional<Location> loc)
      : opName(opName), loc(loc) {}
  /// Errors name the op that the user wrote, if `op` was derived from one.
  explicit ShapeRule(Operation *op);

  template <typename... Args>
  LogicalResult fail(Args &&...args) const {
    return emitOptionalError(loc, "'", opName, "' op ",
                             std::forward<Args>(args)...);
  }

  /// Appends a result type, or fails if it is null.
  LogicalResult yield(Type type);
  LogicalResult yield(std::initializer_list<Type> types);
  ArrayRef<Type> getResults() const { return results; }
  /// Checks the types that an op declares against those yielded.
  LogicalResult checkResults(TypeRange declared) const;

  LogicalResult checkElementTypes(Named a, Named b) const;
  /// Checks that `value` could be an element of `type`.
  LogicalResult checkNumber(TypedAttr value, RankedTensorType type) const;
  LogicalResult checkAxis(int64_t axis, int64_t rank) const;
  LogicalResult checkAxes(StringRef name, ArrayRef<int64_t> axes,
                          int64_t rank) const;
  /// Checks that `part`, placed at `axis`, can be repeated to fill `whole`.
  LogicalResult checkStretch(Named part, Named whole, int64_t axis) const;

  /// The most precise type that describes both operands.
  RankedTensorType unify(Named a, Named b) const;
  /// The shape that both operands stretch to, with the elements of `a`.
  RankedTensorType broadcastShapes(Named a, Named b, int64_t axis) const;
  RankedTensorType broadcast(Value x, Value y, int64_t axis) const;
  RankedTensorType reduce(Value x, ArrayRef<int64_t> axes, bool keepDims,
                          bool allowEmpty = true) const;
  RankedTensorType reduceMatrix(Value x, int64_t axis) const;

private:
  FailureOr<int64_t> place(Named part, Named whole, int64_t axis) const;

  StringRef opName;
  std::optional<Location> loc;
  SmallVector<Type, 2> results;
};

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_IR_SHAPERULE_H
