//===- Indexing.cpp - ONNX's gathers and scatters -------------------------===//

#include "Ops.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

static StringRef getReduction(const Call &c) {
  StringRef name =
      c.getChoice("reduction", {"none", "add", "max", "min", "mean"});
  return name == "none"  ? "assign"
         : name == "max" ? "amax"
         : name == "min" ? "amin"
                         : name;
}

static Term convertGatherElements(const Call &c) {
  Term x = c[0], index = c[1].ofRank(x.getRank());
  int64_t axis = x.getAxis(c.getInteger("axis", 0));
  for (int64_t other : x.getAxesFrom(0))
    if (other != axis)
      x = narrow(x, other, 0, index.getSize(other));
  return x.apply("take_along_axis", index, {{"axis", axis}});
}

static Term convertScatterElements(const Call &c) {
  return scatterElements(c[0], c[1], c[2], c.getInteger("axis", 0),
                         getReduction(c), c.node.op);
}

static Term convertOneHot(const Call &c) {
  Size depth = castTo(c[1], ElementType::I64).toSize();
  Term index = castTo(c[0], ElementType::I64), values = reshape(c[2], Size(2));
  index = select(index < 0.0, index + c.importer.fromSize(depth), index);
  return select(oneHot(index, depth, c.getInteger("axis", -1)),
                pick(values, 0, 1), pick(values, 0, 0));
}

static Term convertReverseSequence(const Call &c) {
  Term x = c[0];
  int64_t time = x.getAxis(c.getInteger("time_axis", 0));
  Term step = indicesAlong(x, time),
       length = alongAxis(c[1], x.getAxis(c.getInteger("batch_axis", 1)),
                          x.getRank());
  return x.apply("take_along_axis",
                 select(step < length, length - 1.0 - step, step),
                 {{"axis", time}});
}

static Term convertTensorScatter(const Call &c) {
  Term cache = c[0], update = c[1].ofRank(cache.getRank());
  int64_t axis = cache.getAxis(c.getInteger("axis", -2));
  Term index = indicesAlong(update, axis);
  if (c.find(2))
    index = index + alongAxis(c[2], 0, cache.getRank());
  if (c.getChoice("mode", {"linear", "circular"}) == "circular")
    index = index.apply("remainder", c.importer.fromSize(cache.getSize(axis)));
  return cache.apply("put_along_axis", {index, update}, {{"axis", axis}});
}

void onnx::addIndexing(Rules &rules) {
  rules.add("Gather", "axis", [](const Call &c) {
    return take(c[0], c[1], c.getInteger("axis", 0), "Gather");
  });
  rules.add("GatherElements", "axis", convertGatherElements);
  rules.add("GatherND", "batch_dims", [](const Call &c) {
    return gatherND(c[0], c[1], c.getInteger("batch_dims", 0), "GatherND");
  });
  rules.add("Scatter", "axis", convertScatterElements);
  rules.add("ScatterElements", "axis reduction", convertScatterElements);
  rules.add("ScatterND", "reduction", [](const Call &c) {
    return scatterND(c[0], c[1], c[2], getReduction(c), "ScatterND");
  });
  rules.add("OneHot", "axis", convertOneHot);
  rules.add("ReverseSequence", "batch_axis time_axis", convertReverseSequence);
  rules.add("TensorScatter", "axis mode", convertTensorScatter);
}
