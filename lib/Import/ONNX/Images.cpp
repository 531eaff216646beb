//===- Images.cpp - ONNX's convolutions and pools -------------------------===//

#include "Ops.h"

#include "scull/Dialect/Scull/IR/Sliding.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

namespace {
/// The attributes that say how a window moves, with an entry for each spatial
/// dimension.
struct Window {
  Window(const Call &call, int64_t rank, const Ints &kernel);

  int64_t getSpan(size_t axis) const {
    return (taps[axis] - 1) * dilations[axis] + 1;
  }
  bool padsToSame() const { return autoPad.starts_with("SAME"); }
  /// Shares `total` between both ends.
  void setPadding(size_t axis, int64_t total);
  /// The dialect's attributes, for a window over `x`.
  SmallVector<Attr> getAttributes(Term x);

  StringRef autoPad;
  Ints taps, strides, dilations, low, high;
};
} // namespace

static Ints getExtents(const Call &c, StringRef name, size_t count,
                       int64_t least) {
  Ints list = c.getIntegers(name, Ints(count, least));
  if (list.size() != count)
    refuse("its attribute '{0}' must have {1}, not {2}", name,
           countOf(static_cast<int64_t>(count), "element"), list.size());
  for (int64_t entry : list)
    if (entry < least || entry > kMaxExtent)
      refuse("its attribute '{0}' must be from {1} to 2^24, not {2}", name,
             least, entry);
  return list;
}

/// `kernel` is empty unless a filter has it.
Window::Window(const Call &c, int64_t rank, const Ints &kernel)
    : autoPad(c.getChoice(
          "auto_pad", {"NOTSET", "", "SAME_UPPER", "SAME_LOWER", "VALID"})) {
  if (rank < 1)
    refuse("an image has a batch, channels and a spatial dimension");
  taps =
      c.has("kernel_shape") ? getExtents(c, "kernel_shape", rank, 1) : kernel;
  if (std::ssize(taps) != rank || (!kernel.empty() && taps != kernel) ||
      *llvm::max_element(taps) > kMaxExtent)
    refuse("the shape of its kernel is missing or does not fit");
  strides = getExtents(c, "strides", rank, 1);
  dilations = getExtents(c, "dilations", rank, 1);
  Ints pads = getExtents(c, "pads", 2 * rank, 0);
  if (autoPad == "VALID")
    llvm::fill(pads, 0);
  low.assign(pads.begin(), pads.begin() + rank);
  high.assign(pads.begin() + rank, pads.end());
}

void Window::setPadding(size_t axis, int64_t total) {
  int64_t shared = std::max<int64_t>(total, 0);
  low[axis] = autoPad == "SAME_UPPER" ? shared / 2 : shared - shared / 2;
  high[axis] = total - low[axis];
}

static Ints interleave(ArrayRef<int64_t> low, ArrayRef<int64_t> high) {
  Ints both;
  for (auto [before, after] : llvm::zip_equal(low, high))
    both.append({std::max<int64_t>(before, 0), std::max<int64_t>(after, 0)});
  return both;
}

SmallVector<Attr> Window::getAttributes(Term x) {
  SmallVector<Attr> attributes = {{"strides", strides},
                                  {"dilations", dilations}};
  for (size_t axis : llvm::seq(padsToSame() ? taps.size() : 0)) {
    Size size = x.getSize(static_cast<int64_t>(axis) + 2);
    int64_t stride = strides[axis];
    if (stride > 1 && !size.isStatic() && autoPad == "SAME_UPPER") {
      attributes.emplace_back("padding_algorithm", "SAME");
      return attributes;
    }
    int64_t rest =
        stride == 1 ? 1 : (requireKnown(size) + stride - 1) % stride + 1;
    setPadding(axis, std::max<int64_t>(getSpan(axis) - rest, 0));
  }
  attributes.emplace_back("paddings", interleave(low, high));
  return attributes;
}

static Ints getTaps(Term filter) {
  return llvm::map_to_vector(filter.getAxesFrom(2), [&](int64_t axis) {
    return filter.getKnownSize(axis);
  });
}

Term onnx::addBias(Term x, Term bias) {
  return bias ? x.apply("add", bias.ofRank(1), {{"axis", 1}}) : x;
}

Term onnx::convolve(const Call &c, Term x, Term filter) {
  SmallVector<Attr> attributes =
      Window(c, x.getRank() - 2, getTaps(filter)).getAttributes(x);
  attributes.emplace_back("groups", c.getInteger("group", 1));
  return x.apply("conv", filter, attributes);
}

static Term convertConvTranspose(const Call &c) {
  Term x = c[0];
  Window window(c, x.getRank() - 2, getTaps(c[1]));
  size_t rank = window.taps.size();
  Ints extra = getExtents(c, "output_padding", rank, 0),
       wanted = c.getIntegers("output_shape");
  if (!wanted.empty())
    wanted = Ints(
        ArrayRef(getExtents(c, "output_shape",
                            wanted.size() == rank + 2 ? rank + 2 : rank, 0))
            .take_back(rank));
  Sizes added(2, 0);
  for (size_t axis : llvm::seq(rank)) {
    int64_t stride = window.strides[axis],
            beyond = extra[axis] + window.getSpan(axis) - stride;
    if (!wanted.empty()) {
      Size whole =
          Size(x.getKnownSize(static_cast<int64_t>(axis) + 2)) * stride;
      window.setPadding(axis, (whole + beyond - wanted[axis]).getStatic());
    } else if (window.padsToSame()) {
      window.setPadding(axis, beyond);
    }
    added.push_back(std::max<int64_t>(-window.high[axis], 0));
  }
  Term y = x.apply("conv_transpose", c[1],
                   {{"strides", window.strides},
                    {"dilations", window.dilations},
                    {"paddings", interleave(window.low, window.high)},
                    {"output_padding", extra},
                    {"groups", c.getInteger("group", 1)}});
  return onnx::addBias(pad(y, Sizes(added.size(), 0), added), c.find(2));
}

static Items convertCausalConv(const Call &c) {
  Term x = c[0].ofRank(3);
  int64_t dilation =
      std::clamp<int64_t>(c.getInteger("dilation", 1), 0, INT32_MAX);
  Size history = (c[1].ofRank(3).getSize(2) - 1) * dilation;
  Term whole = pad(x, {0, 0, history}, {0, 0, 0});
  if (c.find(3))
    whole = concat({c[3], x}, 2).apply("same_shape", whole);
  Term y = x.getSize(2).is(0) ? x
                              : whole.apply("conv", c[1],
                                            {{"dilations", Ints{dilation}},
                                             {"groups", x.getKnownSize(1)}});
  y = onnx::addBias(y, c.find(2));
  if (c.getChoice("activation", {"none", "silu", "swish"}) != "none")
    y = y.apply("silu");
  return {y, narrow(whole, 2, x.getSize(2), history)};
}

namespace {
class Pool {
public:
  Pool(const Call &c, Term x)
      : window(c, x.getRank() - 2, {}), x(x),
        roundsUp(c.getFlag("ceil_mode") && !window.padsToSame()),
        attributes(window.getAttributes(x)) {
    attributes.append({{"kernel_size", window.taps}, {"ceil_mode", roundsUp}});
  }

  Term apply(StringRef op, ArrayRef<Term> others = {},
             ArrayRef<Attr> more = {}) const {
    return x.apply(op, others,
                   llvm::to_vector(llvm::concat<const Attr>(attributes, more)));
  }
  /// Drops each window that rounding up has started beyond the image.
  Term trim(Term pooled) const;
  /// The position in all of x of each window's tap.
  Term locate(Term taps, bool isColumnMajor) const;

private:
  Window window;
  Term x;
  bool roundsUp;
  SmallVector<Attr> attributes;
};
} // namespace

Term Pool::trim(Term pooled) const {
  for (size_t axis : llvm::seq(roundsUp ? window.taps.size() : 0)) {
    int64_t dim = static_cast<int64_t>(axis) + 2;
    Size inside =
        ceilDiv(x.getSize(dim) + window.low[axis], window.strides[axis]);
    pooled = narrow(pooled, dim, 0, min(pooled.getSize(dim), inside));
  }
  return pooled;
}

Term Pool::locate(Term taps, bool isColumnMajor) const {
  Importer &importer = x.getImporter();
  // The padding of open sizes is known only to the pool.
  if (window.padsToSame())
    llvm::for_each(ArrayRef(x.getSizes()).drop_front(2), requireKnown);
  Sizes sizes = x.getSizes(), strides = getDenseStrides(sizes);
  Term position = indicesAlong(taps, 0) * importer.fromSize(strides[0]) +
                  indicesAlong(taps, 1) * importer.fromSize(strides[1]);
  Term rest = castTo(taps, ElementType::I64);
  for (size_t axis : llvm::reverse(llvm::seq(window.taps.size()))) {
    auto number = [&](Size size) { return importer.fromSize(size); };
    Term tap = rest.apply("remainder", number(window.taps[axis]));
    rest = rest / number(window.taps[axis]);
    Term index = indicesAlong(taps, static_cast<int64_t>(axis) + 2) *
                     number(window.strides[axis]) +
                 tap * number(window.dilations[axis]) -
                 number(window.low[axis]);
    position =
        position + index * number(isColumnMajor
                                      ? product(ArrayRef(sizes).slice(2, axis))
                                      : strides[axis + 2]);
  }
  return position;
}

static Items convertMaxPool(const Call &c) {
  // The integers that it takes are bytes.
  Pool pool(c, c[0].isFloat() ? c[0] : castTo(c[0], ElementType::F32));
  Term peaks = pool.apply("pool");
  Items results = carryAs(pool.trim(peaks), c[0].getElement());
  if (c.wants(1))
    results.push_back(
        pool.locate(pool.trim(pool.apply("find_in_window", peaks)),
                    c.getFlag("storage_order")));
  return results;
}

static Term convertAveragePool(const Call &c) {
  Pool pool(c, c[0]);
  if (c.getFlag("count_include_pad") && c.getFlag("ceil_mode") &&
      llvm::any_of(c.getIntegers("dilations"), [](int64_t n) { return n > 1; }))
    lack("with dilations, ceil_mode and count_include_pad, ONNX's reference "
         "and ONNX Runtime divide by different counts");
  return pool.trim(
      pool.apply("pool", {},
                 {{"pooling_type", "avg"},
                  {"exclusive", !c.getFlag("count_include_pad")}}));
}

static Term convertLpPool(const Call &c) {
  double p = c.getReal("p", 2);
  Pool pool(c, c[0].apply("abs").apply("pow", c[0].number(p)));
  return pool.trim(pool.apply("reduce_window_sum"))
      .apply("pow", c[0].number(1 / p));
}

static Term convertMaxUnpool(const Call &c) {
  Term x = c[0];
  Window window(c, x.getRank() - 2, {});
  Sizes sizes = x.getSizes();
  for (size_t axis : llvm::seq(window.taps.size()))
    sizes[axis + 2] = (sizes[axis + 2] - 1) * window.strides[axis] +
                      window.taps[axis] - window.low[axis] - window.high[axis];
  Sizes wanted = c.find(2) ? c[2].toSizes() : sizes;
  auto flatten = [](Term tensor) {
    return reshapeLoosely(tensor, {-1}, false);
  };
  return reshape(scatterElements(fill(x, 0, product(wanted)), flatten(c[1]),
                                 flatten(x), 0, "assign", "MaxUnpool"),
                 wanted);
}

/// The adjoint of a convolution that copies each tap to a channel.
static Term convertCol2Im(const Call &c) {
  Sizes image = c[1].toSizes();
  Ints block = c[2].toIntegers();
  Window window(c, std::ssize(image), block);
  Term columns = c[0].ofRank(3);
  Size taps = product(llvm::to_vector_of<Size>(block));
  Term tap = c.importer.iota(taps);
  Term filter = castTo(equal(unsqueeze(tap, 1), tap), columns.getElement());
  Sizes sizes = {columns.getSize(0) * divide(columns.getSize(1), taps), 1},
        kernel = {taps, 1};
  llvm::append_range(sizes, image);
  llvm::append_range(kernel, block);
  Term like = fill(columns, 0, sizes);
  filter = reshape(filter, kernel);
  SmallVector<Attr> attributes = window.getAttributes(like);
  Term spread = like.apply(
      "conv_input_grad",
      {filter,
       reshape(columns, like.apply("conv", filter, attributes).getSizes())},
      attributes);
  return regroup(spread, 0, 2, {columns.getSize(0), -1});
}

void onnx::addImages(Rules &rules) {
  rules.add("Conv", "auto_pad dilations group kernel_shape pads strides",
            [](const Call &c) {
              return addBias(convolve(c, c[0], c[1]), c.find(2));
            });
  rules.add("ConvTranspose",
            "auto_pad dilations group kernel_shape output_padding output_shape "
            "pads strides",
            convertConvTranspose);
  rules.add("CausalConvWithState", "activation dilation", convertCausalConv);
  rules.add("Col2Im", "dilations pads strides", convertCol2Im);
  rules.add(
      "MaxPool",
      "auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
      convertMaxPool);
  rules.add("AveragePool",
            "auto_pad ceil_mode count_include_pad dilations kernel_shape pads "
            "strides",
            convertAveragePool);
  rules.add("LpPool",
            "auto_pad ceil_mode dilations kernel_shape p pads strides",
            convertLpPool);
  rules.add("MaxUnpool", "kernel_shape pads strides", convertMaxUnpool);
  rules.add("GlobalAveragePool", "", [](const Call &c) {
    return reduce("reduce_mean", c[0], c[0].getAxesFrom(2), /*keepsDims=*/true);
  });
  rules.add("GlobalMaxPool", "", [](const Call &c) {
    return reduce("reduce_max", c[0], c[0].getAxesFrom(2), /*keepsDims=*/true);
  });
  rules.add("GlobalLpPool", "p", [](const Call &c) {
    return c[0].apply("vector_norm", {},
                      {{"axes", c[0].getAxesFrom(2)},
                       {"p", c.getReal("p", 2)},
                       {"keepdims", true}});
  });
}
