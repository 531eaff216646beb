//===- Convolutions.cpp - Convert convolutions to contractions ------------===//
//
// Each is a linalg.contract of views. Its result has last the dimension along
// which vectors are best filled, and its sum has last the one that is
// contiguous in the image.
//
//===----------------------------------------------------------------------===//

#include "Images.h"

#include "Products.h"
#include "Signs.h"
#include "Winograd.h"
#include "scull/Dialect/Plan/IR/Requirements.h"
#include "scull/Dialect/Plan/IR/Storage.h"

#include <map>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

namespace {
/// Names a loop. The last three stand for one along each spatial dimension.
enum Label : uint8_t {
  Batch,
  Group,
  /// A channel of x within its group, and one of the convolution's result.
  Input,
  Output,
  Place,
  Tap = Place + kMaxSpatialRank,
  Phase = Tap + kMaxSpatialRank,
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

/// Along one axis, a transposed convolution is an ordinary one for each phase:
/// the elements whose least tap is the same. These are phases that have equally
/// many taps, and so share a contraction.
struct Phases {
  Size first, count, taps;
  /// The last windows that hold their elements.
  Size firstWindow, windows;
  /// Of a single phase: where its first element is.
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

  /// Whether the phases are so few that each can be a contraction of its own.
  bool hasFewPhases() const;
  SmallVector<Phases, 2> findPhases(const SlidingAxis &axis) const;
  Factor computePhases(const Image &dout, ArrayRef<Size> origin,
                       ArrayRef<Phases> phases);
  Value interleaveFew(ArrayRef<SmallVector<Phases>> phases,
                      ArrayRef<Factor> parts);
  Value interleave(ArrayRef<SmallVector<Phases>> phases,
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
} // namespace

template <typename... Lists>
static Labels join(const Lists &...lists) {
  Labels all;
  (llvm::append_range(all, lists), ...);
  return all;
}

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

Factor Convolution::takeFilter(Label kept, Runs spatial,
                               ArrayRef<Size> position) {
  SmallVector<int64_t> order = llvm::to_vector(llvm::seq(std::ssize(axes) + 2));
  Value stored = filter;
  // Vectors along the groups are loaded from the filter too.
  if (isDepthwise(kept) && isLast(kept)) {
    std::rotate(order.begin(), order.begin() + 1, order.end());
    stored = buildTranspose(b, filter, order);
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
  if (sliding.groups == 1)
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
         phases = getSpatial(Phase), taps = getSpatial(Tap),
         summed = {kept == Input ? Output : Input};
  if (isLast(kept))
    return contract(windows, weights,
                    join(Labels{Batch}, places, phases, channels),
                    join(taps, summed));
  return contract(windows, weights,
                  join(Labels{Batch}, channels, phases, places),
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

//===----------------------------------------------------------------------===//
// The transposed convolution
//===----------------------------------------------------------------------===//

bool Convolution::hasFewPhases() const {
  return axes.size() <= 3 && llvm::all_of(axes, [](const SlidingAxis &axis) {
           return axis.stride <= 2 && axis.taps.isStatic() &&
                  axis.low.isStatic();
         });
}

SmallVector<Phases, 2> Convolution::findPhases(const SlidingAxis &axis) const {
  if (axis.stride == 1)
    return {{0, 1, axis.taps, axis.low, axis.size}};
  int64_t step = Overlap(axis).tapStep;
  if (hasFewPhases()) {
    SmallVector<Phases, 2> single;
    for (int64_t start : llvm::seq(axis.stride))
      for (int64_t tap : llvm::seq(std::min(step, axis.taps.getStatic())))
        if (int64_t place = start + axis.low.getStatic() - tap * axis.dilation;
            place % axis.stride == 0)
          single.push_back({tap, 1, ceilDiv(axis.taps - tap, step),
                            place / axis.stride,
                            ceilDiv(axis.size, axis.stride), start});
    return single;
  }
  Size longer = axis.taps % step, taps = axis.taps / step;
  SmallVector<Phases, 2> all = {{0, longer, taps + 1},
                                {longer, step - longer, taps}};
  // The first window in which `tap` is not before `place`. Whole strides are
  // added, since division is for numbers that are not negative.
  auto findWindow = [&](Size place, Size tap) {
    return ceilDiv(place + axis.low + (axis.stride - tap) * axis.dilation,
                   axis.stride) -
           axis.dilation;
  };
  for (Phases &phases : all) {
    phases.firstWindow = findWindow(0, phases.first + phases.count - 1);
    phases.windows =
        max(findWindow(axis.size, phases.first) - phases.firstWindow, 0);
  }
  llvm::erase_if(all, [](const Phases &phases) {
    return phases.count.is(0) || phases.taps.is(0) || phases.windows.is(0);
  });
  return all;
}

/// The earliest window that `phases` read.
static Size getEarliest(const Phases &phases, const Overlap &overlap) {
  return phases.firstWindow - (phases.taps - 1) * overlap.windowStep;
}

/// The filter runs backwards, so that dout can run forwards.
Factor Convolution::computePhases(const Image &dout, ArrayRef<Size> origin,
                                  ArrayRef<Phases> phases) {
  SmallVector<Run> windows, taps;
  SmallVector<Size> firstWindow, firstTap;
  Runs weights;
  for (auto [index, axis, own] : llvm::enumerate(axes, phases)) {
    Overlap overlap(axis);
    windows.push_back({own.windows, 1});
    taps.push_back({own.taps, overlap.windowStep});
    firstWindow.push_back(origin[index] + getEarliest(own, overlap));
    firstTap.push_back(own.first + (own.taps - 1) * overlap.tapStep);
    weights.add(getSpatial(Tap)[index], {own.taps, -overlap.tapStep});
    if (!own.count.is(1))
      weights.add(getSpatial(Phase)[index], {own.count, 1});
  }
  Factor image = takeWindows(dout, Output, windows, taps, firstWindow);
  return slide(image, takeFilter(Input, weights, firstTap), Input);
}

/// The parts line up, so this is a map that can share their sweep.
Value Convolution::interleaveFew(ArrayRef<SmallVector<Phases>> phases,
                                 ArrayRef<Factor> parts) {
  SmallVector<Size> sizes, covered, places;
  SmallVector<unsigned> ofParts, ofPhases;
  for (auto [label, size] : llvm::zip_equal(
           parts.front().labels, getSizes(b, parts.front().tensor))) {
    ofParts.push_back(sizes.size());
    sizes.push_back(size);
    if (label < Place)
      continue;
    const SlidingAxis &axis = axes[label - Place];
    ofPhases.push_back(sizes.size());
    sizes.push_back(axis.stride);
    covered.push_back(size * axis.stride);
    places.push_back(axis.size);
  }
  AffineMap identity = b.getMultiDimIdentityMap(sizes.size());
  auto factors = llvm::map_to_vector(parts, [&](const Factor &part) {
    return Indexed{part.tensor, identity.getSubMap(ofParts)};
  });
  Value tiled = buildTensor(
      b, factors, identity, sizes, type, Combiner::assign,
      [&](ImplicitLocOpBuilder &body, ValueRange elements) {
        Value result = arith::ConstantOp::create(body, b.getZeroAttr(type));
        for (auto [element, own] : llvm::zip_equal(elements, phases)) {
          Value holds = arith::ConstantIntOp::create(body, 1, 1);
          for (auto [loop, along] : llvm::zip_equal(ofPhases, own))
            holds = andBelow(body, holds,
                             getLoopIndex(body, loop) - along.start, 1);
          result = arith::SelectOp::create(body, holds, element, result);
        }
        return result;
      });
  SmallVector<Size> whole = inImageOrder<Size>(
      sizes.front(), inputs * sliding.groups, covered, isLast(Input));
  SmallVector<Size> wanted = whole;
  llvm::copy(places, wanted.begin() + (isLast(Input) ? 1 : 2));
  return images.restore(sliding, joinTiles(b, tiled, whole, wanted),
                        isLast(Input));
}

/// An element that no window holds is 0.
Value Convolution::interleave(ArrayRef<SmallVector<Phases>> phases,
                              ArrayRef<Factor> parts) {
  bool channelsLast = isLast(Input);
  SmallVector<Size> sizes = inImageOrder<Size>(
      getSizes(b, x).front(), inputs * sliding.groups,
      llvm::map_to_vector(axes, std::mem_fn(&SlidingAxis::size)), channelsLast);
  SmallVector<std::map<int, Size>> strides(parts.size());
  for (auto [part, own] : llvm::zip_equal(parts, strides))
    for (auto [label, stride] : llvm::zip_equal(
             part.labels, getDenseStrides(getSizes(b, part.tensor))))
      own[label] = stride;
  auto element = [&](ImplicitLocOpBuilder &body, ValueRange) {
    SmallVector<Holder> holders;
    for (auto [index, axis] : llvm::enumerate(axes))
      holders.push_back(Overlap(axis).find(
          body, getLoopIndex(body, index + (channelsLast ? 1 : 2))));
    Value result;
    for (auto [part, own, stride] : llvm::zip_equal(parts, phases, strides)) {
      Size position = 0;
      auto advance = [&](int label, Size steps) {
        if (stride.contains(label))
          position = position + steps * within(body, stride[label]);
      };
      advance(Batch, getLoopIndex(body, 0));
      advance(getChannelLoops(Input).back(),
              getLoopIndex(body, channelsLast ? sizes.size() - 1 : 1));
      Value holds = arith::ConstantIntOp::create(body, 1, 1);
      for (auto [index, holder, along] : llvm::enumerate(holders, own)) {
        Size phase = holder.tap - within(body, along.first);
        advance(getSpatial(Phase)[index], phase);
        advance(getSpatial(Place)[index],
                holder.window - within(body, along.firstWindow));
        holds = body.createOrFold<arith::AndIOp>(holds, holder.exists);
        holds = andBelow(body, holds, phase, along.count);
      }
      Value read =
          ReadOp::create(body, part.tensor, position.toValue(body), holds);
      result =
          result ? arith::SelectOp::create(body, holds, read, result) : read;
    }
    return result ? result
                  : arith::ConstantOp::create(body, b.getZeroAttr(type));
  };
  Value whole = buildTensor(b, {}, b.getMultiDimIdentityMap(sizes.size()),
                            sizes, type, Combiner::assign, element);
  return images.restore(sliding, keepApart(b, whole), channelsLast);
}

Value Convolution::buildInputGradient(Value dout) {
  images.checkWindows(sliding, dout, x, outputs * sliding.groups, axes);
  if (Value result = tryWinograd(dout, /*isTransposed=*/true))
    return result;
  if (isPointwise()) {
    Factor weights = takeFilter(Input);
    return finish(slide(takeWhole(dout, Output), weights, Input), Input);
  }
  // Each choice of phases along every axis is one contraction.
  SmallVector<SmallVector<Phases>> choices = {{}};
  SmallVector<std::pair<Size, Size>> padding;
  for (const SlidingAxis &axis : axes) {
    Size low = 0, high = 0;
    SmallVector<SmallVector<Phases>> longer;
    for (const Phases &phases : findPhases(axis)) {
      low = max(low, 0 - getEarliest(phases, Overlap(axis)));
      high = max(high, axis.stride == 1
                           ? axis.getSpan() - 1 - axis.high
                           : phases.firstWindow + phases.windows - axis.count);
      for (const SmallVector<Phases> &choice : choices)
        longer.emplace_back(choice).push_back(phases);
    }
    choices = std::move(longer);
    padding.emplace_back(low, high);
  }
  Image image = images.arrange(sliding, dout, isLast(Input), padding,
                               b.getZeroAttr(type));
  auto origin = llvm::to_vector(llvm::make_first_range(padding));
  auto parts = llvm::map_to_vector(choices, [&](ArrayRef<Phases> choice) {
    return computePhases(image, origin, choice);
  });
  if (llvm::all_of(sliding.strides, [](int64_t step) { return step == 1; }))
    return finish(parts.front(), Input);
  return hasFewPhases() ? interleaveFew(choices, parts)
                        : interleave(choices, parts);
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
