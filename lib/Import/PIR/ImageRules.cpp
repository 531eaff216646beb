//===- ImageRules.cpp - Convolutions, pools and shuffles ------------------===//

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

/// Each window becomes a column, whose rows go by channel and then by tap.
static Term convertUnfold(const Call &call) {
  constexpr int64_t kMaxExtent = 1 << 24;
  auto get = [&](StringRef name, size_t count, int64_t least) {
    Ints list = call.getIntegers(name);
    if (list.size() != count || *llvm::min_element(list) < least ||
        *llvm::max_element(list) > kMaxExtent)
      refuse("its attribute '{0}' is out of range", name);
    return list;
  };
  Ints kernel = get("kernel_sizes", 2, 1), strides = get("strides", 2, 1),
       dilations = get("dilations", 2, 1), paddings = get("paddings", 4, 0);
  Term x = pad(call[0].ofRank(4), {0, 0, paddings[0], paddings[1]},
               {0, 0, paddings[2], paddings[3]});
  for (int64_t index : {1, 0}) {
    Size room = x.getSize(2 + index) - (kernel[index] - 1) * dilations[index];
    Size count = ceilDiv(max(room, 0), strides[index]);
    Terms taps;
    for (int64_t tap : llvm::seq(kernel[index]))
      taps.push_back(
          narrow(x, 2 + index, tap * dilations[index], count, strides[index]));
    x = stack(taps, 2 + index);
  }
  x = regroup(moveAxis(x, 4, 3), 4, 2, Size(-1));
  return regroup(x, 1, 3, Size(-1));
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
  rules.add("unfold", "kernel_sizes strides paddings dilations", convertUnfold);
  addShuffle(rules, "pixel_shuffle", "upscale_factor data_format",
             shufflePixels);
  addShuffle(rules, "pixel_unshuffle", "downscale_factor data_format",
             unshufflePixels);
  addShuffle(rules, "channel_shuffle", "groups data_format", shuffleChannels);
}
