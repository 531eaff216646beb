//===- ConvolutionOps.cpp - Convolutions ----------------------------------===//

#include "Rules.h"

#include "scull/Dialect/Scull/IR/Products.h"
#include "scull/Dialect/Scull/IR/Sliding.h"
#include "scull/Support/Limits.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

static LogicalResult checkOperands(ShapeRule &rule, const Sliding &sliding,
                                   RankedTensorType x,
                                   RankedTensorType filter) {
  if (failed(rule.checkElementTypes({"x", x}, {"filter", filter})) ||
      failed(sliding.check(rule, x)))
    return failure();
  if (x.getRank() != filter.getRank())
    return rule.fail("x (", formatShape(x.getShape()), ") and filter (",
                     formatShape(filter.getShape()),
                     ") must have the same rank");
  if (!filter.isDynamicDim(0) && filter.getDimSize(0) % sliding.groups != 0)
    return rule.fail("groups (", sliding.groups,
                     ") must divide dimension 0 of filter (",
                     filter.getDimSize(0), ")");
  int64_t channels = x.getDimSize(sliding.getChannelDim(x.getRank()));
  if (ShapedType::isStatic(channels) && channels % sliding.groups != 0)
    return rule.fail("groups (", sliding.groups,
                     ") must divide the channels of x (", channels, ")");
  return success();
}

/// Yields the types of the gradients, if dout has the type `out` of the result.
template <typename Adaptor>
static LogicalResult yieldGradients(ShapeRule &rule, Adaptor op,
                                    RankedTensorType out,
                                    std::initializer_list<Type> types) {
  if (!out || !rule.unify({"dout", op.getDout()}, {"the result", out}))
    return failure();
  return rule.yield(types);
}

//===----------------------------------------------------------------------===//
// conv
//===----------------------------------------------------------------------===//

template <typename Adaptor>
static RankedTensorType inferConv(ShapeRule &rule, Adaptor op) {
  Sliding sliding = Sliding::of(op);
  RankedTensorType x = getTensorType(op.getX()),
                   filter = getTensorType(op.getFilter());
  if (failed(checkOperands(rule, sliding, x, filter)))
    return {};
  int64_t dim = sliding.getChannelDim(x.getRank());
  if (!x.isDynamicDim(dim) && !filter.isDynamicDim(1) &&
      x.getDimSize(dim) / sliding.groups != filter.getDimSize(1)) {
    (void)rule.fail("dimension 1 of filter (", filter.getDimSize(1),
                    ") must be the channels of x (", x.getDimSize(dim),
                    ") over groups (", sliding.groups, ")");
    return {};
  }
  auto shape = sliding.inferShape(rule, x, filter.getShape().drop_front(2));
  if (failed(shape))
    return {};
  (*shape)[dim] = filter.getDimSize(0);
  return x.clone(*shape, getProductType(x.getElementType()));
}

LogicalResult ConvOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(inferConv(rule, op));
}

LogicalResult ConvInputGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return yieldGradients(rule, op, inferConv(rule, op), {op.getX().getType()});
}

LogicalResult ConvFilterGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return yieldGradients(rule, op, inferConv(rule, op),
                        {op.getFilter().getType()});
}

LogicalResult ConvGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return yieldGradients(rule, op, inferConv(rule, op),
                        {op.getX().getType(), op.getFilter().getType()});
}

// sum(conv(x, filter) * dout) is linear in each of the three, and each
// primitive is its gradient with respect to one.

void ConvOp::pullBack(Pullback &p) {
  Sliding sliding = Sliding::of(*this);
  Expr x = p(getX()), filter = p(getFilter()), d = p.of(getOut());
  p.add(x, sliding.apply<ConvInputGradOp>(x, filter, d));
  p.add(filter, sliding.apply<ConvFilterGradOp>(x, filter, d));
}

void ConvInputGradOp::pullBack(Pullback &p) {
  Sliding sliding = Sliding::of(*this);
  Expr filter = p(getFilter()), dout = p(getDout()), d = p.of(getOut());
  p.add(filter, sliding.apply<ConvFilterGradOp>(d, filter, dout));
  p.add(dout, sliding.apply<ConvOp>(d, filter));
}

void ConvFilterGradOp::pullBack(Pullback &p) {
  Sliding sliding = Sliding::of(*this);
  Expr x = p(getX()), dout = p(getDout()), d = p.of(getOut());
  p.add(x, sliding.apply<ConvInputGradOp>(x, d, dout));
  p.add(dout, sliding.apply<ConvOp>(x, d));
}

static SmallVector<Value> buildGradients(const Sliding &sliding, Expr x,
                                         Value filter, Value dout) {
  return {sliding.apply<ConvInputGradOp>(x, filter, dout),
          sliding.apply<ConvFilterGradOp>(x, filter, dout)};
}

SmallVector<Value> ConvGradOp::decompose(ExprBuilder &b) {
  return buildGradients(Sliding::of(*this), b(getX()), getFilter(), getDout());
}

//===----------------------------------------------------------------------===//
// depthwise_conv
//===----------------------------------------------------------------------===//

template <typename Adaptor>
static RankedTensorType inferDepthwise(ShapeRule &rule, Adaptor op) {
  RankedTensorType out = inferConv(rule, op), x = getTensorType(op.getX());
  if (!out)
    return {};
  int64_t channels = x.getDimSize(Sliding::of(op).getChannelDim(x.getRank()));
  int64_t each = ShapedType::isStatic(channels)
                     ? channels / op.getGroups()
                     : getTensorType(op.getFilter()).getDimSize(1);
  if (each == 1 || ShapedType::isDynamic(each))
    return out;
  (void)rule.fail("each of the groups (", op.getGroups(),
                  ") must have one channel, but has ", each);
  return {};
}

/// `filter`, once it is checked to have one channel in each group.
static Expr withOneChannel(Expr filter) {
  SmallVector<Size> sizes = filter.getBuilder().getSizes(filter);
  return std::exchange(sizes[1], 1).is(1) ? filter : reshape(filter, sizes);
}

LogicalResult DepthwiseConvOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(inferDepthwise(rule, op));
}

SmallVector<Value> DepthwiseConvOp::decompose(ExprBuilder &b) {
  return {Sliding::of(*this).apply<ConvOp>(b(getX()),
                                           withOneChannel(b(getFilter())))};
}

LogicalResult DepthwiseConvGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return yieldGradients(rule, op, inferDepthwise(rule, op),
                        {op.getX().getType(), op.getFilter().getType()});
}

SmallVector<Value> DepthwiseConvGradOp::decompose(ExprBuilder &b) {
  return buildGradients(Sliding::of(*this), b(getX()),
                        withOneChannel(b(getFilter())), getDout());
}

//===----------------------------------------------------------------------===//
// conv_transpose
//===----------------------------------------------------------------------===//

static int64_t getOrZero(ArrayRef<int64_t> list, size_t index) {
  return list.empty() ? 0 : list[index];
}

/// The least size that `conv` turns into `axis.size`.
static Size getTransposedSize(const SlidingAxis &axis) {
  return (axis.size - 1) * axis.stride +
         (axis.getSpan() - axis.low - axis.high);
}

template <typename Adaptor>
static LogicalResult inferTransposedSize(ShapeRule &rule, Adaptor op,
                                         size_t index, int64_t &size) {
  Sliding sliding = Sliding::of(op);
  ArrayRef<int64_t> taps =
      getTensorType(op.getFilter()).getShape().drop_front(2);
  int64_t stride = sliding.getStride(index);
  int64_t extra = getOrZero(op.getOutputPadding(), index);
  if (extra >= std::max(stride, sliding.getDilation(index)))
    return rule.fail("output_padding (", extra,
                     ") must be less than the stride or the dilation");
  if (extra != 0 && !op.getOutputSize().empty())
    return rule.fail("takes output_padding or output_size, but not both");
  if (size == 0 || size > kMaxTensorBytes / stride)
    return rule.fail("a spatial size of x must be from 1 to 2^50 over the "
                     "stride, but is ",
                     size);
  if (ShapedType::isStatic(taps[index]) &&
      (taps[index] < 1 || taps[index] > kMaxExtent))
    return rule.fail("the length of a window must be from 1 to 2^24, not ",
                     taps[index]);
  // A `?` is at least 1.
  bool isKnown = std::min(size, taps[index]) > 0;
  SlidingAxis axis = sliding.getAxes(
      SmallVector<Size>(taps.size() + 2, std::max<int64_t>(size, 1)),
      SmallVector<Size>(taps.size(), std::max<int64_t>(taps[index], 1)))[index];
  int64_t least = getTransposedSize(axis).getStatic() + extra;
  if (isKnown && least < 0)
    return rule.fail("the padding (", axis.low.getStatic(), " and ",
                     axis.high.getStatic(), ") leaves a size of ", least);
  if (op.getOutputSize().empty()) {
    size = isKnown ? least : ShapedType::kDynamic;
    return success();
  }
  size = op.getOutputSize()[index];
  if (size < least)
    return rule.fail("output_size must be at least ", least, ", but is ", size);
  if (isKnown && size >= least + stride)
    return rule.fail("output_size must be less than ", least + stride,
                     ", but is ", size);
  return success();
}

template <typename Adaptor>
static FailureOr<RankedTensorType> inferTransposed(ShapeRule &rule,
                                                   Adaptor op) {
  Sliding sliding = Sliding::of(op);
  RankedTensorType x = getTensorType(op.getX()),
                   filter = getTensorType(op.getFilter());
  if (failed(checkOperands(rule, sliding, x, filter)) ||
      failed(
          checkExtents(rule, "output_padding", op.getOutputPadding(), x, 0)) ||
      failed(checkExtents(rule, "output_size", op.getOutputSize(), x, 1)))
    return failure();
  SmallVector<int64_t> shape(x.getShape());
  int64_t &channels = shape[sliding.getChannelDim(x.getRank())];
  if (failed(verifyCompatibleDims({channels, filter.getDimSize(0)})))
    return rule.fail("dimension 0 of filter (", filter.getDimSize(0),
                     ") must be the channels of x (", channels, ")");
  channels = filter.getDimSize(1);
  if (channels > kMaxTensorBytes / sliding.groups)
    return rule.fail("would have more than 2^50 channels");
  if (ShapedType::isStatic(channels))
    channels *= sliding.groups;
  for (int64_t axis : llvm::seq(x.getRank() - 2))
    if (failed(
            inferTransposedSize(rule, op, axis, shape[sliding.getDim(axis)])))
      return failure();
  return x.clone(shape);
}

LogicalResult ConvTransposeOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(inferTransposed(rule, op).value_or(nullptr));
}

LogicalResult ConvTransposeGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return yieldGradients(rule, op, inferTransposed(rule, op).value_or(nullptr),
                        {op.getX().getType(), op.getFilter().getType()});
}

namespace {
/// The convolution whose adjoint a transposed one is.
struct Adjoint {
  template <typename Op>
  Adjoint(ExprBuilder &b, Op op);

  Expr getZeros(ArrayRef<Size> shape) const {
    return x.getBuilder().makeSized<BroadcastToOp>(
        shape, x.getType().getElementType(), x.number(0));
  }
  Expr crop(Expr whole, ArrayRef<Value> start, ArrayRef<Size> shape) const {
    return x.getBuilder().makeSized<WindowOp>(
        shape, x.getType().getElementType(), whole, start, steps);
  }

  Sliding sliding;
  /// Its result: x, with zeros for the windows that `output_padding` adds.
  Expr x;
  bool isExtended = false;
  /// Of the transposed convolution's result.
  SmallVector<Size> sizes;
  /// "SAME" does not mean the same to both. So its padding is a part of the
  /// image, in which the result starts at `offsets`.
  bool isCropped;
  SmallVector<Size> imageSizes;
  SmallVector<Value> offsets;
  SmallVector<int64_t> steps;
};
} // namespace

template <typename Op>
Adjoint::Adjoint(ExprBuilder &b, Op op)
    : sliding(Sliding::of(op)), x(b(op.getX())), sizes(b.getSizes(x)),
      isCropped(sliding.algorithm == "SAME"),
      offsets(sizes.size(), Size(0).toValue(b)), steps(sizes.size(), 1) {
  SmallVector<Size> filter = b.getSizes(op.getFilter());
  auto axes = sliding.getAxes(sizes, ArrayRef(filter).drop_front(2));
  sizes[sliding.getChannelDim(x.getRank())] = filter[1] * sliding.groups;
  imageSizes = sizes;
  SmallVector<int64_t> none(sizes.size(), 0), added = none;
  for (auto [index, axis] : llvm::enumerate(axes)) {
    int64_t dim = sliding.getDim(static_cast<int64_t>(index));
    int64_t extra = getOrZero(op.getOutputPadding(), index);
    sizes[dim] = op.getOutputSize().empty() ? getTransposedSize(axis) + extra
                                            : op.getOutputSize()[index];
    imageSizes[dim] = sizes[dim] + (isCropped ? axis.low + axis.high : 0);
    offsets[dim] = axis.low.toValue(b);
    added[dim] = extra / axis.stride;
  }
  isExtended = added != none;
  if (isExtended)
    x = x.apply<PadOp>(none, added, TypedAttr());
  sliding.algorithm = "EXPLICIT";
}

SmallVector<Value> ConvTransposeOp::decompose(ExprBuilder &b) {
  Adjoint adjoint(b, *this);
  Expr out = adjoint.sliding.apply<ConvInputGradOp>(
      adjoint.getZeros(adjoint.imageSizes), getFilter(), adjoint.x);
  return {adjoint.isCropped ? adjoint.crop(out, adjoint.offsets, adjoint.sizes)
                            : out};
}

SmallVector<Value> ConvTransposeGradOp::decompose(ExprBuilder &b) {
  Adjoint adjoint(b, *this);
  Expr image = shapedAs(b(getDout()), adjoint.getZeros(adjoint.sizes));
  if (adjoint.isCropped)
    image = image.apply<PlaceOp>(adjoint.getZeros(adjoint.imageSizes),
                                 adjoint.offsets, adjoint.steps);
  Expr dx =
      shapedAs(adjoint.sliding.apply<ConvOp>(image, getFilter()), adjoint.x);
  if (adjoint.isExtended)
    dx = adjoint.crop(dx, SmallVector<Value>(dx.getRank(), Size(0).toValue(b)),
                      b.getSizes(getX()));
  return {dx, adjoint.sliding.apply<ConvFilterGradOp>(image, getFilter(),
                                                      adjoint.x)};
}
