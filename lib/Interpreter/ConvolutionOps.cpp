//===- ConvolutionOps.cpp - The reference for convolutions ----------------===//
//
// Each is a product of matrices, one of which has an element for each pair of a
// window and a tap.
//
//===----------------------------------------------------------------------===//

#include "Products.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "scull/Dialect/Scull/IR/Sliding.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

namespace mlir::scull::reference {

namespace {
using Places = std::vector<SmallVector<int64_t, 3>>;

/// Where the elements of x, the filter or the result are.
struct Operand {
  /// `outer` is a sample, or a row of the filter.
  int64_t locate(int64_t outer, int64_t channel, Index place) const {
    int64_t position = outer * outerStride + channel * channelStride;
    for (auto [index, stride] : llvm::zip_equal(place, strides))
      position += index * stride;
    return position;
  }
  /// 0 outside it.
  Element get(const Array &array, int64_t outer, int64_t channel,
              Index place) const {
    for (auto [index, size] : llvm::zip_equal(place, sizes))
      if (index < 0 || index >= size)
        return {};
    return array[locate(outer, channel, place)];
  }
  Places getPlaces() const {
    Places places;
    forEachIndex(sizes, [&](Index place) { places.emplace_back(place); });
    return places;
  }

  int64_t outerStride, channelStride;
  SmallVector<int64_t> sizes, strides;
};

class Convolution {
public:
  Convolution(const Evaluator &e, const Sliding &sliding, Value image,
              Value weights, Value result);

  Array convolve(const Array &image, const Array &weights) const;
  Array findFilterGradient(const Array &image, const Array &dout) const;
  Array findInputGradient(const Array &weights, const Array &dout) const;

private:
  /// A line for each sample and window, and a term for each channel and tap.
  Matrices unfold(const Array &image) const;
  /// Where `locate` says, for each matrix, row and column of the product.
  void
  multiplyInto(std::vector<Element> &result, const Matrices &lhs,
               const Matrices &rhs,
               function_ref<int64_t(int64_t, int64_t, int64_t)> locate) const;

  TensorSpec spec;
  Operand x, filter, y;
  SmallVector<SlidingAxis, 3> axes;
  int64_t batch, groups, inputs, outputs;
  Places windows, taps;
  bool allowsWinograd;
};
} // namespace

static Operand describe(Value tensor, const Sliding &sliding) {
  ArrayRef<int64_t> shape = getTensorType(tensor).getShape();
  SmallVector<int64_t> strides = computeSuffixProduct(shape);
  auto spatial = [&](ArrayRef<int64_t> all) {
    return llvm::to_vector(all.slice(sliding.getDim(0), all.size() - 2));
  };
  return {strides[0], strides[sliding.getChannelDim(std::ssize(shape))],
          spatial(shape), spatial(strides)};
}

Convolution::Convolution(const Evaluator &e, const Sliding &sliding,
                         Value image, Value weights, Value result)
    : spec(e.getResultSpec()), x(describe(image, sliding)),
      filter(describe(weights, {.format = "NCHW"})),
      y(describe(result, sliding)),
      axes(sliding.getAxes(
          llvm::to_vector_of<Size>(getTensorType(image).getShape()),
          llvm::to_vector_of<Size>(filter.sizes))),
      batch(getTensorType(image).getDimSize(0)), groups(sliding.groups),
      inputs(getTensorType(weights).getDimSize(1)),
      outputs(getTensorType(weights).getDimSize(0) / groups),
      windows(y.getPlaces()), taps(filter.getPlaces()),
      allowsWinograd(sliding.allowsWinograd(getTensorType(weights)) &&
                     !isa<ConvFilterGradOp>(e.op)) {}

/// Winograd's form multiplies each element of a window by all nine taps, in
/// terms that cancel. It may also turn an infinity into a NaN.
static void allowForWinograd(MutableArrayRef<Element> products,
                             const Matrices &lhs, const Matrices &rhs,
                             ElementType type) {
  constexpr int64_t kTaps = 9;
  constexpr double kRoundings = 8;
  const Precision &precision = Precision::of(type);
  auto sumTaps = [&](const Matrices &factor) -> Matrices {
    return {1, factor.lines, factor.terms / kTaps,
            [&](int64_t, int64_t line, int64_t channel) {
              double size = 0;
              for (int64_t tap : llvm::seq(kTaps)) {
                Element x = factor.get(0, line, channel * kTaps + tap);
                size += std::abs(x.real) + x.bound;
              }
              return Element{{.real = size > precision.largest ? NAN : size},
                             0};
            }};
  };
  for (auto [product, size] : llvm::zip_equal(
           products, multiply(sumTaps(lhs), sumTaps(rhs), ElementType::F64)))
    product.bound =
        size.real * kRoundings <= precision.largest
            ? product.bound + size.real * kRoundings * precision.unit
            : INFINITY;
}

void Convolution::multiplyInto(
    std::vector<Element> &result, const Matrices &lhs, const Matrices &rhs,
    function_ref<int64_t(int64_t, int64_t, int64_t)> locate) const {
  std::vector<Element> products = multiply(lhs, rhs, spec.element);
  if (allowsWinograd)
    allowForWinograd(products, lhs, rhs, spec.element);
  const Element *next = products.data();
  forEachIndex({groups, lhs.lines, rhs.lines}, [&](Index at) {
    result[locate(at[0], at[1], at[2])] = *next++;
  });
}

Matrices Convolution::unfold(const Array &image) const {
  int64_t count = std::ssize(windows), length = std::ssize(taps);
  return {groups, batch * count, inputs * length,
          [=, this, &image](int64_t group, int64_t line, int64_t term) {
            SmallVector<int64_t, 3> place;
            for (auto [axis, window, tap] : llvm::zip_equal(
                     axes, windows[line % count], taps[term % length]))
              place.push_back(window * axis.stride + tap * axis.dilation -
                              axis.low.getStatic());
            return x.get(image, line / count, group * inputs + term / length,
                         place);
          }};
}

Array Convolution::convolve(const Array &image, const Array &weights) const {
  int64_t count = std::ssize(windows), terms = inputs * std::ssize(taps);
  std::vector<Element> result(spec.getNumElements());
  multiplyInto(result, unfold(image),
               {groups, outputs, terms,
                [&](int64_t group, int64_t output, int64_t term) {
                  return weights[(group * outputs + output) * terms + term];
                }},
               [&](int64_t group, int64_t line, int64_t output) {
                 return y.locate(line / count, group * outputs + output,
                                 windows[line % count]);
               });
  return {spec, std::move(result)};
}

Array Convolution::findFilterGradient(const Array &image,
                                      const Array &dout) const {
  int64_t count = std::ssize(windows);
  Matrices unfolded = unfold(image);
  std::vector<Element> result(spec.getNumElements());
  multiplyInto(result,
               {groups, unfolded.terms, unfolded.lines,
                [&](int64_t group, int64_t term, int64_t line) {
                  return unfolded.get(group, line, term);
                }},
               {groups, outputs, unfolded.lines,
                [&](int64_t group, int64_t output, int64_t line) {
                  return y.get(dout, line / count, group * outputs + output,
                               windows[line % count]);
                }},
               [&](int64_t group, int64_t term, int64_t output) {
                 return (group * outputs + output) * unfolded.terms + term;
               });
  return {spec, std::move(result)};
}

/// Places that are whole strides apart are met by the same taps.
Array Convolution::findInputGradient(const Array &weights,
                                     const Array &dout) const {
  std::map<SmallVector<int64_t, 3>, Places> byRemainder;
  for (const auto &place : x.getPlaces()) {
    SmallVector<int64_t, 3> remainder;
    for (auto [axis, index] : llvm::zip_equal(axes, place))
      remainder.push_back((index + axis.low.getStatic()) % axis.stride);
    byRemainder[remainder].push_back(place);
  }
  std::vector<Element> result(spec.getNumElements());
  for (const auto &[remainder, places] : byRemainder) {
    Places met = taps;
    llvm::erase_if(met, [&](Index tap) {
      return llvm::any_of(llvm::seq(axes.size()), [&](size_t dim) {
        return tap[dim] * axes[dim].dilation % axes[dim].stride !=
               remainder[dim];
      });
    });
    int64_t count = std::ssize(places), length = std::ssize(met);
    multiplyInto(result,
                 {groups, batch * count, outputs * length,
                  [&](int64_t group, int64_t line, int64_t term) {
                    SmallVector<int64_t, 3> window;
                    for (auto [axis, index, tap] : llvm::zip_equal(
                             axes, places[line % count], met[term % length]))
                      window.push_back(
                          (index + axis.low.getStatic() - tap * axis.dilation) /
                          axis.stride);
                    return y.get(dout, line / count,
                                 group * outputs + term / length, window);
                  }},
                 {groups, inputs, outputs * length,
                  [&](int64_t group, int64_t input, int64_t term) {
                    return filter.get(weights, group * outputs + term / length,
                                      input, met[term % length]);
                  }},
                 [&](int64_t group, int64_t line, int64_t input) {
                   return x.locate(line / count, group * inputs + input,
                                   places[line % count]);
                 });
  }
  return {spec, std::move(result)};
}

Results evaluateConvolution(const Evaluator &e) {
  auto with = [&](auto op, Value result) {
    return Convolution(e, Sliding::of(op), op.getX(), op.getFilter(), result);
  };
  if (isa<ConvOp, ConvInputGradOp, ConvFilterGradOp>(e.op) &&
      e.getResultSpec().getNumElements() == 0)
    return {Array(e.getResultSpec(), {})};
  return TypeSwitch<Operation *, Results>(e.op)
      .Case([&](ConvOp op) {
        return Results{with(op, op).convolve(e[op.getX()], e[op.getFilter()])};
      })
      .Case([&](ConvInputGradOp op) {
        return Results{
            with(op, op.getDout())
                .findInputGradient(e[op.getFilter()], e[op.getDout()])};
      })
      .Case([&](ConvFilterGradOp op) {
        return Results{with(op, op.getDout())
                           .findFilterGradient(e[op.getX()], e[op.getDout()])};
      })
      .Default(Results());
}

} // namespace mlir::scull::reference
