//===- Images.cpp - What convolutions and pools are lowered with ----------===//

#include "Images.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Requirements.h"
#include "scull/Dialect/Plan/IR/Storage.h"

#include <numeric>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

bool scull::prefersChannels(Size channels, Size width) {
  // So many fill enough of a vector on any machine.
  constexpr int64_t kEnough = 8;
  return channels.getStaticOr(kEnough) >=
         std::min(width.getStaticOr(kEnough), kEnough);
}

Value scull::keepApart(ImplicitLocOpBuilder &builder, Value tensor) {
  Layout layout = Layout::of(builder, tensor);
  layout.isReshape = false;
  return layout.materialize(builder);
}

Value scull::joinTiles(ImplicitLocOpBuilder &builder, Value tiled,
                       ArrayRef<Size> whole, ArrayRef<Size> sizes) {
  if (llvm::equal(whole, sizes, std::mem_fn(&Size::isSameAs)))
    return buildReshape(builder, tiled, sizes);
  return Layout{tiled, 0, llvm::to_vector(sizes), getDenseStrides(whole)}
      .materialize(builder);
}

Value scull::andBelow(ImplicitLocOpBuilder &body, Value mask, Size index,
                      Size end) {
  return body.createOrFold<arith::AndIOp>(
      body.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult,
                                       index.toValue(body), end.toValue(body)),
      mask);
}

Value Image::view(ImplicitLocOpBuilder &builder, ArrayRef<Run> runs,
                  ArrayRef<Size> position) const {
  Layout layout = {base, offset};
  for (auto [index, place] : llvm::zip(position, places))
    layout.offset = layout.offset + index * place.stride;
  for (const Run &run : runs) {
    layout.sizes.push_back(run.size);
    layout.strides.push_back(run.stride);
  }
  return layout.materialize(builder);
}

Overlap::Overlap(const SlidingAxis &axis)
    : axis(axis), tapStep(axis.stride / std::gcd(axis.stride, axis.dilation)),
      windowStep(axis.dilation / std::gcd(axis.stride, axis.dilation)) {}

// Solves place + low = window * stride + tap * dilation for the least tap.
Holder Overlap::find(ImplicitLocOpBuilder &body, Size place) const {
  Size padded = place + within(body, axis.low);
  int64_t common = axis.stride / tapStep, inverse = 1;
  while (inverse * windowStep % tapStep != 1 % tapStep)
    ++inverse;
  Holder holder = {.exists = arith::ConstantIntOp::create(body, 1, 1)};
  if (common > 1)
    holder.exists = andBelow(body, holder.exists, padded % common, 1);
  padded = padded / common;
  if (windowStep == 1 || tapStep == 1) {
    holder.tap = padded % tapStep;
    holder.window = padded / tapStep;
    return holder;
  }
  holder.tap = padded % tapStep * inverse % tapStep;
  // Division is for numbers that are not negative.
  holder.window =
      (padded + (tapStep - holder.tap) * windowStep) / tapStep - windowStep;
  return holder;
}

SlidingAxes Images::getAxes(const Sliding &sliding, Value x,
                            ArrayRef<Size> taps) {
  for (Size length : taps) {
    requireAtMost(b, 1, length, "a window needs {} tap, but has {}");
    requireAtMost(b, length, kMaxExtent,
                  "a window has {} taps in a row, above the limit of {}");
  }
  SlidingAxes axes = sliding.getAxes(getSizes(b, x), taps);
  for (const SlidingAxis &axis : axes)
    requireAtMost(b, axis.size - axis.room, axis.size,
                  "a window needs an image of size {}, but one has size {}");
  return axes;
}

void Images::checkWindows(const Sliding &sliding, Value y, Value x,
                          Size channels, const SlidingAxes &axes) {
  auto counts = llvm::map_to_vector(axes, std::mem_fn(&SlidingAxis::count));
  for (auto [size, wanted] :
       llvm::zip_equal(getSizes(b, y),
                       inImageOrder<Size>(getSizes(b, x).front(), channels,
                                          counts, sliding.isChannelsLast())))
    requireEqual(b, size, wanted, "has size {} where the windows give {}");
}

/// For each dimension of an image in one order, which it is in the other.
static SmallVector<int64_t> getOrder(Value image, bool fromLast, bool toLast) {
  SmallVector<int64_t> order =
      llvm::to_vector(llvm::seq(getTensorType(image).getRank()));
  if (fromLast != toLast)
    std::rotate(order.begin() + 1, toLast ? order.begin() + 2 : order.end() - 1,
                order.end());
  return order;
}

static Value pad(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<Size> own,
                 ArrayRef<std::pair<Size, Size>> padding, TypedAttr filler) {
  SmallVector<Size> offsets, sizes;
  for (auto [size, ends] : llvm::zip_equal(own, padding)) {
    offsets.push_back(ends.first);
    sizes.push_back(size + (ends.first + ends.second));
  }
  requireShape(b, sizes);
  Value base = buildSplat(b, sizes, filler);
  if (product(own).is(0))
    return base;
  return tensor::InsertSliceOp::create(
      b, tensor, base, toFoldResults(b, offsets), toFoldResults(b, own),
      SmallVector<OpFoldResult>(own.size(), b.getIndexAttr(1)));
}

Image Images::arrange(const Sliding &sliding, Value x, bool channelsLast,
                      ArrayRef<std::pair<Size, Size>> padding,
                      TypedAttr filler) {
  SmallVector<int64_t> order =
      getOrder(x, sliding.isChannelsLast(), channelsLast);
  SmallVector<std::pair<Size, Size>> ends(padding);
  ends.resize(order.size() - 2);
  auto isNone = [](std::pair<Size, Size> both) {
    return both.first.is(0) && both.second.is(0);
  };
  bool isPadded = !llvm::all_of(ends, isNone);
  auto serves = [&](const Copy &copy) {
    auto covers = [](Size has, Size needs) {
      return has.getStaticOr(0) >= needs.getStaticOr(INT64_MAX);
    };
    return copy.order == order && (!isPadded || copy.filler == filler) &&
           llvm::equal(copy.padding, ends, [&](auto has, auto needs) {
             return filler ? covers(has.first, needs.first) &&
                                 covers(has.second, needs.second)
                           : isNone(has);
           });
  };
  SmallVector<Copy, 1> &known = copies[x];
  const Copy *copy = llvm::find_if(known, serves);
  if (copy == known.end()) {
    // Even in the same order, since only a whole tensor can be read by index.
    Value tensor = buildTranspose(b, x, order);
    std::pair<Size, Size> none;
    if (isPadded)
      tensor = pad(b, tensor, getSizes(b, tensor),
                   inImageOrder(none, ArrayRef(none), padding, channelsLast),
                   filler);
    copy = &known.emplace_back(Copy{order, ends, filler, tensor});
  }
  SmallVector<Size> sizes = getSizes(b, copy->tensor);
  Image image = {copy->tensor};
  for (auto [dim, size, stride] :
       llvm::enumerate(sizes, getDenseStrides(sizes))) {
    if (dim == 0)
      image.batch = {size, stride};
    else if (dim == (channelsLast ? sizes.size() - 1 : 1))
      image.channels = {size, stride};
    else
      image.places.push_back({size, stride});
  }
  for (auto [has, needs, place] :
       llvm::zip_equal(copy->padding, ends, image.places))
    if (!has.first.isSameAs(needs.first))
      image.offset = image.offset + (has.first - needs.first) * place.stride;
  return image;
}

Image Images::arrangeFor(const Sliding &sliding, Value x, bool channelsLast,
                         const SlidingAxes &axes, TypedAttr filler) {
  SmallVector<std::pair<Size, Size>> padding;
  for (const SlidingAxis &axis : axes) {
    Size high = axis.high + (sliding.roundsUp ? axis.stride - 1 : 0);
    if (high.isStatic() && axis.room.isStatic())
      high = max(high - axis.room % axis.stride, 0);
    padding.emplace_back(axis.low, high);
  }
  return arrange(sliding, x, channelsLast, padding, filler);
}

Value Images::restore(const Sliding &sliding, Value result, bool channelsLast) {
  Value restored = buildTranspose(
      b, result, getOrder(result, channelsLast, sliding.isChannelsLast()));
  restored.getDefiningOp()->setAttr(kStaysAttr, b.getUnitAttr());
  return restored;
}
