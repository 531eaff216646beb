//===- Sliding.h - How a window moves over an image -------------*- C++ -*-===//
//
// An image has a batch, channels and some spatial dimensions. This is what
// convolutions and pools make of the attributes that they share.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_DIALECT_SCULL_IR_SLIDING_H
#define SCULL_DIALECT_SCULL_IR_SLIDING_H

#include "scull/Dialect/Scull/IR/Expr.h"

namespace mlir::scull {

constexpr int64_t kMaxSpatialRank = 6;
/// Of a stride, a dilation, a padding, the groups or a window's length, so that
/// the product of two cannot overflow.
constexpr int64_t kMaxExtent = int64_t(1) << 24;

/// Along one spatial dimension, tap `k` of window `p` is at `p * stride + k *
/// dilation - low`.
struct SlidingAxis {
  /// From the first tap of a window to its last.
  Size getSpan() const { return (taps - 1) * dilation + 1; }

  Size size, taps;
  int64_t stride, dilation;
  Size low, high;
  /// How far the first window may move. It is negative if that does not fit.
  Size room;
  /// The number of windows.
  Size count;
};

struct Sliding {
  /// Takes an op or its adaptor.
  template <typename Op>
  static Sliding of(Op op) {
    Sliding sliding = {op.getStrides(), op.getPaddings(), op.getDilations(),
                       op.getPaddingAlgorithm(), op.getDataFormat()};
    if constexpr (requires { op.getGroups(); }) {
      sliding.groups = op.getGroups();
    } else {
      sliding.kernel = op.getKernelSize();
      sliding.roundsUp = op.getCeilMode();
      if (sliding.strides.empty())
        sliding.strides = sliding.kernel;
    }
    return sliding;
  }

  /// Builds a convolution or a window reduction with these attributes.
  template <typename Op, typename... Operands>
  Expr apply(Expr first, Operands... others) const {
    if constexpr (requires(Op op) { op.getGroups(); })
      return first.apply<Op>(Value(others)..., strides, paddings, algorithm,
                             dilations, format, groups);
    else
      return first.apply<Op>(Value(others)..., strides, paddings, algorithm,
                             dilations, format, kernel, roundsUp);
  }

  /// Checks the attributes against the rank of `x`. The other methods take that
  /// for granted.
  LogicalResult check(ShapeRule &rule, RankedTensorType x) const;
  /// The shape of `x`, with the number of windows for each spatial size.
  FailureOr<SmallVector<int64_t>>
  inferShape(ShapeRule &rule, RankedTensorType x, ArrayRef<int64_t> taps) const;

  bool isChannelsLast() const { return !format.starts_with("NC"); }
  int64_t getChannelDim(int64_t rank) const {
    return isChannelsLast() ? rank - 1 : 1;
  }
  /// The dimension of an image that is its spatial dimension `axis`.
  int64_t getDim(int64_t axis) const {
    return axis + (isChannelsLast() ? 1 : 2);
  }
  int64_t getStride(size_t axis) const {
    return strides.empty() ? 1 : strides[axis];
  }
  int64_t getDilation(size_t axis) const {
    return dilations.empty() ? 1 : dilations[axis];
  }
  bool isPadded() const;
  /// Whether a convolution with `filter`, or its transpose, may be computed in
  /// Winograd's form, which rounds in another way.
  bool allowsWinograd(RankedTensorType filter) const;
  /// An axis for each entry of `taps`, of an image that has `sizes`.
  SmallVector<SlidingAxis, 3> getAxes(ArrayRef<Size> sizes,
                                      ArrayRef<Size> taps) const;

  ArrayRef<int64_t> strides, paddings, dilations;
  StringRef algorithm, format;
  /// Of a convolution.
  int64_t groups = 1;
  /// Of a window reduction.
  ArrayRef<int64_t> kernel;
  bool roundsUp = false;
};

/// Checks that `list` is empty, or has an entry from `least` to `kMaxExtent`
/// for each spatial dimension of `x`.
LogicalResult checkExtents(ShapeRule &rule, StringRef name,
                           ArrayRef<int64_t> list, RankedTensorType x,
                           int64_t least);

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_IR_SLIDING_H
