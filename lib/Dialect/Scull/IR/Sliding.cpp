//===- Sliding.cpp - How a window moves over an image ---------------------===//

#include "scull/Dialect/Scull/IR/Sliding.h"

#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

static LogicalResult checkRange(ShapeRule &rule, StringRef name,
                                ArrayRef<int64_t> list, int64_t least) {
  for (int64_t entry : list)
    if (entry < least || entry > kMaxExtent)
      return rule.fail(name, " must be from ", least, " to 2^24, not ", entry);
  return success();
}

LogicalResult scull::checkExtents(ShapeRule &rule, StringRef name,
                                  ArrayRef<int64_t> list, RankedTensorType x,
                                  int64_t least) {
  if (!list.empty() && std::ssize(list) != x.getRank() - 2)
    return rule.fail(name, " must have one entry for each of x's ",
                     countOf(x.getRank() - 2, "spatial dimension"),
                     ", but has ", list.size());
  return checkRange(rule, name, list, least);
}

LogicalResult Sliding::check(ShapeRule &rule, RankedTensorType x) const {
  static constexpr std::array<StringRef, 6> kFormats = {"NCL", "NCHW", "NCDHW",
                                                        "NLC", "NHWC", "NDHWC"};
  int64_t rank = x.getRank() - 2;
  if (rank < 1 || rank > kMaxSpatialRank)
    return rule.fail("x must have a batch, channels and 1 to ", kMaxSpatialRank,
                     " spatial dimensions, but has rank ", x.getRank());
  if (!llvm::is_contained(kFormats, format))
    return rule.fail("data_format must be one of ", kFormats, ", but is '",
                     format, "'");
  if (!llvm::is_contained({"EXPLICIT", "SAME", "VALID"}, algorithm))
    return rule.fail("padding_algorithm must be EXPLICIT, SAME or VALID, but "
                     "is '",
                     algorithm, "'");
  if (!llvm::is_contained<int64_t>({0, rank, 2 * rank}, std::ssize(paddings)))
    return rule.fail("paddings must have one entry or two for each of x's ",
                     countOf(rank, "spatial dimension"), ", but has ",
                     paddings.size());
  if (algorithm != "EXPLICIT" && llvm::any_of(paddings, std::identity()))
    return rule.fail("paddings must be 0 with the padding_algorithm ",
                     algorithm);
  return failure(failed(checkExtents(rule, "kernel_size", kernel, x, 1)) ||
                 failed(checkExtents(rule, "strides", strides, x, 1)) ||
                 failed(checkExtents(rule, "dilations", dilations, x, 1)) ||
                 failed(checkRange(rule, "paddings", paddings, 0)) ||
                 failed(checkRange(rule, "groups", groups, 1)));
}

bool Sliding::isPadded() const {
  return algorithm == "SAME" || llvm::any_of(paddings, std::identity());
}

bool Sliding::allowsWinograd(RankedTensorType filter) const {
  // With fewer, its transforms never pay.
  constexpr int64_t kLeastChannels = 32;
  auto isOne = [](int64_t number) { return number == 1; };
  ArrayRef<int64_t> shape = filter.getShape();
  return isa<FloatType>(filter.getElementType()) && groups == 1 &&
         shape.drop_front(2) == ArrayRef<int64_t>{3, 3} &&
         std::min(shape[0], shape[1]) >= kLeastChannels &&
         llvm::all_of(strides, isOne) && llvm::all_of(dilations, isOne);
}

SmallVector<SlidingAxis, 3> Sliding::getAxes(ArrayRef<Size> sizes,
                                             ArrayRef<Size> taps) const {
  SmallVector<SlidingAxis, 3> axes;
  for (size_t index : llvm::seq(taps.size())) {
    SlidingAxis axis = {sizes[getDim(static_cast<int64_t>(index))], taps[index],
                        getStride(index), getDilation(index)};
    Size span = axis.getSpan();
    if (algorithm == "SAME") {
      // The elements of the image from the start of the last window on.
      Size rest = axis.stride == 1
                      ? 1
                      : (axis.size + (axis.stride - 1)) % axis.stride + 1;
      Size total = max(span - rest, 0);
      axis.low = total / 2;
      axis.high = total - axis.low;
    } else if (!paddings.empty()) {
      size_t each = paddings.size() / taps.size();
      axis.low = paddings[index * each];
      axis.high = paddings[index * each + each - 1];
    }
    // Kept apart, so that a `?` that nothing is added to stays the same value.
    Size added = axis.low + axis.high - span + (roundsUp ? axis.stride - 1 : 0);
    axis.room = axis.size + added;
    axis.count = axis.stride == 1 ? axis.size + (added + 1)
                                  : max(axis.room, 0) / axis.stride + 1;
    axes.push_back(axis);
  }
  return axes;
}

FailureOr<SmallVector<int64_t>>
Sliding::inferShape(ShapeRule &rule, RankedTensorType x,
                    ArrayRef<int64_t> taps) const {
  auto orOne = [](ArrayRef<int64_t> sizes) {
    return llvm::map_to_vector(sizes, [](int64_t size) {
      return Size(ShapedType::isStatic(size) ? size : 1);
    });
  };
  for (Size length : orOne(taps))
    if (failed(
            checkRange(rule, "the length of a window", length.getStatic(), 1)))
      return failure();
  SmallVector<int64_t> shape(x.getShape());
  for (auto [index, axis] :
       llvm::enumerate(getAxes(orOne(shape), orOne(taps)))) {
    int64_t dim = getDim(static_cast<int64_t>(index)), &size = shape[dim];
    if (ShapedType::isDynamic(size) || ShapedType::isDynamic(taps[index])) {
      size = ShapedType::kDynamic;
      continue;
    }
    if (axis.room.getStatic() < 0)
      return rule.fail("a window that spans ", axis.getSpan().getStatic(),
                       " does not fit in dimension ", dim, " of x (", size,
                       ") and its padding (", axis.low.getStatic(), " and ",
                       axis.high.getStatic(), ")");
    size = axis.count.getStatic();
  }
  return shape;
}
