//===- ReductionRules.cpp - Reductions, norms, sorting and running sums ---===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

/// No axes means all of them, and a tensor of rank 0 accepts axis 0 and -1.
static Ints getReduced(const Call &call) {
  Term x = call[0];
  Ints axes = call.inputs.size() > 1 ? toIntegers(call.getItem(1))
                                     : call.getIntegers("axis");
  if (axes.empty() || !x.getRank() || call.getFlag("reduce_all") ||
      call.getFlag("asvector"))
    return x.getAxesFrom(0);
  return x.getAxes(axes);
}

static bool keepsDims(const Call &call) {
  return call.getFlag("keepdim") || call.getFlag("keep_dim");
}

static Term reduceAsAsked(const Call &call, StringRef op, Term x) {
  return reduce(op, x, getReduced(call), keepsDims(call));
}

static Term measure(const Call &call, StringRef op, Attr setting) {
  return call[0].apply(op, {},
                       {{"axes", getReduced(call)},
                        std::move(setting),
                        {"keepdims", keepsDims(call)}});
}

static Term isAnySet(const Call &call, Term mask) {
  return reduceAsAsked(call, "reduce_sum", castTo(mask, ElementType::I64)) >
         0.0;
}

static void addReductions(Rules &rules) {
  rules.add("sum", "keepdim", [](const Call &call) {
    // The terms are converted before they are added, which counts a mask.
    return reduceAsAsked(call, "reduce_sum",
                         castTo(call[0], getResultElement(call)));
  });
  for (auto [op, target] : {std::pair("mean", "reduce_mean"),
                            {"mean_all", "reduce_mean"},
                            {"prod", "reduce_prod"},
                            {"max", "reduce_max"},
                            {"amax", "reduce_max"},
                            {"min", "reduce_min"},
                            {"amin", "reduce_min"}})
    rules.add(op, "axis keepdim reduce_all", [target](const Call &call) {
      return reduceAsAsked(call, target, call[0]);
    });
  rules.add("any", "axis keepdim", [](const Call &call) {
    return isAnySet(call, castTo(call[0], ElementType::I1));
  });
  rules.add("all", "axis keepdim", [](const Call &call) {
    return ~isAnySet(call, ~castTo(call[0], ElementType::I1));
  });
  rules.add("logsumexp", "axis keepdim reduce_all", [](const Call &call) {
    return call[0].apply(
        "logsumexp", {},
        {{"axis", getReduced(call)}, {"keepdim", keepsDims(call)}});
  });
}

static void addNorms(Rules &rules) {
  addSame(rules, "l1_norm", "l1_norm");
  // Paddle's epsilon only changes its gradient near 0.
  rules.add(
      "p_norm", "porder axis epsilon keepdim asvector", [](const Call &call) {
        return measure(call, "vector_norm", {"p", call.getReal("porder")});
      });
  rules.add("frobenius_norm", "keep_dim reduce_all", [](const Call &call) {
    return measure(call, "vector_norm", {"p", 2.0});
  });
  rules.add("dist", "p", [](const Call &call) {
    Term gap = call[0] - call[1];
    return gap.apply("vector_norm", {},
                     {{"axes", gap.getAxesFrom(0)}, {"p", call.getReal("p")}});
  });
  rules.add("renorm", "p axis max_norm", [](const Call &call) {
    return call[0].apply("renorm", {},
                         {{"p", call.getReal("p")},
                          {"axis", call.getInteger("axis")},
                          {"max_norm", call.getReal("max_norm")}});
  });
  for (StringRef op : {"var", "std"})
    rules.add(op, "axis keepdim unbiased correction", [=](const Call &call) {
      return measure(call, op == "var" ? "variance" : op,
                     {"correction", call.getReal("correction")});
    });
  // These three are no ops of Paddle's: `replaceFormulas` makes them.
  rules.add("vector_norm", "p axis keepdim", [](const Call &call) {
    return measure(call, "vector_norm", {"p", call.getReal("p")});
  });
  rules.add("normalize", "p axis epsilon", [](const Call &call) {
    return call[0].apply("normalize", {},
                         {{"p", call.getReal("p")},
                          {"axis", call.getInteger("axis")},
                          {"epsilon", call.getReal("epsilon")}});
  });
  rules.add("cosine_similarity", "axis eps", [](const Call &call) {
    return call[0].apply(
        "cosine_similarity", call[1],
        {{"axis", call.getInteger("axis")}, {"eps", call.getReal("eps")}});
  });
}

static int64_t getIntegerInput(const Call &call, size_t input) {
  return castTo(call[input], ElementType::I64).toInteger();
}

static Terms convertTopk(const Call &call) {
  Term x = call[0];
  int64_t axis = call.getInteger("axis");
  bool isLargest = call.getFlag("largest", true);
  Size count = castTo(call[1], ElementType::I64).toSize();
  if (count.isStatic())
    return x.applyAll(
        "topk", {},
        {{"k", count.getStatic()}, {"axis", axis}, {"largest", isLargest}});
  Terms sorted =
      x.applyAll("argsort", {}, {{"axis", axis}, {"descending", isLargest}});
  for (Term &each : sorted)
    each = narrow(each, axis, 0, count);
  return sorted;
}

static void addOrders(Rules &rules) {
  for (StringRef op : {"argmax", "argmin"})
    rules.add(op, "keepdims flatten", [=](const Call &call) {
      return call[0].apply(op, {},
                           {{"axis", getIntegerInput(call, 1)},
                            {"keepdims", call.getFlag("keepdims")},
                            {"flatten", call.getFlag("flatten")}});
    });
  rules.add("argsort", "axis descending stable", [](const Call &call) {
    return call[0].applyAll("argsort", {},
                            {{"axis", call.getInteger("axis")},
                             {"descending", call.getFlag("descending")}});
  });
  rules.add("topk", "axis largest sorted", convertTopk);
  rules.add("cumprod", "dim exclusive reverse", [](const Call &call) {
    if (call.getFlag("exclusive") || call.getFlag("reverse"))
      lack("it is exclusive or reversed");
    return accumulate(call[0], call.getInteger("dim"),
                      [](Term x, Term y) { return x * y; });
  });
  rules.add("cumsum", "flatten exclusive reverse", [](const Call &call) {
    return castTo(call[0], getResultElement(call))
        .apply("cumsum", {},
               {{"axis", getIntegerInput(call, 1)},
                {"flatten", call.getFlag("flatten")},
                {"exclusive", call.getFlag("exclusive")},
                {"reverse", call.getFlag("reverse")}});
  });
}

void pir::addReductionRules(Rules &rules) {
  addReductions(rules);
  addNorms(rules);
  addOrders(rules);
}
