//===- Size.h - Index arithmetic that folds as it goes ----------*- C++ -*-===//

#ifndef SCULL_SUPPORT_SIZE_H
#define SCULL_SUPPORT_SIZE_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"

namespace mlir::scull {

/// An index that is known now or at run time. Arithmetic on known sizes builds
/// no ops, so one formula serves static and size-generic code.
class Size {
public:
  Size(int64_t constant = 0) : constant(constant) {}
  Size(ImplicitLocOpBuilder &builder, OpFoldResult size);

  bool isStatic() const { return !value; }
  /// The size, which must be static.
  int64_t getStatic() const { return constant; }
  int64_t getStaticOr(int64_t guess) const { return value ? guess : constant; }
  bool is(int64_t other) const { return !value && constant == other; }
  bool isSameAs(Size other) const {
    return value == other.value && constant == other.constant;
  }

  Value toValue(ImplicitLocOpBuilder &builder) const;
  OpFoldResult toFoldResult(Builder &builder) const;

  friend Size operator+(Size a, Size b);
  friend Size operator-(Size a, Size b);
  friend Size operator*(Size a, Size b);
  /// Division and remainder are for a >= 0 and b > 0.
  friend Size operator/(Size a, Size b);
  friend Size operator%(Size a, Size b);
  friend Size min(Size a, Size b);
  friend Size max(Size a, Size b);

private:
  template <typename Op>
  static Size build(Size a, Size b);

  ImplicitLocOpBuilder *builder = nullptr;
  Value value;
  int64_t constant = 0;
};

Size min(Size a, Size b);
Size max(Size a, Size b);
inline Size ceilDiv(Size a, Size b) { return (a + (b - 1)) / b; }
inline Size roundUp(Size a, Size step) { return ceilDiv(a, step) * step; }
Size product(ArrayRef<Size> sizes);
/// The strides of a dense, row-major array.
SmallVector<Size> getDenseStrides(ArrayRef<Size> sizes);

SmallVector<Size> toSizes(ImplicitLocOpBuilder &builder,
                          ArrayRef<OpFoldResult> sizes);
SmallVector<OpFoldResult> toFoldResults(Builder &builder, ArrayRef<Size> sizes);

/// The sizes of a tensor or memref, taken from the ops that define its shape
/// wherever there are such, so that asking does not keep the value alive.
SmallVector<Size> getSizes(ImplicitLocOpBuilder &builder, Value shaped);

/// A number that certainly divides `size`; 0 if `size` is 0.
int64_t getKnownDivisor(OpFoldResult size);
/// A number that `size` certainly does not exceed, if one is known.
std::optional<int64_t> getKnownBound(OpFoldResult size);

/// How many bytes one element of `type` takes in memory.
int64_t getElementBytes(Type type);

} // namespace mlir::scull

#endif // SCULL_SUPPORT_SIZE_H
