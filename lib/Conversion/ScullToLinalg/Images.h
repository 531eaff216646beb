//===- Images.h - What convolutions and pools are lowered with --*- C++ -*-===//
//
// The windows of an image are never copied out. They are a view of it, with
// overlapping strides. The image is first put in the order that suits the op,
// and padded, in one pass. scull-choose-layouts then removes the transposes
// between one such op and the next.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_CONVERSION_SCULLTOLINALG_IMAGES_H
#define SCULL_LIB_CONVERSION_SCULLTOLINALG_IMAGES_H

#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Scull/IR/Sliding.h"

namespace mlir::scull {

using SlidingAxes = SmallVector<SlidingAxis, 3>;

/// One dimension of a view.
struct Run {
  Size size, stride;
};

/// Where the elements of an image are in the tensor that holds them.
struct Image {
  /// The view that has these dimensions, and starts at `position`.
  Value view(ImplicitLocOpBuilder &builder, ArrayRef<Run> runs,
             ArrayRef<Size> position = {}) const;

  Value base;
  Size offset;
  Run batch, channels;
  SmallVector<Run, 3> places;
};

/// A window that holds some element of an image.
struct Holder {
  /// The last window that does, and the tap that the element is of that.
  Size window, tap;
  /// Whether there are any, if the image is not cut off.
  Value exists;
};

/// The windows that hold an element are `windowStep` apart, and its taps in
/// them `tapStep`.
struct Overlap {
  explicit Overlap(const SlidingAxis &axis);
  /// For the element at `place`, which is a value of a linalg op's body.
  Holder find(ImplicitLocOpBuilder &body, Size place) const;

  SlidingAxis axis;
  int64_t tapStep, windowStep;
};

/// Arranges the images of one function. A forward op and its gradients share
/// one padded copy.
class Images {
public:
  Images(ImplicitLocOpBuilder &builder, std::function<Value(Value)> get)
      : b(builder), get(std::move(get)) {}

  /// The axes of windows of `taps` in `x`, which are checked to fit.
  SlidingAxes getAxes(const Sliding &sliding, Value x, ArrayRef<Size> taps);
  /// Checks that `y` has the batch of `x`, `channels`, and a place for each
  /// window.
  void checkWindows(const Sliding &sliding, Value y, Value x, Size channels,
                    const SlidingAxes &axes);

  /// `x` with its channels last or first, and with `filler` before and after
  /// each spatial dimension. Given no `filler`, its base is no larger than it.
  Image arrange(const Sliding &sliding, Value x, bool channelsLast,
                ArrayRef<std::pair<Size, Size>> padding = {},
                TypedAttr filler = {});
  /// The same, with the padding that the windows of `axes` reach.
  Image arrangeFor(const Sliding &sliding, Value x, bool channelsLast,
                   const SlidingAxes &axes, TypedAttr filler);
  /// Puts a result that has its channels last or first in the op's own order.
  Value restore(const Sliding &sliding, Value result, bool channelsLast);

  /// For when later ops lie in another region.
  void forgetCopies() { copies.clear(); }

  ImplicitLocOpBuilder &b;
  /// The converted form of an operand.
  std::function<Value(Value)> get;

private:
  struct Copy {
    SmallVector<int64_t> order;
    SmallVector<std::pair<Size, Size>> padding;
    TypedAttr filler;
    Value tensor;
  };
  DenseMap<Value, SmallVector<Copy, 1>> copies;
};

/// Whether vectors are better filled along `channels` than along a row of
/// `width` places. It must not depend on the batch, since it orders sums.
bool prefersChannels(Size channels, Size width);

/// A view of `tensor`, which keeps it from being computed inside its users. One
/// that runs across its channels would have to gather all that it reads by
/// index.
Value keepApart(ImplicitLocOpBuilder &builder, Value tensor);

/// `tiled` in the shape `whole`, cut down to `sizes`.
Value joinTiles(ImplicitLocOpBuilder &builder, Value tiled,
                ArrayRef<Size> whole, ArrayRef<Size> sizes);

/// `places`, after `batch` and with `channels` last or first.
template <typename T>
SmallVector<T> inImageOrder(T batch, ArrayRef<T> channels, ArrayRef<T> places,
                            bool channelsLast) {
  SmallVector<T> all = {batch};
  llvm::append_range(all, channelsLast ? places : channels);
  llvm::append_range(all, channelsLast ? channels : places);
  return all;
}

/// `size`, for arithmetic inside the body of a linalg op.
inline Size within(ImplicitLocOpBuilder &body, Size size) {
  return {body, size.toFoldResult(body)};
}
inline Size getLoopIndex(ImplicitLocOpBuilder &body, size_t loop) {
  return {body, linalg::IndexOp::create(body, loop).getResult()};
}
/// Whether `mask` is set, and `index` is from 0 to less than `end`.
Value andBelow(ImplicitLocOpBuilder &body, Value mask, Size index, Size end);

Value convertSliding(Images &images, ConvOp op);
Value convertSliding(Images &images, ConvInputGradOp op);
Value convertSliding(Images &images, ConvFilterGradOp op);
Value convertSliding(Images &images, ReduceWindowSumOp op);
Value convertSliding(Images &images, ReduceWindowMaxOp op);
Value convertSliding(Images &images, FindInWindowOp op);
Value convertSliding(Images &images, SpreadWindowOp op);

} // namespace mlir::scull

#endif // SCULL_LIB_CONVERSION_SCULLTOLINALG_IMAGES_H
