//===- TransposedConvolution.cpp - The gradient of a convolution's input --===//

#include "Convolution.h"

#include "scull/Dialect/Plan/IR/Storage.h"

#include <map>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::convolution;
using namespace mlir::scull::plan;

bool Convolution::hasFewResidues() const {
  return axes.size() <= 3 && llvm::all_of(axes, [](const SlidingAxis &axis) {
           return axis.stride <= 2 && axis.taps.isStatic() &&
                  axis.low.isStatic();
         });
}

SmallVector<Residues, 2>
Convolution::findResidues(const SlidingAxis &axis) const {
  if (axis.stride == 1)
    return {{0, 1, axis.taps, axis.low, axis.size}};
  int64_t step = Overlap(axis).tapStep;
  if (hasFewResidues()) {
    SmallVector<Residues, 2> single;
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
  SmallVector<Residues, 2> all = {{0, longer, taps + 1},
                                  {longer, step - longer, taps}};
  // The first window in which `tap` is not before `place`. Whole strides are
  // added, since division is for numbers that are not negative.
  auto findWindow = [&](Size place, Size tap) {
    return ceilDiv(place + axis.low + (axis.stride - tap) * axis.dilation,
                   axis.stride) -
           axis.dilation;
  };
  for (Residues &residues : all) {
    residues.firstWindow = findWindow(0, residues.first + residues.count - 1);
    residues.windows =
        max(findWindow(axis.size, residues.first) - residues.firstWindow, 0);
  }
  llvm::erase_if(all, [](const Residues &residues) {
    return residues.count.is(0) || residues.taps.is(0) ||
           residues.windows.is(0);
  });
  return all;
}

/// The earliest window that `residues` read.
static Size getEarliest(const Residues &residues, const Overlap &overlap) {
  return residues.firstWindow - (residues.taps - 1) * overlap.windowStep;
}

/// The filter runs backwards, so that dout can run forwards.
Factor Convolution::computeResidues(const Image &dout, ArrayRef<Size> origin,
                                    ArrayRef<Residues> residues) {
  SmallVector<Run> windows, taps;
  SmallVector<Size> firstWindow, firstTap;
  Runs weights;
  for (auto [index, axis, own] : llvm::enumerate(axes, residues)) {
    Overlap overlap(axis);
    windows.push_back({own.windows, 1});
    taps.push_back({own.taps, overlap.windowStep});
    firstWindow.push_back(origin[index] + getEarliest(own, overlap));
    firstTap.push_back(own.first + (own.taps - 1) * overlap.tapStep);
    weights.add(getSpatial(Tap)[index], {own.taps, -overlap.tapStep});
    if (!own.count.is(1))
      weights.add(getSpatial(Residue)[index], {own.count, 1});
  }
  Factor image = takeWindows(dout, Output, windows, taps, firstWindow);
  return slide(image, takeFilter(Input, weights, firstTap), Input);
}

/// The parts line up, so this is a map that can share their sweep.
Value Convolution::interleaveFew(ArrayRef<SmallVector<Residues>> residues,
                                 ArrayRef<Factor> parts) {
  SmallVector<Size> sizes, covered, places;
  SmallVector<unsigned> ofParts, ofResidues;
  for (auto [label, size] : llvm::zip_equal(
           parts.front().labels, getSizes(b, parts.front().tensor))) {
    ofParts.push_back(sizes.size());
    sizes.push_back(size);
    if (label < Place)
      continue;
    const SlidingAxis &axis = axes[label - Place];
    ofResidues.push_back(sizes.size());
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
        for (auto [element, own] : llvm::zip_equal(elements, residues)) {
          Value holds = arith::ConstantIntOp::create(body, 1, 1);
          for (auto [loop, along] : llvm::zip_equal(ofResidues, own))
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
Value Convolution::interleave(ArrayRef<SmallVector<Residues>> residues,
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
    for (auto [part, own, stride] : llvm::zip_equal(parts, residues, strides)) {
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
        Size residue = holder.tap - within(body, along.first);
        advance(getSpatial(Residue)[index], residue);
        advance(getSpatial(Place)[index],
                holder.window - within(body, along.firstWindow));
        holds = body.createOrFold<arith::AndIOp>(holds, holder.exists);
        holds = andBelow(body, holds, residue, along.count);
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
  // Each choice of residues along every axis is one contraction.
  SmallVector<SmallVector<Residues>> choices = {{}};
  SmallVector<std::pair<Size, Size>> padding;
  for (const SlidingAxis &axis : axes) {
    Size low = 0, high = 0;
    SmallVector<SmallVector<Residues>> longer;
    for (const Residues &residues : findResidues(axis)) {
      low = max(low, 0 - getEarliest(residues, Overlap(axis)));
      high = max(high, axis.stride == 1 ? axis.getSpan() - 1 - axis.high
                                        : residues.firstWindow +
                                              residues.windows - axis.count);
      for (const SmallVector<Residues> &choice : choices)
        longer.emplace_back(choice).push_back(residues);
    }
    choices = std::move(longer);
    padding.emplace_back(low, high);
  }
  Image image = images.arrange(sliding, dout, isLast(Input), padding,
                               b.getZeroAttr(type));
  auto origin = llvm::to_vector(llvm::make_first_range(padding));
  auto parts = llvm::map_to_vector(choices, [&](ArrayRef<Residues> choice) {
    return computeResidues(image, origin, choice);
  });
  if (llvm::all_of(sliding.strides, [](int64_t step) { return step == 1; }))
    return finish(parts.front(), Input);
  return hasFewResidues() ? interleaveFew(choices, parts)
                          : interleave(choices, parts);
}
