//===- Reductions.cpp - ONNX's reductions, running sums and orders --------===//

#include "Ops.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

using namespace mlir::scull::importer::onnx;

using Reducer = std::function<Term(Term, ArrayRef<int64_t>, bool)>;

static Term convertReduction(const Call &c, const Reducer &reducer) {
  Ints axes = findKnownList(c, "axes", 1).value_or(Ints());
  if (axes.empty() && !c.getFlag("noop_with_empty_axes"))
    axes = c[0].getAxesFrom(0);
  return reducer(c[0], c[0].getAxes(axes), c.getFlag("keepdims", true));
}

static Term sum(Term x, ArrayRef<int64_t> axes, bool keepsDims) {
  return reduce("reduce_sum", x, axes, keepsDims);
}

static Term mean(Term x, ArrayRef<int64_t> axes, bool keepsDims) {
  if (x.isFloat())
    return reduce("reduce_mean", x, axes, keepsDims);
  Size count = 1;
  for (int64_t axis : axes)
    count = count * x.getSize(axis);
  return sum(x, axes, keepsDims) /
         x.getImporter().fromSize(count, x.getElement());
}

static Term findExtreme(StringRef op, Term x, ArrayRef<int64_t> axes,
                        bool keepsDims) {
  Term extreme =
      (x.isMask() ? castTo(x, ElementType::UI8) : x)
          .apply(op, {},
                 {{"axes", axes},
                  {"keepdims", keepsDims},
                  {"allow_empty", UnitAttr::get(x.getType().getContext())}});
  return carryAs(extreme, x.getElement());
}

/// Makes a reduction of floats take integers too.
static Reducer throughFloats(const Reducer &reducer) {
  return [=](Term x, ArrayRef<int64_t> axes, bool keepsDims) {
    return carryAs(
        reducer(x.isFloat() ? x : castTo(x, ElementType::F64), axes, keepsDims),
        x.getElement());
  };
}

static Term convertArgExtreme(const Call &c, StringRef op) {
  int64_t axis = c.getInteger("axis", 0);
  bool takesLast = c.getFlag("select_last_index");
  Term index =
      (takesLast ? flip(c[0], axis) : c[0])
          .apply(op, {},
                 {{"axis", axis}, {"keepdims", c.getFlag("keepdims", true)}});
  return takesLast ? c.importer.fromSize(c[0].getSize(axis) - 1) - index
                   : index;
}

static Items convertTopK(const Call &c) {
  Size count = c.has("k") ? c.getInteger("k") : c[1].toSize();
  int64_t axis = c.getInteger("axis", -1);
  bool isLargest = c.getFlag("largest", true);
  if (count.isStatic())
    return c[0].applyAll(
        "topk", {},
        {{"k", count.getStatic()}, {"axis", axis}, {"largest", isLargest}});
  Terms sorted =
      c[0].applyAll("argsort", {}, {{"axis", axis}, {"descending", isLargest}});
  return {narrow(sorted[0], axis, 0, count), narrow(sorted[1], axis, 0, count)};
}

static Term convertCumProd(const Call &c) {
  int64_t axis = c[0].getAxis(c[1].toInteger());
  Term x = c.getFlag("reverse") ? flip(c[0], axis) : c[0];
  if (c.getFlag("exclusive") && !x.getSize(axis).is(0)) {
    Sizes low(x.getRank(), 0), high = low;
    low[axis] = 1;
    high[axis] = -1;
    x = pad(x, low, high, Border::Constant, x.number(1));
  }
  x = accumulate(x, axis,
                 [](Term first, Term second) { return first * second; });
  return c.getFlag("reverse") ? flip(x, axis) : x;
}

static Term addExponentials(Term x, Term y) {
  Term larger = maximum(x, y);
  return select(larger.apply("isinf"), larger,
                larger + (minimum(x, y) - larger).apply("exp").apply("log1p"));
}

void onnx::addReductions(Rules &rules) {
  using Axes = ArrayRef<int64_t>;
  auto add = [&](StringRef name, const Reducer &reducer) {
    rules.add(name, "axes keepdims noop_with_empty_axes",
              [=](const Call &c) { return convertReduction(c, reducer); });
  };
  add("ReduceSum", sum);
  add("ReduceMean", mean);
  add("ReduceProd", std::bind_front(reduce, "reduce_prod"));
  add("ReduceMax", std::bind_front(findExtreme, "reduce_max"));
  add("ReduceMin", std::bind_front(findExtreme, "reduce_min"));
  add("ReduceSumSquare",
      [](Term x, Axes axes, bool keeps) { return sum(x * x, axes, keeps); });
  add("ReduceL1", [](Term x, Axes axes, bool keeps) {
    return sum(x.apply("abs"), axes, keeps);
  });
  add("ReduceL2", throughFloats([](Term x, Axes axes, bool keeps) {
        return x.apply("vector_norm", {},
                       {{"axes", axes}, {"p", 2.0}, {"keepdims", keeps}});
      }));
  add("ReduceLogSum", throughFloats([](Term x, Axes axes, bool keeps) {
        return sum(x, axes, keeps).apply("log");
      }));
  add("ReduceLogSumExp", throughFloats([](Term x, Axes axes, bool keeps) {
        return x.apply("logsumexp", {}, {{"axis", axes}, {"keepdim", keeps}});
      }));
  rules.add("ArgMax", "axis keepdims select_last_index",
            [](const Call &c) { return convertArgExtreme(c, "argmax"); });
  rules.add("ArgMin", "axis keepdims select_last_index",
            [](const Call &c) { return convertArgExtreme(c, "argmin"); });
  rules.add("TopK", "axis k largest sorted", convertTopK);
  rules.add("CumSum", "exclusive reverse", [](const Call &c) {
    return c[0].apply("cumsum", {},
                      {{"axis", c[1].toInteger()},
                       {"exclusive", c.getFlag("exclusive")},
                       {"reverse", c.getFlag("reverse")}});
  });
  rules.add("CumProd", "exclusive reverse", convertCumProd);
  rules.add("LogCumSumExp", "axis", [](const Call &c) {
    return accumulate(c[0], c.getInteger("axis", 0), addExponentials);
  });
}
