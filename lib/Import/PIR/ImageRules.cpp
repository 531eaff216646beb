//===- ImageRules.cpp - Convolutions, pools, resizing and shuffles --------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

static StringRef getPadding(const Call &call) {
  return call.getChoice("padding_algorithm", {"EXPLICIT", "SAME", "VALID"});
}

static SmallVector<Attr> getSliding(const Call &call) {
  StringRef padding = getPadding(call);
  SmallVector<Attr> attributes = {{"strides", call.getIntegers("strides")},
                                  {"padding_algorithm", padding},
                                  {"data_format", getFormat(call)}};
  if (padding == "EXPLICIT")
    attributes.emplace_back("paddings", call.getIntegers("paddings"));
  // With "SAME", Paddle ignores them.
  if (padding != "SAME")
    attributes.emplace_back("dilations", call.getIntegers("dilations"));
  return attributes;
}

static Term convertConv(const Call &call) {
  SmallVector<Attr> attributes = getSliding(call);
  attributes.emplace_back("groups", call.getInteger("groups"));
  return call[0].apply("conv", call[1], attributes);
}

static Term convertConvTranspose(const Call &call) {
  SmallVector<Attr> attributes = getSliding(call);
  attributes.emplace_back("groups", call.getInteger("groups"));
  Ints sizes = call.inputs.size() > 2 ? toIntegers(call.getItem(2))
                                      : call.getIntegers("output_size");
  if (sizes.empty())
    attributes.emplace_back("output_padding",
                            call.getIntegers("output_padding"));
  else
    attributes.emplace_back("output_size", sizes);
  return call[0].apply("conv_transpose", call[1], attributes);
}

static bool isPaddedEvenly(const Call &call) {
  Ints paddings = call.getIntegers("paddings");
  if (getPadding(call) != "EXPLICIT")
    return getPadding(call) == "VALID";
  if (std::ssize(paddings) == 2 * (call[0].getRank() - 2))
    for (size_t at = 0; at < paddings.size(); at += 2)
      if (paddings[at] != paddings[at + 1])
        return false;
  return true;
}

static Term convertPool(const Call &call) {
  StringRef kind = call.getChoice("pooling_type", {"max", "avg"});
  Ints kernel = call.inputs.size() > 1 ? toIntegers(call.getItem(1))
                                       : call.getIntegers("kernel_size");
  bool isAdaptive = call.getFlag("adaptive"),
       isExclusive = call.getFlag("exclusive", true);
  SmallVector<Attr> attributes = {{"data_format", getFormat(call)}};
  if (call.getFlag("global_pooling") ||
      (isAdaptive && llvm::count(kernel, 1) == std::ssize(kernel))) {
    attributes.emplace_back("global_pooling", true);
  } else if (isAdaptive) {
    attributes.append({{"adaptive", true}, {"kernel_size", kernel}});
  } else {
    // Paddle counts the padding after as if it were the one before.
    if (kind == "avg" && !isExclusive && !isPaddedEvenly(call))
      lack("its mean counts padding that differs between the sides");
    attributes = getSliding(call);
    attributes.append({{"kernel_size", kernel},
                       {"ceil_mode", call.getFlag("ceil_mode")},
                       {"exclusive", isExclusive}});
  }
  attributes.emplace_back("pooling_type", kind);
  return call[0].apply("pool", {}, attributes);
}

/// What `scull.interpolate` does along one axis, for a `size` that is open.
static Term resize(const Call &call, Term x, int64_t axis, Size size,
                   bool isNearest) {
  Importer &importer = call.importer;
  bool alignsCorners = call.getFlag("align_corners");
  ElementType real = !isNearest && x.getElement() == ElementType::F64
                         ? ElementType::F64
                         : ElementType::F32;
  Term from = importer.fromSize(x.getSize(axis), real),
       to = importer.fromSize(size, real), index = importer.iota(size, real);
  Term position = alignsCorners
                      ? index * ((from - 1.0) / maximum(to - 1.0, 1.0))
                  : isNearest || call.getInteger("align_mode")
                      ? index * (from / to)
                      : (index + 0.5) * (from / to) - 0.5;
  auto read = [&](Term at) {
    return takeUnchecked(x, castTo(minimum(at, from - 1.0), ElementType::I64),
                         axis);
  };
  if (isNearest)
    return read(alignsCorners ? position + 0.5 : position);
  position = select(to > 1.0, clamp(position, 0.0, from - 1.0), 0.0);
  Term below = position.apply("floor"), first = read(below),
       weight = alongAxis(carryAs(position - below, x.getElement()), axis,
                          x.getRank());
  return select(weight > 0.0,
                first * (1.0 - weight) + read(below + 1.0) * weight, first);
}

/// Where it resizes to a `size` of 1, Paddle reads the first element, and not
/// the middle.
static Term keepFirstIfAlone(Term x, int64_t axis, Size size) {
  if (size.getStaticOr(1) != 1)
    return x;
  return select(equal(x.getImporter().fromSize(size), 1.0),
                narrow(x, axis, 0, 1), x);
}

static Term convertInterpolate(const Call &call) {
  constexpr std::array<StringRef, 3> kSizeNames = {"out_d", "out_h", "out_w"};
  Term x = call[0];
  int64_t count = x.getRank() - 2;
  if (count < 1 || count > 3)
    refuse("a tensor of rank {0} is no image", x.getRank());
  bool isNearest =
      call.getChoice("interp_method", {"bilinear", "linear", "trilinear",
                                       "nearest"}) == "nearest";
  SmallVector<double> scales =
      call.find(3) ? call[3].toReals() : call.getReals("scale");
  if (scales.size() == 1)
    scales.assign(count, scales.front());
  if (llvm::any_of(scales, [](double scale) { return scale <= 0; }))
    scales.clear();
  Sizes sizes;
  if (call.getItem(2).list || call.find(1))
    sizes = toSizes(call.getItem(call.getItem(2).list ? 2 : 1));
  else if (scales.empty())
    for (StringRef name : ArrayRef(kSizeNames).take_back(count))
      sizes.push_back(call.getInteger(name));
  if (!sizes.empty() && !scales.empty())
    lack("it has both a size and a scale");

  int64_t first = getFormat(call) == "NCHW" ? 2 : 1;
  if (llvm::all_of(sizes, std::mem_fn(&Size::isStatic))) {
    SmallVector<Attr> attributes = {
        {"size", llvm::map_to_vector(sizes, requireKnown)},
        {"scale", scales},
        {"interp_method", isNearest ? "nearest" : "linear"},
        {"align_corners", call.getFlag("align_corners")},
        {"align_mode", call.getInteger("align_mode")},
        {"data_format", getFormat(call)}};
    Term resized = x.apply("interpolate", {}, attributes);
    for (int64_t index : llvm::seq(count))
      if (!isNearest && (scales.empty() || scales[index] < 1))
        x = keepFirstIfAlone(x, first + index, resized.getSize(first + index));
    return x.apply("interpolate", {}, attributes);
  }
  if (std::ssize(sizes) != count)
    refuse("it has {0} for {1}", countOf(std::ssize(sizes), "size"),
           countOf(count, "dimension"));
  for (int64_t index : llvm::seq(count))
    x = resize(call, x, first + index, sizes[index], isNearest);
  return x;
}

/// Adds a rule that works on an image whose channels come first.
static void addShuffle(Rules &rules, StringRef op, StringRef settings,
                       Term (*shuffle)(Term, int64_t)) {
  rules.add(op, settings, [=](const Call &call) {
    StringRef name = settings.split(' ').first;
    int64_t factor = call.getInteger(name),
            channels = getFormat(call) == "NCHW" ? 1 : 3;
    if (factor < 1 || factor > INT16_MAX)
      refuse("its attribute '{0}' is out of range", name);
    return moveAxis(shuffle(moveAxis(call[0].ofRank(4), channels, 1), factor),
                    1, channels);
  });
}

static Term shufflePixels(Term x, int64_t factor) {
  Sizes sizes = x.getSizes();
  x = transpose(regroup(x, 1, 1, {-1, factor, factor}), {0, 1, 4, 2, 5, 3});
  return regroup(x, 2, 4, {sizes[2] * factor, sizes[3] * factor});
}

static Term unshufflePixels(Term x, int64_t factor) {
  x = regroup(regroup(x, 3, 1, {-1, factor}), 2, 1, {-1, factor});
  return regroup(transpose(x, {0, 1, 3, 5, 2, 4}), 1, 3, Size(-1));
}

static Term shuffleChannels(Term x, int64_t groups) {
  return regroup(moveAxis(regroup(x, 1, 1, {groups, -1}), 1, 2), 1, 2,
                 x.getSize(1));
}

void pir::addImageRules(Rules &rules) {
  for (StringRef op : {"conv2d", "conv3d", "depthwise_conv2d"})
    rules.add(op,
              "strides paddings padding_algorithm dilations groups data_format",
              convertConv);
  for (StringRef op :
       {"conv2d_transpose", "conv3d_transpose", "depthwise_conv2d_transpose"})
    rules.add(op,
              "strides paddings padding_algorithm dilations groups data_format "
              "output_padding output_size",
              convertConvTranspose);
  for (StringRef op :
       {"pool2d", "pool3d", "max_pool2d_with_index", "max_pool3d_with_index"})
    rules.add(op,
              "kernel_size strides paddings ceil_mode exclusive data_format "
              "pooling_type global_pooling adaptive padding_algorithm",
              convertPool);
  for (StringRef op : {"nearest_interp", "linear_interp", "bilinear_interp",
                       "trilinear_interp"})
    rules.add(op,
              "data_format out_d out_h out_w scale interp_method align_corners "
              "align_mode",
              convertInterpolate);
  addShuffle(rules, "pixel_shuffle", "upscale_factor data_format",
             shufflePixels);
  addShuffle(rules, "pixel_unshuffle", "downscale_factor data_format",
             unshufflePixels);
  addShuffle(rules, "channel_shuffle", "groups data_format", shuffleChannels);
}
