//===- Pools.cpp - Convert window reductions to linalg --------------------===//

#include "Images.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "scull/Dialect/Plan/IR/Requirements.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

/// So few windows that hold an element are written out in a map, which stores
/// each element once.
constexpr int64_t kMaxUnrolledTerms = 9;

namespace {
/// The windows of one op.
class Windows {
public:
  template <typename Op>
  Windows(Images &images, Op op)
      : images(images), b(images.b), sliding(Sliding::of(op)),
        x(images.get(op.getX())),
        axes(images.getAxes(sliding, x,
                            llvm::to_vector_of<Size>(sliding.kernel))),
        channels(getSizes(b, x)[sliding.getChannelDim(std::ssize(axes) + 2)]),
        isLast(prefersChannels(channels, axes.back().count)) {}

  /// One tap of one window.
  struct Tap {
    Value element;
    /// The window's element of the operand that has one for each.
    Value own;
    /// Along each axis.
    SmallVector<Size> window, tap;
  };
  using TermFn = function_ref<Value(ImplicitLocOpBuilder &, const Tap &)>;

  /// Combines a term for each tap. `perWindow` may be null.
  Value reduce(Combiner combiner, Type type, TypedAttr filler, Value perWindow,
               TermFn term);
  Value spread(Value dout, Value taps);

  /// The row-major number of a tap, as an i32.
  Value number(ImplicitLocOpBuilder &body, ArrayRef<Size> tap) const;
  Value isInside(ImplicitLocOpBuilder &body, const Tap &tap) const;
  TypedAttr getIdentityOfX(Combiner combiner) const {
    return getIdentity(combiner, getElementTypeOrSelf(x));
  }

private:
  /// Gives a term from the indices of the batch, channel and places, those of
  /// the term, and the inputs' elements.
  using IndexedFn = function_ref<Value(ImplicitLocOpBuilder &, ArrayRef<Size>,
                                       ArrayRef<Size>, ValueRange)>;
  /// Builds an image that has `places`, from `counts` terms for each element.
  /// Their loops, if there are any, come before the last of the image.
  Value combine(ArrayRef<Size> places, ArrayRef<int64_t> counts,
                SmallVector<Indexed> inputs, Combiner combiner, Type type,
                IndexedFn term);
  template <typename T>
  static SmallVector<T> withTerms(SmallVector<T> image, ArrayRef<T> terms) {
    image.insert(image.end() - 1, terms.begin(), terms.end());
    return image;
  }
  /// From the loops of `combine` to the dimensions of its result.
  AffineMap getResultMap(ArrayRef<int64_t> counts) const;

  Images &images;
  ImplicitLocOpBuilder &b;
  Sliding sliding;
  Value x;
  SlidingAxes axes;
  Size channels;
  bool isLast;
};
} // namespace

AffineMap Windows::getResultMap(ArrayRef<int64_t> counts) const {
  auto rank = static_cast<int64_t>(axes.size()) + 2;
  int64_t loops = rank + std::ssize(counts);
  return b.getMultiDimIdentityMap(loops).dropResults(
      llvm::to_vector(llvm::seq(rank - 1, loops - 1)));
}

Value Windows::combine(ArrayRef<Size> places, ArrayRef<int64_t> counts,
                       SmallVector<Indexed> inputs, Combiner combiner,
                       Type type, IndexedFn term) {
  SmallVector<Size> sizes =
      inImageOrder<Size>(getSizes(b, x).front(), channels, places, isLast);
  requireShape(b, sizes);
  AffineMap map = getResultMap(counts);
  coverLoops(b, inputs, map,
             withTerms<Size>(sizes, llvm::to_vector_of<Size>(counts)));
  auto element = [&](ImplicitLocOpBuilder &body, ValueRange elements) {
    SmallVector<Size> at, which;
    for (unsigned loop : llvm::seq(map.getNumDims()))
      (map.isFunctionOfDim(loop) ? at : which)
          .push_back(getLoopIndex(body, loop));
    if (isLast)
      std::rotate(at.begin() + 1, at.end() - 1, at.end());
    return term(body, at, which, elements);
  };
  Value result = buildTensor(b, inputs, map, sizes, type, combiner, element);
  return images.restore(sliding, counts.empty() ? keepApart(b, result) : result,
                        isLast);
}

Value Windows::reduce(Combiner combiner, Type type, TypedAttr filler,
                      Value perWindow, TermFn term) {
  Image image = images.arrangeFor(sliding, x, isLast, axes, filler);
  SmallVector<Run> windows, taps;
  for (auto [axis, place] : llvm::zip_equal(axes, image.places)) {
    windows.push_back({axis.count, place.stride * axis.stride});
    taps.push_back({axis.taps, place.stride * axis.dilation});
  }
  windows = inImageOrder<Run>(image.batch, image.channels, windows, isLast);
  AffineMap map = getResultMap(sliding.kernel);
  SmallVector<Indexed> inputs = {{image.view(b, withTerms<Run>(windows, taps)),
                                  b.getMultiDimIdentityMap(map.getNumDims())}};
  if (perWindow) {
    images.checkWindows(sliding, perWindow, x, channels, axes);
    inputs.push_back({images.arrange(sliding, perWindow, isLast).base, map});
  }
  return combine(llvm::map_to_vector(axes, std::mem_fn(&SlidingAxis::count)),
                 sliding.kernel, inputs, combiner, type,
                 [&](ImplicitLocOpBuilder &body, ArrayRef<Size> at,
                     ArrayRef<Size> tap, ValueRange elements) {
                   return term(body,
                               {elements[0], perWindow ? elements[1] : Value(),
                                llvm::to_vector(at.drop_front(2)),
                                llvm::to_vector(tap)});
                 });
}

Value Windows::number(ImplicitLocOpBuilder &body, ArrayRef<Size> tap) const {
  Size number = 0;
  for (auto [index, length] : llvm::zip_equal(tap, sliding.kernel))
    number = number * length + index;
  return body.createOrFold<arith::IndexCastOp>(body.getI32Type(),
                                               number.toValue(body));
}

Value Windows::isInside(ImplicitLocOpBuilder &body, const Tap &tap) const {
  Value inside = arith::ConstantIntOp::create(body, 1, 1);
  for (auto [axis, window, index] : llvm::zip_equal(axes, tap.window, tap.tap))
    if (!axis.low.is(0) || !axis.high.is(0) || sliding.roundsUp)
      inside = andBelow(body, inside,
                        window * axis.stride + index * axis.dilation -
                            within(body, axis.low),
                        axis.size);
  return inside;
}

/// Each element collects from the windows that hold it, so nothing is written
/// twice.
Value Windows::spread(Value dout, Value taps) {
  images.checkWindows(sliding, dout, x, channels, axes);
  Image source = images.arrange(sliding, dout, isLast);
  if (taps) {
    images.checkWindows(sliding, taps, x, channels, axes);
    taps = images.arrange(sliding, taps, isLast).base;
  }
  auto overlaps = llvm::to_vector_of<Overlap>(axes);
  SmallVector<int64_t> counts;
  for (auto [overlap, length] : llvm::zip_equal(overlaps, sliding.kernel))
    counts.push_back(llvm::divideCeilSigned(length, overlap.tapStep));
  auto term = [&](ImplicitLocOpBuilder &body, ArrayRef<Size> at,
                  ArrayRef<Size> which, ValueRange) -> Value {
    Size index = at[0] * within(body, source.batch.stride) +
                 at[1] * within(body, source.channels.stride);
    Value holds = arith::ConstantIntOp::create(body, 1, 1);
    SmallVector<Size> tap;
    for (auto [overlap, place, step, run] :
         llvm::zip_equal(overlaps, at.drop_front(2), which, source.places)) {
      Holder last = overlap.find(body, place);
      Size window = last.window - step * overlap.windowStep;
      tap.push_back(last.tap + step * overlap.tapStep);
      holds = body.createOrFold<arith::AndIOp>(holds, last.exists);
      holds = andBelow(body, holds, tap.back(), overlap.axis.taps);
      holds = andBelow(body, holds, window, overlap.axis.count);
      index = index + window * within(body, run.stride);
    }
    Value element =
        ReadOp::create(body, source.base, index.toValue(body), holds);
    if (!taps)
      return element;
    Value isChosen = arith::CmpIOp::create(
        body, arith::CmpIPredicate::eq,
        ReadOp::create(body, taps, index.toValue(body), holds),
        number(body, tap));
    return arith::SelectOp::create(
        body, isChosen, element,
        arith::ConstantOp::create(body, getIdentityOfX(Combiner::addf)));
  };
  auto places = llvm::map_to_vector(axes, std::mem_fn(&SlidingAxis::size));
  Type type = getElementTypeOrSelf(x);
  if (llvm::product_of(counts) > kMaxUnrolledTerms)
    return combine(places, counts, {}, Combiner::addf, type, term);
  auto addAll = [&](ImplicitLocOpBuilder &body, ArrayRef<Size> at,
                    ArrayRef<Size>, ValueRange) {
    Value total;
    for (int64_t index : llvm::seq(llvm::product_of(counts))) {
      Value next = term(body, at,
                        llvm::to_vector_of<Size>(
                            delinearize(index, computeSuffixProduct(counts))),
                        {});
      total = total ? arith::AddFOp::create(body, total, next) : next;
    }
    return total;
  };
  return combine(places, {}, {}, Combiner::assign, type, addAll);
}

Value scull::convertSliding(Images &images, ReduceWindowSumOp op) {
  Windows windows(images, op);
  TypedAttr zero = windows.getIdentityOfX(Combiner::addf);
  return windows.reduce(
      Combiner::addf, zero.getType(), zero,
      op.getTaps() ? images.get(op.getTaps()) : Value(),
      [&](ImplicitLocOpBuilder &body, const Windows::Tap &tap) -> Value {
        if (!tap.own)
          return tap.element;
        Value isChosen =
            arith::CmpIOp::create(body, arith::CmpIPredicate::eq, tap.own,
                                  windows.number(body, tap.tap));
        return arith::SelectOp::create(body, isChosen, tap.element,
                                       arith::ConstantOp::create(body, zero));
      });
}

Value scull::convertSliding(Images &images, ReduceWindowMaxOp op) {
  Windows windows(images, op);
  TypedAttr lowest = windows.getIdentityOfX(Combiner::maximumf);
  return windows.reduce(Combiner::maximumf, lowest.getType(), lowest, {},
                        [](ImplicitLocOpBuilder &, const Windows::Tap &tap) {
                          return tap.element;
                        });
}

Value scull::convertSliding(Images &images, FindInWindowOp op) {
  Windows windows(images, op);
  // The filler is that of the maximum, so that the two share a padded copy.
  return windows.reduce(
      Combiner::mins, images.b.getI32Type(),
      windows.getIdentityOfX(Combiner::maximumf), images.get(op.getWanted()),
      [&](ImplicitLocOpBuilder &body, const Windows::Tap &tap) -> Value {
        auto compare = [&](arith::CmpFPredicate predicate, Value other) {
          return arith::CmpFOp::create(body, predicate, tap.element, other);
        };
        Value isEqual = compare(arith::CmpFPredicate::OEQ, tap.own);
        Value isFound = arith::OrIOp::create(
            body, isEqual, compare(arith::CmpFPredicate::UNO, tap.element));
        isFound = body.createOrFold<arith::AndIOp>(isFound,
                                                   windows.isInside(body, tap));
        Value number = windows.number(body, tap.tap);
        return arith::SelectOp::create(
            body, isFound, number,
            arith::ConstantIntOp::create(
                body, llvm::product_of(op.getKernelSize()), 32));
      });
}

Value scull::convertSliding(Images &images, SpreadWindowOp op) {
  return Windows(images, op)
      .spread(images.get(op.getDout()),
              op.getTaps() ? images.get(op.getTaps()) : Value());
}
