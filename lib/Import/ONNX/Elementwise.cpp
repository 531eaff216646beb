//===- Elementwise.cpp - ONNX's element-wise ops and activations ----------===//

#include "Ops.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

/// The ops that are the dialect's under another name.
constexpr std::pair<StringRef, StringRef> kUnary[] = {
    {"Abs", "abs"},           {"Acos", "acos"},
    {"Acosh", "acosh"},       {"Asin", "asin"},
    {"Asinh", "asinh"},       {"Atan", "atan"},
    {"Atanh", "atanh"},       {"BitwiseNot", "not"},
    {"Ceil", "ceil"},         {"Cos", "cos"},
    {"Cosh", "cosh"},         {"Erf", "erf"},
    {"Exp", "exp"},           {"Expm1", "expm1"},
    {"Floor", "floor"},       {"HardSwish", "hardswish"},
    {"IsNaN", "isnan"},       {"Log1p", "log1p"},
    {"Neg", "neg"},           {"Not", "not"},
    {"Relu", "relu"},         {"Round", "round"},
    {"Sigmoid", "sigmoid"},   {"Sign", "sign"},
    {"Sin", "sin"},           {"Sinh", "sinh"},
    {"Softsign", "softsign"}, {"Sqrt", "sqrt"},
    {"Tan", "tan"},           {"Tanh", "tanh"}};
constexpr std::pair<StringRef, StringRef> kJoining[] = {
    {"Add", "add"},      {"And", "and"},        {"BitwiseAnd", "and"},
    {"BitwiseOr", "or"}, {"BitwiseXor", "xor"}, {"Max", "maximum"},
    {"Min", "minimum"},  {"Mul", "mul"},        {"Or", "or"},
    {"Sub", "sub"},      {"Sum", "add"},        {"Xor", "xor"}};

/// Past this, softplus is x even in f64.
constexpr double kSoftplusThreshold = 40;

static Term join(const Call &c, StringRef op) {
  if (!llvm::is_contained({"Max", "Mean", "Min", "Sum"}, c.node.op))
    return c[0].apply(op, c[1]);
  Term result = c[0];
  for (Term next : c.getRest(1))
    result = result.apply(op, next);
  return result;
}

static Term raiseIntegers(Term base, Term exponent) {
  Term rounded = castTo(castTo(base, ElementType::F64)
                            .apply("pow", castTo(exponent, ElementType::F64)),
                        base.getElement());
  if (exponent.isFloat())
    return rounded;
  // An f64 does not hold every i64. A larger exponent overflows, or is exact.
  constexpr int kLargestExponent = 63;
  exponent = castTo(exponent, ElementType::I64);
  Term exact = base.number(1);
  for (int bit = 1; bit <= kLargestExponent; bit *= 2, base = base * base)
    exact =
        select((exponent & exponent.number(bit)) > 0.0, exact * base, exact);
  return select((exponent >= 0.0) & (exponent <= kLargestExponent), exact,
                rounded);
}

static Term convertPow(const Call &c) {
  if (!c[0].isFloat())
    return raiseIntegers(c[0], c[1]);
  return c[0].apply("pow", carryAs(c[1], c[0].getElement()));
}

static Term convertClip(const Call &c) {
  auto bound = [&](StringRef name, size_t input) {
    return c.has(name)     ? c[0].number(c.getReal(name))
           : c.find(input) ? reshape(c[input], {})
                           : Term();
  };
  return c[0].apply("clip", {bound("min", 1), bound("max", 2)});
}

static Term convertIsInf(const Call &c) {
  Term found = c[0].apply("isinf");
  if (!c.getFlag("detect_negative", true))
    found = found & (c[0] > 0.0);
  return c.getFlag("detect_positive", true) ? found : found & (c[0] < 0.0);
}

static Term gelu(const Call &c) {
  return c[0].apply("gelu", {},
                    {{"approximate",
                      c.getChoice("approximate", {"none", "tanh"}) == "tanh"}});
}

static Term swish(const Call &c) {
  double alpha = c.getReal("alpha", 1);
  return alpha == 1 ? c[0].apply("silu")
                    : c[0] * (c[0] * alpha).apply("sigmoid");
}

static Term convertShrink(const Call &c) {
  Term x = c[0].isFloat() ? c[0] : castTo(c[0], ElementType::F64);
  double bias = c.getReal("bias", 0), limit = c.getReal("lambd", 0.5);
  return carryAs(select(x < -limit, x + bias, select(x > limit, x - bias, 0.0)),
                 c[0].getElement());
}

static Items convertDropout(const Call &c) {
  if (c.find(2) && c[2].toInteger() && (!c.find(1) || c[1].toReal() != 0))
    lack("in training it draws random numbers");
  // The mask had the type of x at first.
  Term kept = c.importer.number(1, c.node.version < 10 ? c[0].getElement()
                                                       : ElementType::I1);
  return {c[0], broadcastTo(kept, c[0].getSizes())};
}

static void addActivations(Rules &rules) {
  rules.add("Celu", "alpha", [](const Call &c) {
    double alpha = c.getReal("alpha", 1);
    return c[0].apply("elu", {},
                      {{"alpha", alpha}, {"input_scale", 1 / alpha}});
  });
  rules.add("Elu", "alpha", [](const Call &c) {
    return c[0].apply("elu", {}, {{"alpha", c.getReal("alpha", 1)}});
  });
  rules.add("Selu", "alpha gamma", [](const Call &c) {
    return c[0].apply(
        "elu", {},
        {{"alpha", c.getReal("alpha", 1.67326319217681884765625)},
         {"scale", c.getReal("gamma", 1.05070102214813232421875)}});
  });
  rules.add("Gelu", "approximate", gelu);
  rules.add("GeGLU", "approximate", [](const Call &c) {
    return gelu(c) * c[1].apply("same_shape", c[0]);
  });
  rules.add("Swish", "alpha", swish);
  rules.add("SwiGLU", "alpha", [](const Call &c) {
    return swish(c) * c[1].apply("same_shape", c[0]);
  });
  rules.add("HardSigmoid", "alpha beta", [](const Call &c) {
    return c[0].apply("hardsigmoid", {},
                      {{"slope", c.getReal("alpha", 0.2F)},
                       {"offset", c.getReal("beta", 0.5)}});
  });
  rules.add("LeakyRelu", "alpha", [](const Call &c) {
    return c[0].apply("leaky_relu", {},
                      {{"negative_slope", c.getReal("alpha", 0.01F)}});
  });
  rules.add("Mish", "", [](const Call &c) {
    return c[0].apply("mish", {}, {{"lambda", kSoftplusThreshold}});
  });
  rules.add("Softplus", "", [](const Call &c) {
    return c[0].apply("softplus", {}, {{"threshold", kSoftplusThreshold}});
  });
  rules.add("PRelu", "", [](const Call &c) {
    return select(c[0] > 0.0, c[0], c[0] * c[1]);
  });
  rules.add("ThresholdedRelu", "alpha", [](const Call &c) {
    return select(c[0] > c.getReal("alpha", 1), c[0], 0.0);
  });
  rules.add("Shrink", "bias lambd", convertShrink);
  rules.add("Dropout", "ratio seed", convertDropout);
}

void onnx::addElementwise(Rules &rules) {
  for (auto [name, op] : kUnary)
    rules.add(name, "", [op](const Call &c) { return c[0].apply(op); });
  for (auto [name, op] : kJoining)
    rules.add(name, "", [op](const Call &c) { return join(c, op); });
  rules.add("Mean", "", [](const Call &c) {
    return join(c, "add") / static_cast<double>(c.inputs.size());
  });
  rules.add("Div", "", [](const Call &c) { return c[0] / c[1]; });
  rules.add("Reciprocal", "", [](const Call &c) { return 1.0 / c[0]; });
  rules.add("Pow", "", convertPow);
  rules.add("Mod", "fmod", [](const Call &c) {
    return c[0].apply(c.getFlag("fmod") ? "fmod" : "remainder", c[1]);
  });
  rules.add("BitShift", "direction", [](const Call &c) {
    bool isLeft = c.getChoice("direction", {"LEFT", "RIGHT"}) == "LEFT";
    return c[0].apply(isLeft ? "shift_left" : "shift_right", c[1]);
  });
  rules.add("Equal", "", [](const Call &c) { return equal(c[0], c[1]); });
  rules.add("Less", "", [](const Call &c) { return c[0] < c[1]; });
  rules.add("LessOrEqual", "", [](const Call &c) { return c[0] <= c[1]; });
  rules.add("Greater", "", [](const Call &c) { return c[0] > c[1]; });
  rules.add("GreaterOrEqual", "", [](const Call &c) { return c[0] >= c[1]; });
  rules.add("Where", "",
            [](const Call &c) { return select(c[0], c[1], c[2]); });
  rules.add("Clip", "max min", convertClip);
  rules.add("IsInf", "detect_negative detect_positive", convertIsInf);
  // The other two attributes are for 8-bit floats.
  rules.add("Cast", "to round_mode saturate",
            [](const Call &c) { return castTo(c[0], getElement(c, "to")); });
  rules.add("CastLike", "round_mode saturate",
            [](const Call &c) { return castTo(c[0], c[1].getElement()); });
  addActivations(rules);
}
