//===- Convolution.h - A convolution as labelled contractions ---*- C++ -*-===//
//
// Each is a linalg.contract of views. Its result has last the dimension along
// which vectors are best filled, and its sum has last the one that is
// contiguous in the image.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_CONVERSION_SCULLTOLINALG_CONVOLUTION_H
#define SCULL_LIB_CONVERSION_SCULLTOLINALG_CONVOLUTION_H

#include "Images.h"
#include "Signs.h"

namespace mlir::scull::convolution {

/// Names a loop. The last three stand for one along each spatial dimension.
enum Label : uint8_t {
  Batch,
  Group,
  /// A channel of x within its group, and one of the convolution's result.
  Input,
  Output,
  Place,
  Tap = Place + kMaxSpatialRank,
  Residue = Tap + kMaxSpatialRank,
};
using Labels = SmallVector<int>;

/// A tensor whose dimensions have labels.
struct Factor {
  Value tensor;
  Labels labels;
};

/// A view in the making.
struct Runs {
  void add(int label, Run run) {
    labels.push_back(label);
    runs.push_back(run);
  }
  Factor of(ImplicitLocOpBuilder &b, const Image &image,
            ArrayRef<Size> position = {}) const {
    return {image.view(b, runs, position), labels};
  }

  Labels labels;
  SmallVector<Run> runs;
};

/// Along one axis, a transposed convolution is an ordinary one for each
/// residue: the elements whose least tap is the same. These are residues that
/// have equally many taps, and so share a contraction.
struct Residues {
  Size first, count, taps;
  /// The last windows that hold their elements.
  Size firstWindow, windows;
  /// Of a single residue: where its first element is.
  int64_t start = 0;
};

class Convolution {
public:
  template <typename Op>
  Convolution(Images &images, Op op)
      : images(images), b(images.b), sliding(Sliding::of(op)),
        x(images.get(op.getX())), filter(images.get(op.getFilter())),
        type(getSignless(getComputeType(op.getType().getElementType()))),
        isUnsigned(getElementTypeOrSelf(op.getX()).isUnsignedInteger()) {
    findSizes();
  }

  Value buildResult();
  Value buildInputGradient(Value dout);
  Value buildFilterGradient(Value dout);

private:
  void findSizes();
  Size getSize(Label channel) const {
    return channel == Input ? inputs : outputs;
  }
  Labels getSpatial(Label first) const {
    return llvm::to_vector(llvm::seq<int>(first, first + axes.size()));
  }
  /// Whether the filter has one tap, which meets each element of x once.
  bool isPointwise() const;
  /// Whether a result with such channels has one for each group.
  bool isDepthwise(Label channel) const {
    return sliding.groups > 1 && getSize(channel).is(1);
  }
  /// The loops that the channels of a result are made of.
  Labels getChannelLoops(Label channel) const;
  /// Whether a result with such channels has them last.
  bool isLast(Label channel) const;

  /// `image`, whose places are all its windows, as it is.
  Factor takeWhole(Value image, Label channel);
  /// `taps` are the offsets of a window's elements. With none, there is a place
  /// for each of `windows`. A `channel` of size 1 is kept if it is summed.
  Factor takeWindows(const Image &image, Label channel, ArrayRef<Run> windows,
                     ArrayRef<Run> taps, ArrayRef<Size> position = {},
                     bool isSummed = true);
  Factor takeWindowsOfX(bool channelsLast, bool isSummed);
  /// Whether the filter may change, and has its taps where a result with the
  /// channels `kept` wants those.
  bool isGatheredInEachCall(Label kept) const;
  /// For a result that has the channels `kept`. `spatial` counts in taps.
  Factor takeFilter(Label kept, Runs spatial, ArrayRef<Size> position = {});
  Factor takeFilter(Label kept);

  Factor contract(const Factor &lhs, const Factor &rhs, const Labels &kept,
                  const Labels &summed);
  /// A contraction over a window, whose result has the channels `kept`.
  Factor slide(const Factor &windows, const Factor &weights, Label kept);
  /// The image that `result` is, in the op's own order.
  Value finish(const Factor &result, Label channel);
  /// Gives null where the direct form is better.
  Value tryWinograd(Value image, bool isTransposed);

  /// Whether the residues are so few that each can be a contraction of its own.
  bool hasFewResidues() const;
  SmallVector<Residues, 2> findResidues(const SlidingAxis &axis) const;
  Factor computeResidues(const Image &dout, ArrayRef<Size> origin,
                         ArrayRef<Residues> residues);
  Value interleaveFew(ArrayRef<SmallVector<Residues>> residues,
                      ArrayRef<Factor> parts);
  Value interleave(ArrayRef<SmallVector<Residues>> residues,
                   ArrayRef<Factor> parts);

  Images &images;
  ImplicitLocOpBuilder &b;
  Sliding sliding;
  Value x, filter;
  Type type;
  bool isUnsigned;
  SlidingAxes axes;
  /// The channels of each group.
  Size inputs, outputs;
};

template <typename... Lists>
Labels join(const Lists &...lists) {
  Labels all;
  (llvm::append_range(all, lists), ...);
  return all;
}

} // namespace mlir::scull::convolution

#endif // SCULL_LIB_CONVERSION_SCULLTOLINALG_CONVOLUTION_H
