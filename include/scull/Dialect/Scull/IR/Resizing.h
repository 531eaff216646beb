//===- Resizing.h - Where a resized image lies in its source ----*- C++ -*-===//

#ifndef SCULL_DIALECT_SCULL_IR_RESIZING_H
#define SCULL_DIALECT_SCULL_IR_RESIZING_H

#include "scull/Dialect/Scull/IR/Sliding.h"

namespace mlir::scull {

/// From here on an f32 skips integers, so no position is rounded to one.
constexpr int64_t kMaxRoundedSize = int64_t(1) << 24;

/// One spatial dimension. Unless the sizes are equal, the elements of the
/// result are `numerator / denominator` apart in the source.
struct ResizedAxis {
  int64_t dim;
  Size from, to;
  Size numerator, denominator;
};

struct Resizing {
  /// Takes an op or its adaptor.
  template <typename Op>
  static Resizing of(Op op) {
    return {op.getSize(),         op.getScale(),     op.getInterpMethod(),
            op.getAlignCorners(), op.getAlignMode(), op.getDataFormat()};
  }

  template <typename Op, typename... Operands>
  Expr apply(Expr first, Operands... others) const {
    return first.apply<Op>(Value(others)..., size, scale, method, alignsCorners,
                           alignMode, format);
  }

  /// Null on failure. The other methods take success for granted.
  RankedTensorType inferType(ShapeRule &rule, RankedTensorType x) const;
  SmallVector<ResizedAxis, 3> getAxes(ArrayRef<Size> sizes) const;

  bool isLinear() const { return method == "linear"; }
  /// Whether the elements are cells, whose centres are what is placed.
  bool placesCentres() const {
    return isLinear() && !alignsCorners && alignMode == 0;
  }

  ArrayRef<int64_t> size;
  ArrayRef<double> scale;
  StringRef method;
  bool alignsCorners;
  int64_t alignMode;
  StringRef format;
};

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_IR_RESIZING_H
