//===- Norms.cpp - ONNX's norm layers, softmax and losses -----------------===//

#include "Ops.h"

#include "scull/Dialect/Scull/IR/Scull.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

using namespace mlir::scull::importer::onnx;

constexpr float kUsualEpsilon = 1e-5F;

/// Before opset 13, a row has all dimensions from the axis on.
static Ints getRowAxes(const Call &c) {
  if (c.node.version < 13)
    return c[0].getAxesFrom(c[0].getAxis(c.getInteger("axis", 1)));
  return {c[0].getAxis(c.getInteger("axis", -1))};
}

/// The logarithm of the sum of exp(shifted), where the largest of `shifted` is
/// 0. ONNX wants it right even where the sum would round to 1.
static Term logSumExp(Term shifted, ArrayRef<int64_t> axes, bool keepsDims) {
  Term isPeak = equal(shifted, 0.0);
  // At the peak this is exp - 1, in its value and its derivative.
  Term rest =
      reduce("reduce_sum", select(isPeak, shifted, shifted.apply("exp")), axes,
             keepsDims);
  Term peaks = reduce("reduce_sum", castTo(isPeak, shifted.getElement()), axes,
                      keepsDims);
  return (rest + (peaks - 1.0)).apply("log1p");
}

static Term logSoftmax(Term x, ArrayRef<int64_t> axes) {
  if (product(x.getSizes()).is(0))
    return x;
  Term wide = widen(x);
  Term shifted =
      wide - reduce("reduce_max", wide, axes, true).apply("stop_gradient");
  return carryAs(shifted - logSumExp(shifted, axes, true), x.getElement());
}

/// Exporters also write a LogSoftmax as the ops of its definition.
static Term convertLog(const Call &c) {
  auto sum = c[0].getValue().getDefiningOp<ReduceSumOp>();
  auto exp = sum ? sum.getX().getDefiningOp<ExpOp>() : nullptr;
  auto shift = exp ? exp.getX().getDefiningOp<SubOp>() : nullptr;
  auto peak = shift ? shift.getY().getDefiningOp<ReduceMaxOp>() : nullptr;
  if (!peak || peak.getX() != shift.getX() || !peak.getKeepdims() ||
      peak.getAxes() != sum.getAxes())
    return c[0].apply("log");
  return carryAs(
      logSumExp(widen({c.importer, shift}), sum.getAxes(), sum.getKeepdims()),
      c[0].getElement());
}

static Term convertHardmax(const Call &c) {
  Ints axes = getRowAxes(c);
  int64_t axis = axes.front();
  Term rows = regroup(c[0], axis, std::ssize(axes), Size(-1));
  Term best = rows.apply("argmax", {}, {{"axis", axis}, {"keepdims", true}});
  return reshape(
      castTo(equal(best, indicesAlong(rows, axis)), rows.getElement()),
      c[0].getSizes());
}

/// The operands of a norm may be stored more precisely than x.
static Term findLike(const Call &c, size_t input, Term x) {
  return c.find(input) ? carryAs(c[input], x.getElement()) : Term();
}

static Items convertLayerNorm(const Call &c, bool isCentered) {
  Term x = c[0];
  Terms results = x.applyAll("standardize",
                             {x.number(c.getReal("epsilon", kUsualEpsilon)),
                              findLike(c, 1, x), findLike(c, 2, x)},
                             {{"axes", x.getAxesFrom(c.getInteger("axis", -1))},
                              {"centered", isCentered}});
  if (!isCentered)
    return carryAs(results[0], c[1].getElement());
  ElementType stashed = getElement(c, "stash_type", ElementType::F32);
  return {results[0], carryAs(results[1], stashed),
          carryAs(results[3], stashed)};
}

static Items convertBatchNorm(const Call &c) {
  bool trains = c.getFlag("training_mode");
  if (!c.getFlag("spatial", true) || (c.node.version < 14 && c.wants(1)))
    lack("it has a form from before opset 14 that Scull lacks");
  Term x = c[0].getRank() == 1 ? unsqueeze(c[0], 1) : c[0];
  Terms results =
      x.applyAll("batch_norm",
                 {carryAs(c[3], x.getElement()), carryAs(c[4], x.getElement()),
                  findLike(c, 1, x), findLike(c, 2, x)},
                 {{"is_test", !trains},
                  {"momentum", c.getReal("momentum", 0.9F)},
                  {"epsilon", c.getReal("epsilon", kUsualEpsilon)}});
  return {reshape(results[0], c[0].getSizes()),
          carryAs(results[1], c[3].getElement()),
          carryAs(results[2], c[4].getElement())};
}

static Term convertGroupNorm(const Call &c) {
  int64_t groups = c.getInteger("num_groups");
  // In opset 18 they have an element for each group.
  auto spread = [&](Term each) {
    return c.node.version < 21
               ? repeatEach(each, 0, divide(c[0].getSize(1), groups))
               : each;
  };
  return c[0].apply(
      "group_norm", {spread(c[1]), spread(c[2])},
      {{"groups", groups}, {"epsilon", c.getReal("epsilon", kUsualEpsilon)}});
}

static Term convertMeanVarianceNorm(const Call &c) {
  Term x = c[0];
  Ints axes = c.getIntegers("axes", {0, 2, 3});
  if (axes.empty())
    axes = x.getAxesFrom(0);
  Term spread = x.apply(
      "std", {}, {{"axes", axes}, {"correction", 0.0}, {"keepdims", true}});
  return (x - reduce("reduce_mean", x, axes, /*keepsDims=*/true)) /
         (spread + c.getReal("epsilon", 1e-9F));
}

static Term convertLpNorm(const Call &c) {
  Term norm = c[0].apply("vector_norm", {},
                         {{"axes", Ints{c.getInteger("axis", -1)}},
                          {"p", c.getReal("p", 2)},
                          {"keepdims", true}});
  return c[0] / select(equal(norm, 0.0), 1.0, norm);
}

static Term convertLRN(const Call &c) {
  Term x = c[0];
  int64_t size = std::clamp<int64_t>(c.getInteger("size"), 0, INT32_MAX);
  Term squares = unsqueeze(regroup(x * x, 2, x.getRank() - 2, Size(-1)), 1);
  Term sums =
      squares.apply("reduce_window_sum", {},
                    {{"kernel_size", Ints{size, 1}},
                     {"strides", Ints{1, 1}},
                     {"paddings", Ints{(size - 1) / 2, size / 2, 0, 0}}});
  Term base = reshape(sums, x.getSizes()) *
                  (c.getReal("alpha", 1e-4F) / static_cast<double>(size)) +
              c.getReal("bias", 1);
  return x * base.apply("pow", x.number(-c.getReal("beta", 0.75)));
}

static Term getLoss(const Call &c, Term logs) {
  SmallVector<Attr> attributes = {
      {"axis", 1},
      {"reduction", c.getChoice("reduction", {"mean", "sum", "none"})}};
  if (c.has("ignore_index"))
    attributes.emplace_back("ignore_index", c.getInteger("ignore_index"));
  return logs.apply("nll_loss", {c[1], c.find(2)}, attributes);
}

void onnx::addNorms(Rules &rules) {
  rules.add("Softmax", "axis", [](const Call &c) {
    return c[0].apply("softmax", {}, {{"axis", getRowAxes(c)}});
  });
  rules.add("LogSoftmax", "axis",
            [](const Call &c) { return logSoftmax(c[0], getRowAxes(c)); });
  rules.add("Log", "", convertLog);
  rules.add("Hardmax", "axis", convertHardmax);
  rules.add("LayerNormalization", "axis epsilon stash_type",
            [](const Call &c) { return convertLayerNorm(c, true); });
  rules.add("RMSNormalization", "axis epsilon stash_type",
            [](const Call &c) { return convertLayerNorm(c, false); });
  rules.add("BatchNormalization", "epsilon momentum spatial training_mode",
            convertBatchNorm);
  rules.add("InstanceNormalization", "epsilon", [](const Call &c) {
    return c[0].apply("instance_norm", {c[1], c[2]},
                      {{"epsilon", c.getReal("epsilon", kUsualEpsilon)}});
  });
  rules.add("GroupNormalization", "epsilon num_groups stash_type",
            convertGroupNorm);
  rules.add("MeanVarianceNormalization", "axes epsilon",
            convertMeanVarianceNorm);
  rules.add("LpNormalization", "axis p", convertLpNorm);
  rules.add("LRN", "alpha beta bias size", convertLRN);
  rules.add("NegativeLogLikelihoodLoss", "ignore_index reduction",
            [](const Call &c) { return getLoss(c, c[0]); });
  rules.add("SoftmaxCrossEntropyLoss", "ignore_index reduction",
            [](const Call &c) -> Items {
              Term logs = logSoftmax(c[0], 1);
              return {getLoss(c, logs), logs};
            });
}
