//===- ConvolutionSteps.cpp - Steps that slide a window over an image -----===//

#include "Steps.h"

#include "scull/Dialect/Scull/IR/Resizing.h"

#include <numeric>

namespace mlir::scull::fuzz {

/// The result is several times as large, and each element costs a sum.
constexpr int64_t kMaxImageElements = 6000;

Node Generator::slide(Node x) {
  // Winograd's form needs more channels than the others are given.
  if (oneIn(16)) {
    Shape paddings = {below(3), below(3), below(3), below(3)};
    x = addArgument({1 + below(2), 48 + below(3), 8 + below(4), 9 + below(4)});
    return apply({x, addArgument({48 + below(3), x.getShape()[1], 3, 3})},
                 [&](Operands v) {
                   return castTo(v[0].apply<ConvOp>(v[1], Shape(), paddings),
                                 element);
                 });
  }
  // Few values happen to be images, so some steps start from one.
  if (x.getRank() < 3 || x.getRank() > 5 ||
      x.getType().getNumElements() > kMaxImageElements ||
      llvm::is_contained(ArrayRef<int64_t>(x.getShape()).drop_front(), 0)) {
    Shape shape = {choose<int64_t>({1, 2, 3}),
                   choose<int64_t>({1, 3, 4, 8, 16, 18})};
    for (int64_t rank = choose<int64_t>({1, 2, 2, 2, 3}), left = rank; left > 0;
         --left)
      shape.push_back(1 + below(rank == 3 ? 5 : 11));
    x = addArgument(shape);
  }
  Shape strides, paddings, dilations, taps;
  Sliding sliding = {.algorithm = oneIn(6) ? "SAME" : "EXPLICIT",
                     .format = oneIn(4) ? "NHWC" : "NCHW"};
  if (oneIn(8))
    return resize(x, sliding.format);
  int64_t kind = below(4);
  for (int64_t axis : llvm::seq(x.getRank() - 2)) {
    // The commonest filters have ways of their own.
    taps.push_back(kind == 0 ? 1 : kind == 1 ? 3 : 1 + below(4));
    strides.push_back(kind < 2 ? 1 : choose<int64_t>({1, 2, 2, 3, 4}));
    dilations.push_back(kind < 2 ? 1 : choose<int64_t>({1, 1, 1, 2, 3}));
    if (sliding.algorithm == "SAME")
      continue;
    int64_t low = below(taps.back()), high = below(taps.back() + (kind > 1));
    int64_t missing = (taps.back() - 1) * dilations.back() + 1 - low -
                      x.getShape()[sliding.getDim(axis)];
    paddings.append({low, std::max(high, missing)});
  }
  sliding.strides = strides;
  sliding.paddings = paddings;
  sliding.dilations = dilations;
  return element.isInteger() || !oneIn(3) ? convolve(x, sliding, taps)
                                          : pool(x, sliding, taps);
}

Node Generator::convolve(Node x, Sliding sliding, const Shape &taps) {
  int64_t channels = x.getShape()[sliding.getChannelDim(x.getRank())];
  sliding.groups = std::gcd(channels, choose<int64_t>({1, 1, 1, 2, channels}));
  int64_t others = choose<int64_t>({1, 1, 2, 5, 16, 19});
  if (sliding.groups * others > 64)
    others = 1;
  bool isTransposed = !element.isInteger() && oneIn(4) &&
                      x.getType().getNumElements() < kMaxImageElements / 16;
  Shape shape = {others * sliding.groups, channels / sliding.groups}, extra;
  llvm::append_range(shape, taps);
  if (isTransposed) {
    shape[0] = channels;
    shape[1] = others;
    for (size_t axis : llvm::seq(taps.size()))
      extra.push_back(
          below(std::max(sliding.getStride(axis), sliding.getDilation(axis))));
    // Padding that was chosen for x could leave nothing of the result.
    sliding.paddings = {};
  }
  return apply({x, addArgument(shape)}, [&](Operands v) {
    if (isTransposed)
      return v[0].apply<ConvTransposeOp>(
          v[1], sliding.strides, sliding.paddings, sliding.algorithm,
          sliding.dilations, sliding.format, sliding.groups, extra, Shape());
    return castTo(sliding.apply<ConvOp>(v[0], v[1]), element);
  });
}

Node Generator::resize(Node x, StringRef format) {
  Shape size;
  SmallVector<double> scale;
  bool hasScale = oneIn(2);
  for (int64_t left = x.getRank() - 2; left > 0; --left) {
    if (hasScale)
      scale.push_back(choose({1.0, 2.0, 2.0, 1.5, 1.3, 3.0}));
    else
      size.push_back(1 + below(12));
  }
  Resizing resizing = {size,
                       scale,
                       !element.isInteger() && oneIn(2) ? "linear" : "nearest",
                       oneIn(3),
                       below(2),
                       format};
  return apply({x},
               [&](Operands v) { return resizing.apply<InterpolateOp>(v[0]); });
}

Node Generator::pool(Node x, const Sliding &sliding, const Shape &taps) {
  bool isMax = oneIn(2), roundsUp = oneIn(4), isExclusive = oneIn(2);
  bool isGlobal = oneIn(8), isAdaptive = oneIn(5);
  ArrayRef<int64_t> none;
  return apply({x}, [&](Operands v) {
    bool slides = !isGlobal && !isAdaptive;
    return v[0].apply<PoolOp>(
        sliding.strides, slides ? sliding.paddings : none, sliding.algorithm,
        slides ? sliding.dilations : none, sliding.format, taps, roundsUp,
        isMax ? "max" : "avg", isExclusive, isGlobal, isAdaptive);
  });
}

} // namespace mlir::scull::fuzz
