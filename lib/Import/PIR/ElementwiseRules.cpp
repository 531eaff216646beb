//===- ElementwiseRules.cpp - Element-wise ops and activations ------------===//

#include "Rules.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

static void addUnary(Rules &rules, StringRef op, Term (*compute)(Term)) {
  rules.add(op, "", [=](const Call &call) { return compute(call[0]); });
}

static void addComparison(Rules &rules, StringRef op,
                          Term (*compare)(Operand, Operand)) {
  rules.add(op, "", [=](const Call &call) {
    auto get = [&](size_t input) {
      Term x = call[input];
      return x.isMask() ? castTo(x, ElementType::I32) : x;
    };
    return compare(get(0), get(1));
  });
}

/// Both numbers take the type of x, even an integer one.
static Term convertScale(const Call &call) {
  Term x = call[0], scale = toScalar(call[1], x);
  double bias = call.getReal("bias");
  auto shift = [&](Term y) {
    return bias == 0
               ? y
               : y + toScalar(call.importer.number(bias, ElementType::F64), x);
  };
  auto stretch = [&](Term y) {
    return scale.findNumber() == 1 ? y : y * scale;
  };
  return call.getInteger("bias_after_scale") ? shift(stretch(x))
                                             : stretch(shift(x));
}

static Term toPower(Term x, double exponent) {
  constexpr double kLargestExponent = 64;
  if (x.isFloat())
    return x.apply("pow", x.number(exponent));
  if (exponent < 0 || exponent > kLargestExponent ||
      exponent != std::floor(exponent))
    lack("integers are raised to the power {0}", formatNumber(exponent));
  Term power = fill(x, 1, x.getSizes());
  for (int done = 0; done < exponent; ++done)
    power = power * x;
  return power;
}

static Term convertClip(const Call &call) {
  Term x = call[0];
  std::optional<double> low = call[1].findNumber(), high = call[2].findNumber();
  if (low && high && *low > *high)
    refuse("min ({0}) is above max ({1})", formatNumber(*low),
           formatNumber(*high));
  return x.apply("clip", {toScalar(call[1], x), toScalar(call[2], x)});
}

static Term convertPrelu(const Call &call) {
  Term x = call[0], slope = call[1];
  StringRef mode = call.getChoice("mode", {"all", "channel", "element"});
  if (mode == "all")
    slope = reshape(slope, {});
  else if (mode == "channel")
    slope =
        alongAxis(reshapeLoosely(slope, {Size(-1)}, false),
                  getFormat(call) == "NCHW" ? 1 : x.getRank() - 1, x.getRank());
  return select(x > 0.0, x, x * slope);
}

static void addArithmetic(Rules &rules) {
  for (StringRef op :
       {"abs",   "acos", "acosh", "asin", "asinh", "atan", "atanh",
        "cos",   "cosh", "erf",   "exp",  "expm1", "log",  "log1p",
        "rsqrt", "sign", "sin",   "sinh", "sqrt",  "tan",  "tanh"})
    addSame(rules, op, op);
  for (StringRef op : {"add", "atan2", "floor_divide", "maximum", "minimum",
                       "remainder", "trunc_divide"})
    addSame(rules, op, op, 2);
  addSame(rules, "subtract", "sub", 2);
  addSame(rules, "where", "select", 3);
  addSame(rules, "share_data", "stop_gradient");
  for (StringRef op : {"ceil", "floor", "trunc", "round"})
    rules.add(op, op == "round" ? "decimals" : "", [=](const Call &call) {
      if (call.getInteger("decimals", 0))
        lack("it rounds to a number of decimals other than 0");
      return call[0].isFloat() ? call[0].apply(op) : call[0];
    });
  for (StringRef op : {"isfinite", "isinf", "isnan"})
    rules.add(op, "", [=](const Call &call) {
      Term x = call[0];
      return (x.isFloat() ? x : castTo(x, ElementType::F32)).apply(op);
    });
  for (StringRef op : {"assign", "assign_out", "cast"})
    addUnary(rules, op, [](Term x) { return x; });
  rules.add("fetch", "col", [](const Call &call) { return call[0]; });
  addUnary(rules, "square", [](Term x) { return x * x; });
  addUnary(rules, "reciprocal", [](Term x) { return 1.0 / x; });
  addUnary(rules, "log2",
           [](Term x) { return x.apply("log") / std::numbers::ln2; });
  addUnary(rules, "log10",
           [](Term x) { return x.apply("log") / std::numbers::ln10; });
  rules.add("multiply", "", [](const Call &call) {
    return call[0].isMask() ? call[0] & call[1] : call[0] * call[1];
  });
  rules.add("divide", "", [](const Call &call) { return call[0] / call[1]; });
  rules.add("add_n", "", [](const Call &call) {
    Term total;
    for (Item terms = call.getItem(0); Term term : terms.getList())
      total = total ? total + term : term;
    return Item(total).getTensor();
  });
  rules.add("increment", "value",
            [](const Call &call) { return call[0] + call.getReal("value"); });
  rules.add("scale", "bias bias_after_scale", convertScale);
  rules.add("pow", "y", [](const Call &call) {
    return toPower(call[0], call.getReal("y"));
  });
  rules.add("elementwise_pow", "", [](const Call &call) {
    Term x = call[0], y = call[1];
    return x.isFloat() ? x.apply("pow", y)
                       : toPower(expand(x, y.getSizes()), y.toReal());
  });
  rules.add("clip", "", convertClip);
  for (StringRef op : {"fmax", "fmin"})
    rules.add(op, "", [=](const Call &call) {
      Term x = call[0], y = call[1];
      Term isFirst = op == "fmax" ? x >= y : x <= y;
      return select(y.isFloat() ? isFirst | y.apply("isnan") : isFirst, x, y);
    });
  rules.add("lerp", "", [](const Call &call) {
    return call[0] + call[2] * (call[1] - call[0]);
  });
  rules.add("masked_fill", "", [](const Call &call) {
    return select(call[1], castTo(call[2], call[0].getElement()), call[0]);
  });
}

static void addLogic(Rules &rules) {
  addComparison(rules, "less_than", operator<);
  addComparison(rules, "less_equal", operator<=);
  addComparison(rules, "greater_than", operator>);
  addComparison(rules, "greater_equal", operator>=);
  addComparison(rules, "equal", equal);
  addComparison(rules, "not_equal",
                [](Operand x, Operand y) { return ~equal(x, y); });
  for (StringRef op : {"and", "not", "or", "xor"}) {
    size_t count = op == "not" ? 1 : 2;
    addSame(rules, ("bitwise_" + op).str(), op, count);
    rules.add(("logical_" + op).str(), "", [=](const Call &call) {
      Terms others;
      for (Term other : withInputs(call, count).getRest(1))
        others.push_back(castTo(other, ElementType::I1));
      return castTo(call[0], ElementType::I1).apply(op, others);
    });
  }
}

static void addActivations(Rules &rules) {
  for (StringRef op :
       {"hardswish", "logsigmoid", "relu", "sigmoid", "silu", "softsign"})
    addSame(rules, op, op);
  addSame(rules, "swish", "silu");
  addSame(rules, "hardtanh", "hardtanh", 1, "t_min t_max");
  addSame(rules, "hardsigmoid", "hardsigmoid", 1, "slope offset");
  addSame(rules, "elu", "elu", 1, "alpha");
  addSame(rules, "selu", "elu", 1, "alpha scale");
  addSame(rules, "softplus", "softplus", 1, "beta threshold");
  addSame(rules, "mish", "mish", 1, "lambda");
  addUnary(rules, "relu6", [](Term x) {
    return x.apply("hardtanh", {}, {{"t_min", 0.0}, {"t_max", 6.0}});
  });
  addUnary(rules, "tanh_shrink", [](Term x) { return x - x.apply("tanh"); });
  rules.add("leaky_relu", "negative_slope", [](const Call &call) {
    return call[0].apply("leaky_relu", {},
                         {{"negative_slope", call.getReal("negative_slope")},
                          {"identity_at_zero", true}});
  });
  rules.add("celu", "alpha", [](const Call &call) {
    double alpha = call.getReal("alpha");
    if (alpha == 0)
      refuse("alpha must not be 0");
    return call[0].apply("elu", {},
                         {{"alpha", alpha}, {"input_scale", 1 / alpha}});
  });
  rules.add("gelu", "approximate", [](const Call &call) {
    return call[0].apply("gelu", {},
                         {{"approximate", call.getFlag("approximate")}});
  });
  rules.add("prelu", "data_format mode", convertPrelu);
  rules.add("hardshrink", "threshold", [](const Call &call) {
    Term x = call[0];
    return select(x.apply("abs") <= call.getReal("threshold"), 0.0, x);
  });
  rules.add("softshrink", "threshold", [](const Call &call) {
    double threshold = call.getReal("threshold");
    Term x = call[0];
    return select(x.apply("abs") <= threshold, 0.0,
                  x - x.apply("sign") * threshold);
  });
  rules.add("thresholded_relu", "threshold value", [](const Call &call) {
    return select(call[0] > call.getReal("threshold"), call[0],
                  call.getReal("value", 0));
  });
  rules.add("stanh", "scale_a scale_b", [](const Call &call) {
    return (call[0] * call.getReal("scale_a")).apply("tanh") *
           call.getReal("scale_b");
  });
  rules.add("logit", "eps", [](const Call &call) {
    double margin = call.getReal("eps");
    Term x = margin == 0 ? call[0] : clamp(call[0], margin, 1 - margin);
    return (x / (1.0 - x)).apply("log");
  });
  rules.add("maxout", "groups axis", [](const Call &call) {
    int64_t axis = call[0].getAxis(call.getInteger("axis"));
    return reduce("reduce_max",
                  regroup(call[0], axis, 1, {-1, call.getInteger("groups")}),
                  axis + 1);
  });
  rules.add("swiglu", "", [](const Call &call) {
    Size half = call[0].getSize(-1) / 2;
    Terms parts = call.find(1) ? Terms{call[0], call[1]}
                               : split(call[0], -1, {half, half});
    return parts[0].apply("silu") * parts[1];
  });
}

void pir::addElementwiseRules(Rules &rules) {
  addArithmetic(rules);
  addLogic(rules);
  addActivations(rules);
}
