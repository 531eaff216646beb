//===- Convolution.cpp - A convolution and its filter's gradient ----------===//

#include "Convolution.h"

#include "Products.h"
#include "Winograd.h"
#include "scull/Dialect/Plan/IR/Requirements.h"
#include "scull/Dialect/Plan/IR/Storage.h"
#include "scull/Dialect/Plan/IR/Weights.h"

#include <map>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::convolution;
using namespace mlir::scull::plan;

void Convolution::findSizes() {
  SmallVector<Size> sizes = getSizes(b, filter);
  Size channels = getSizes(b, x)[sliding.getChannelDim(std::ssize(sizes))];
  requireEqual(b, sizes[1] * sliding.groups, channels,
               "the filter is for {} channels, but the image has {}");
  inputs = channels.isStatic() && !sizes[1].isStatic()
               ? channels / sliding.groups
               : sizes[1];
  outputs = sizes[0] / sliding.groups;
  requireEqual(b, sizes[0], outputs * sliding.groups,
               "the filter has {} rows, of which the groups share only {}");
  axes = images.getAxes(sliding, x, ArrayRef(sizes).drop_front(2));
}

bool Convolution::isPointwise() const {
  return sliding.groups == 1 && llvm::all_of(axes, [](const SlidingAxis &axis) {
           return axis.taps.is(1) && axis.stride == 1 && axis.low.is(0) &&
                  axis.high.is(0);
         });
}

Labels Convolution::getChannelLoops(Label channel) const {
  if (sliding.groups == 1)
    return {channel};
  return isDepthwise(channel) ? Labels{Group} : Labels{Group, channel};
}

bool Convolution::isLast(Label channel) const {
  return prefersChannels(isDepthwise(channel) ? sliding.groups
                                              : getSize(channel),
                         axes.back().count);
}

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

Factor Convolution::takeWhole(Value image, Label channel) {
  return {image, inImageOrder<int>(Batch, int{channel}, getSpatial(Place),
                                   sliding.isChannelsLast())};
}

Factor Convolution::takeWindows(const Image &image, Label channel,
                                ArrayRef<Run> windows, ArrayRef<Run> taps,
                                ArrayRef<Size> position, bool isSummed) {
  Runs runs;
  runs.add(Batch, image.batch);
  auto addChannels = [&] {
    if (sliding.groups > 1)
      runs.add(Group,
               {sliding.groups, image.channels.stride * getSize(channel)});
    if (isSummed || !isDepthwise(channel))
      runs.add(channel, {getSize(channel), image.channels.stride});
  };
  bool channelsLast = image.channels.stride.is(1);
  if (!channelsLast)
    addChannels();
  auto addSpatial = [&](Label first, ArrayRef<Run> steps) {
    for (auto [label, step, place] :
         llvm::zip(getSpatial(first), steps, image.places))
      runs.add(label, {step.size, step.stride * place.stride});
  };
  addSpatial(channelsLast ? Place : Tap, channelsLast ? windows : taps);
  addSpatial(channelsLast ? Tap : Place, channelsLast ? taps : windows);
  if (channelsLast)
    addChannels();
  return runs.of(b, image, position);
}

Factor Convolution::takeWindowsOfX(bool channelsLast, bool isSummed) {
  if (isPointwise())
    return takeWhole(x, Input);
  SmallVector<Run> windows, taps;
  for (const SlidingAxis &axis : axes) {
    windows.push_back({axis.count, axis.stride});
    taps.push_back({axis.taps, axis.dilation});
  }
  return takeWindows(images.arrangeFor(sliding, x, channelsLast, axes,
                                       b.getZeroAttr(getElementTypeOrSelf(x))),
                     Input, windows, taps, {}, isSummed);
}

bool Convolution::isGatheredInEachCall(Label kept) const {
  return sliding.groups == 1 && isLast(kept) && !isFixed(filter) &&
         !product(llvm::map_to_vector(axes, std::mem_fn(&SlidingAxis::taps)))
              .is(1);
}

Factor Convolution::takeFilter(Label kept, Runs spatial,
                               ArrayRef<Size> position) {
  SmallVector<int64_t> order = llvm::to_vector(llvm::seq(std::ssize(axes) + 2));
  Value stored = filter;
  // Vectors along the groups are loaded from the filter too.
  if (isDepthwise(kept) && isLast(kept)) {
    std::rotate(order.begin(), order.begin() + 1, order.end());
    stored = buildTranspose(b, filter, order);
  } else if (isGatheredInEachCall(kept)) {
    // A panel could only be copied an element at a time.
    int64_t *own = &order[kept == Input];
    std::rotate(own, own + 1, order.end());
    stored = keepApart(b, buildTranspose(b, filter, order));
  }
  Layout layout = Layout::of(b, stored);
  SmallVector<Size> strides =
      applyPermutation(layout.strides, invertPermutationVector(order));
  Image weights = {layout.base, layout.offset};
  for (Size stride : llvm::drop_begin(strides, 2))
    weights.places.push_back({0, stride});
  Runs runs;
  if (sliding.groups > 1)
    runs.add(Group, {sliding.groups, strides[0] * outputs});
  for (Label channel : {Output, Input})
    if (channel != kept || !isDepthwise(kept))
      runs.add(channel, {getSize(channel), strides[channel == Input]});
  for (auto [label, run] : llvm::zip_equal(spatial.labels, spatial.runs))
    runs.add(label,
             {run.size,
              run.stride * strides[2 + (label - Place) % kMaxSpatialRank]});
  return runs.of(b, weights, position);
}

/// With no view, what computes the filter can fuse with its packing.
Factor Convolution::takeFilter(Label kept) {
  if (isPointwise())
    return {buildReshape(b, filter, {outputs, inputs}), {Output, Input}};
  if (sliding.groups == 1 && !isGatheredInEachCall(kept))
    return {filter, join(Labels{Output, Input}, getSpatial(Tap))};
  Runs taps;
  for (auto [label, axis] : llvm::zip_equal(getSpatial(Tap), axes))
    taps.add(label, {axis.taps, 1});
  return takeFilter(kept, taps);
}

//===----------------------------------------------------------------------===//
// Contractions
//===----------------------------------------------------------------------===//

/// Leaves out the labels that neither factor has.
Factor Convolution::contract(const Factor &lhs, const Factor &rhs,
                             const Labels &kept, const Labels &summed) {
  std::map<int, Size> sizeOf;
  for (const Factor *factor : {&lhs, &rhs})
    for (auto [label, size] :
         llvm::zip_equal(factor->labels, getSizes(b, factor->tensor)))
      if (size.isStatic() || !sizeOf.contains(label))
        sizeOf[label] = size;
  auto isUsed = [&](int label) { return sizeOf.contains(label); };
  Labels result = llvm::filter_to_vector(kept, isUsed);
  Labels loops = llvm::filter_to_vector(join(kept, summed), isUsed);
  auto sizes =
      llvm::map_to_vector(result, [&](int label) { return sizeOf[label]; });
  requireShape(b, sizes);
  if (llvm::any_of(loops, [&](int label) { return sizeOf[label].is(0); }))
    return {buildSplat(b, sizes, b.getZeroAttr(type)), result};

  auto getMap = [&](const Labels &labels) {
    auto positions = llvm::map_to_vector(labels, [&](int label) {
      return static_cast<unsigned>(llvm::find(loops, label) - loops.begin());
    });
    return b.getMultiDimIdentityMap(loops.size()).getSubMap(positions);
  };
  return {buildContraction(b, {lhs.tensor, getMap(lhs.labels)},
                           {rhs.tensor, getMap(rhs.labels)}, sizes, type,
                           isUnsigned),
          result};
}

Factor Convolution::slide(const Factor &windows, const Factor &weights,
                          Label kept) {
  Labels channels = getChannelLoops(kept), places = getSpatial(Place),
         residues = getSpatial(Residue), taps = getSpatial(Tap),
         summed = {kept == Input ? Output : Input};
  if (isLast(kept))
    return contract(windows, weights,
                    join(Labels{Batch}, places, residues, channels),
                    join(taps, summed));
  return contract(windows, weights,
                  join(Labels{Batch}, channels, residues, places),
                  join(summed, taps));
}

Value Convolution::finish(const Factor &result, Label channel) {
  Value image = result.tensor;
  if (getChannelLoops(channel).size() > 1) {
    SmallVector<Size> sizes = getSizes(b, image);
    Size *group =
        &sizes[llvm::find(result.labels, Group) - result.labels.begin()];
    group[1] = group[0] * group[1];
    sizes.erase(group);
    image = buildReshape(b, image, sizes);
  }
  return images.restore(sliding, image, isLast(channel));
}

Value Convolution::tryWinograd(Value image, bool isTransposed) {
  if (!sliding.allowsWinograd(getTensorType(filter)) ||
      product(getSizes(b, image)).is(0))
    return {};
  SmallVector<Size> lows, sizes;
  for (const SlidingAxis &axis : axes) {
    // With more padding than this, the transpose would have to crop.
    if (max(axis.low, axis.high).getStatic() > 2)
      return {};
    lows.push_back(isTransposed ? 2 - axis.low : axis.low);
    sizes.push_back(isTransposed ? axis.size : axis.count);
  }
  if (!favoursWinograd(inputs.getStatic(), outputs.getStatic(), sizes))
    return {};
  return images.restore(
      sliding,
      buildWinograd(images, sliding, image, filter, lows, sizes, isTransposed),
      /*channelsLast=*/true);
}

Value Convolution::buildResult() {
  if (Value result = tryWinograd(x, /*isTransposed=*/false))
    return result;
  Factor windows = takeWindowsOfX(isLast(Output), /*isSummed=*/true);
  return finish(slide(windows, takeFilter(Output), Output), Output);
}

Value Convolution::buildFilterGradient(Value dout) {
  images.checkWindows(sliding, dout, x, outputs * sliding.groups, axes);
  Labels kept = join(Labels{Group}, getSpatial(Tap), Labels{Input, Output});
  bool channelsLast = isLast(Output);
  if (isDepthwise(Output) && isDepthwise(Input)) {
    kept = join(getSpatial(Tap), Labels{Group});
  } else if (!prefersChannels(outputs, inputs)) {
    kept = join(Labels{Group, Output}, getSpatial(Tap), Labels{Input});
    channelsLast = true;
  }
  Factor windows = takeWindowsOfX(channelsLast, /*isSummed=*/false);
  Factor weights = takeWhole(dout, Output);
  if (sliding.groups > 1)
    weights = takeWindows(
        images.arrange(sliding, dout, channelsLast), Output,
        llvm::map_to_vector(
            axes, [](const SlidingAxis &axis) { return Run{axis.count, 1}; }),
        {}, {}, /*isSummed=*/false);
  Factor result =
      contract(windows, weights, kept, join(Labels{Batch}, getSpatial(Place)));
  SmallVector<int64_t> order;
  for (int label : join(Labels{Group, Output, Input}, getSpatial(Tap)))
    if (int *found = llvm::find(result.labels, label);
        found != result.labels.end())
      order.push_back(found - result.labels.begin());
  return buildReshape(b, buildTranspose(b, result.tensor, order),
                      getSizes(b, filter));
}

Value scull::convertSliding(Images &images, ConvOp op) {
  return Convolution(images, op).buildResult();
}

Value scull::convertSliding(Images &images, ConvInputGradOp op) {
  return Convolution(images, op).buildInputGradient(images.get(op.getDout()));
}

Value scull::convertSliding(Images &images, ConvFilterGradOp op) {
  return Convolution(images, op).buildFilterGradient(images.get(op.getDout()));
}
