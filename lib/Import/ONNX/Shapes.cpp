//===- Shapes.cpp - ONNX's ops that make tensors or move elements ---------===//

#include "Ops.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

using namespace mlir::scull::importer::onnx;

static Items convertConstant(const Call &c) {
  for (StringRef name : {"value", "sparse_value"})
    if (c.has(name))
      return c.getTensor(name);
  if (c.has("value_int"))
    return c.importer.fromSize(c.getInteger("value_int"));
  if (c.has("value_ints"))
    return c.importer.fromSizes(*findList(c, "value_ints", 0));
  if (!c.has("value_floats"))
    return c.importer.number(c.getReal("value_float"), ElementType::F32);
  SmallVector<double> reals = c.getReals("value_floats");
  Tensor tensor =
      orRefuse(Tensor::allocate({ElementType::F32, {std::ssize(reals)}}));
  for (int64_t index : llvm::seq(std::ssize(reals)))
    tensor.setReal(index, reals[index]);
  return c.importer.constant(tensor);
}

static Term convertConstantOfShape(const Call &c) {
  return broadcastTo(c.has("value") ? reshape(c.getTensor("value"), {})
                                    : c.importer.number(0, ElementType::F32),
                     c[0].toSizes());
}

static Term convertShape(const Call &c) {
  Sizes sizes = c[0].getSizes();
  int64_t rank = c[0].getRank();
  auto resolve = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  return c.importer.fromSizes(
      ArrayRef(sizes)
          .take_front(resolve(c.getInteger("end", rank)))
          .drop_front(std::min(resolve(c.getInteger("start", 0)),
                               resolve(c.getInteger("end", rank)))));
}

static Term convertEyeLike(const Call &c) {
  Term x = c[0].ofRank(2);
  Term diagonal = c.importer.fromSize(c.getInteger("k", 0));
  return castTo(equal(indicesAlong(x, 1) - indicesAlong(x, 0), diagonal),
                getElement(c, "dtype", x.getElement()));
}

static Term convertFlatten(const Call &c) {
  Sizes sizes = c[0].getSizes();
  size_t inner = c[0].getAxesFrom(c.getInteger("axis", 1)).size();
  return reshape(c[0], {product(ArrayRef(sizes).drop_back(inner)),
                        product(ArrayRef(sizes).take_back(inner))});
}

static Term convertSqueeze(const Call &c) {
  std::optional<Ints> axes = findKnownList(c, "axes", 1);
  if (!axes)
    axes = llvm::filter_to_vector(c[0].getAxesFrom(0), [&](int64_t axis) {
      return c[0].getKnownSize(axis) == 1;
    });
  return squeeze(c[0], *axes);
}

static Term convertTranspose(const Call &c) {
  return transpose(c[0], c.getIntegers("perm", llvm::to_vector(llvm::reverse(
                                                   c[0].getAxesFrom(0)))));
}

static void checkLength(size_t length, size_t wanted, StringRef name) {
  if (length != wanted)
    refuse("its {0} must have {1}, not {2}", name,
           countOf(static_cast<int64_t>(wanted), "element"), length);
}

static Term convertSlice(const Call &c) {
  Sizes starts = findList(c, "starts", 1).value_or(Sizes()),
        stops = findList(c, "ends", 2).value_or(Sizes());
  Term x = c[0];
  Ints axes = x.getAxes(
           findKnownList(c, "axes", 3)
               .value_or(llvm::to_vector(llvm::seq(std::ssize(starts))))),
       steps = findKnownList(c, "steps", 4).value_or(Ints(starts.size(), 1));
  checkLength(stops.size(), starts.size(), "ends");
  checkLength(axes.size(), starts.size(), "axes");
  checkLength(steps.size(), starts.size(), "steps");
  for (auto [axis, start, stop, step] : llvm::zip(axes, starts, stops, steps)) {
    // Unlike Python, it goes back from the first element if it starts before.
    if (step < 0 && start.getStaticOr(0) < -1)
      start = min(max(start, 0 - x.getSize(axis)), -1);
    x = slice(x, axis, start, stop, step);
  }
  return x;
}

static Items convertSplit(const Call &c) {
  int64_t axis = c.getInteger("axis", 0), count = std::ssize(c.node.outputs);
  std::optional<Sizes> lengths = findList(c, "split", 1);
  if (!lengths && count > 0) {
    checkLength(count, c.getInteger("num_outputs", count), "outputs");
    Size size = c[0].getSize(axis);
    Size each = c.has("num_outputs") ? ceilDiv(size, count) : size / count;
    lengths.emplace(count, each);
    if (c.has("num_outputs"))
      for (int64_t part : llvm::seq(count))
        (*lengths)[part] = max(min(each, size - each * part), 0);
  }
  return split(c[0], axis, lengths.value_or(Sizes()));
}

static Term convertPad(const Call &c) {
  Term x = c[0];
  Sizes counts = findList(c, "pads", 1).value_or(Sizes());
  Ints axes = x.getAxes(findKnownList(c, "axes", 3).value_or(x.getAxesFrom(0)));
  checkLength(counts.size(), 2 * axes.size(), "pads");
  Sizes low(x.getRank(), 0), high = low;
  for (auto [index, axis] : llvm::enumerate(axes)) {
    low[axis] = counts[index];
    high[axis] = counts[index + axes.size()];
  }
  StringRef mode = c.getChoice("mode", {"constant", "edge", "reflect", "wrap"});
  Term value = c.has("value") ? x.number(c.getReal("value")) : c.find(2);
  return pad(x, low, high,
             mode == "edge"      ? Border::Edge
             : mode == "reflect" ? Border::Reflect
             : mode == "wrap"    ? Border::Wrap
                                 : Border::Constant,
             value && product(value.getSizes()).is(0) ? Term() : value);
}

static Term convertCenterCropPad(const Call &c) {
  Term x = c[0];
  Ints axes = x.getAxes(c.getIntegers("axes", x.getAxesFrom(0)));
  Sizes wanted = c[1].toSizes(), low(x.getRank(), 0), high = low;
  checkLength(wanted.size(), axes.size(), "shape");
  for (auto [axis, size] : llvm::zip(axes, wanted)) {
    Size added = size - x.getSize(axis);
    low[axis] = max(added, 0) / 2 - max(0 - added, 0) / 2;
    high[axis] = added - low[axis];
  }
  return pad(x, low, high);
}

/// Whether a block's positions are outside its channels.
static bool isDepthFirst(const Call &c) {
  return c.getChoice("mode", {"DCR", "CRD"}) == "DCR";
}

static Term convertDepthToSpace(const Call &c) {
  Size block = c.getInteger("blocksize");
  Term x = c[0].ofRank(4);
  x = isDepthFirst(c)
          ? transpose(regroup(x, 1, 1, {block, block, -1}), {0, 3, 4, 1, 5, 2})
          : transpose(regroup(x, 1, 1, {-1, block, block}), {0, 1, 4, 2, 5, 3});
  return regroup(regroup(x, 4, 2, Size(-1)), 2, 2, Size(-1));
}

static Term convertSpaceToDepth(const Call &c) {
  Size block = c.getInteger("blocksize");
  Term x =
      regroup(regroup(c[0].ofRank(4), 3, 1, {-1, block}), 2, 1, {-1, block});
  x = isDepthFirst(c) ? transpose(x, {0, 3, 5, 1, 2, 4})
                      : transpose(x, {0, 1, 3, 5, 2, 4});
  return regroup(x, 1, 3, Size(-1));
}

void onnx::addShapes(Rules &rules) {
  rules.add("Constant",
            "sparse_value value value_float value_floats value_int value_ints",
            convertConstant);
  rules.add("ConstantOfShape", "value", convertConstantOfShape);
  rules.add("Range", "stash_type",
            [](const Call &c) { return range(c[0], c[1], c[2]); });
  rules.add("EyeLike", "dtype k", convertEyeLike);
  rules.add("Shape", "end start", convertShape);
  rules.add("Size", "", [](const Call &c) {
    return c.importer.fromSize(product(c[0].getSizes()));
  });
  rules.add("Identity", "", [](const Call &c) { return c.getItem(0); });
  rules.add("Reshape", "allowzero", [](const Call &c) {
    return reshapeLoosely(c[0], c[1].toSizes(), !c.getFlag("allowzero"));
  });
  rules.add("Flatten", "axis", convertFlatten);
  rules.add("Squeeze", "axes", convertSqueeze);
  rules.add("Unsqueeze", "axes", [](const Call &c) {
    return unsqueeze(c[0], findKnownList(c, "axes", 1).value_or(Ints()));
  });
  rules.add("Transpose", "perm", convertTranspose);
  rules.add("Expand", "",
            [](const Call &c) { return expand(c[0], c[1].toSizes()); });
  rules.add("Tile", "",
            [](const Call &c) { return tile(c[0], c[1].toSizes()); });
  rules.add("Concat", "axis", [](const Call &c) {
    return concat(c.getRest(), c.getInteger("axis"));
  });
  rules.add("Slice", "axes ends starts", convertSlice);
  rules.add("Split", "axis num_outputs split", convertSplit);
  rules.add("Pad", "mode pads value", convertPad);
  rules.add("CenterCropPad", "axes", convertCenterCropPad);
  rules.add("DepthToSpace", "blocksize mode", convertDepthToSpace);
  rules.add("SpaceToDepth", "blocksize mode", convertSpaceToDepth);
  rules.add("Trilu", "upper", [](const Call &c) {
    return keepTriangle(c[0], c.find(1) ? c[1] : c.importer.fromSize(0),
                        c.getFlag("upper", true));
  });
}
