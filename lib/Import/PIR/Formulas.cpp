//===- Formulas.cpp - Find the norms that Paddle writes in Python ---------===//
//
// Their formulas overflow. The new node takes the place of a formula's last
// one, and means what the formula means, whoever wrote that.
//
//===----------------------------------------------------------------------===//

#include "Program.h"

#include <cfloat>
#include <cmath>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

/// Whether a cast leaves the meaning of a formula alone.
static bool widens(std::optional<ElementType> from,
                   std::optional<ElementType> to) {
  using enum ElementType;
  if (!from || !to)
    return false;
  return from == to ||
         ((to == F32 || to == F64) && (from == I64 || *from < *to));
}

namespace {
struct Context {
  const Program *program;
  const Makers *makers;
  bool hasGradient;
};

/// A value as an expression. It looks through casts that widen. A sum into
/// integers matches nothing, and nor does an op that stops a gradient, unless
/// the whole formula has none.
class Formula {
public:
  Formula(Context context, StringRef value);

  /// This if an `op` gives it, or else one that matches nothing.
  Formula as(StringRef op) const {
    return node && node->op == op ? *this : Formula(context, "");
  }
  explicit operator bool() const { return node; }
  Formula operator[](size_t operand) const {
    return {context, node ? getInput(*node, operand) : ""};
  }
  bool operator==(const Formula &other) const {
    return !source.empty() && source == other.source;
  }
  Formula ignoreGradient() const {
    return {{context.program, context.makers, false}, value};
  }
  /// NaN if there is no such number, which fails every test.
  double get(StringRef attribute) const {
    return node ? findNumber(*node, attribute).value_or(NAN) : NAN;
  }
  double getConstant() const { return as("full").get("value"); }
  ArrayRef<int64_t> getIntegers(StringRef attribute) const {
    return node ? pir::getIntegers(*node, attribute) : ArrayRef<int64_t>();
  }
  std::optional<ElementType> getElement() const {
    return context.program->types.lookup(value).element;
  }
  SmallVector<int64_t> getShape() const {
    return context.program->types.lookup(value).shape.value_or(
        SmallVector<int64_t>());
  }
  /// The axes that this reduction of `x` names, in order, if they are known.
  std::optional<std::vector<int64_t>> findAxes(const Formula &x) const;

  StringRef value;

private:
  Context context;
  StringRef source;
  const Node *node = nullptr;
};

struct Replacement {
  StringRef op;
  SmallVector<Formula, 2> operands;
  Settings settings;
};
} // namespace

Formula::Formula(Context context, StringRef value)
    : value(value), context(context), source(value) {
  const Program &program = *context.program;
  auto isStopped = [&](StringRef name) {
    return name.empty() || program.stopped.contains(name);
  };
  while ((node = context.makers->find(source))) {
    std::optional<ElementType> element = node->outputs.front().element;
    bool isCut = context.hasGradient && isStopped(source) &&
                 !llvm::all_of(node->inputs, isStopped);
    if (element && isFloat(*element) ? isCut : node->op == "sum")
      node = nullptr;
    if (!node || node->op != "cast" ||
        !widens(program.types.lookup(getInput(*node, 0)).element, element))
      break;
    source = getInput(*node, 0);
  }
}

std::optional<std::vector<int64_t>> Formula::findAxes(const Formula &x) const {
  Formula list = (*this)[1].as("full_int_array");
  int64_t rank = std::ssize(x.getShape());
  if (!list)
    return std::nullopt;
  std::vector<int64_t> axes;
  for (int64_t axis : list.getIntegers("value")) {
    if (axis < -rank || axis >= rank)
      return std::nullopt;
    axes.push_back(axis < 0 ? axis + rank : axis);
  }
  llvm::sort(axes);
  if (axes.empty())
    llvm::append_range(axes, llvm::seq(rank));
  return axes;
}

static Setting real(double number) { return {.reals = {number}}; }
static Setting integers(ArrayRef<int64_t> list) { return {list}; }

static std::optional<Replacement> findNormalize(const Formula &result) {
  Formula x = result.as("divide")[0],
          bounded = result.as("divide")[1].as("maximum"),
          norm = bounded[0].as("p_norm"), least = bounded[1];
  double p = norm.get("porder");
  if (x == norm[0] && norm.get("keepdim") == 1 && norm.get("asvector") == 0 &&
      p > 0 && std::isfinite(p) && least.getConstant() >= 0 &&
      least.getIntegers("shape").equals(1))
    return Replacement{"normalize",
                       {x},
                       {{"p", real(p)},
                        {"axis", integers(norm.getIntegers("axis"))},
                        {"epsilon", real(least.getConstant())}}};
  return std::nullopt;
}

static std::optional<Replacement> findVectorNorm(const Formula &result) {
  // Twice the rounding of an f32, which is what PIR makes of an exponent.
  constexpr double kRounding = 0x1p-22;
  Formula total = result.as("pow")[0].as("sum"), power = total[0].as("pow"),
          x = power[0].as("abs")[0];
  auto axes = total.findAxes(x);
  if (axes && std::abs(power.get("y") * result.get("y") - 1) <= kRounding)
    return Replacement{"vector_norm",
                       {x},
                       {{"p", real(power.get("y"))},
                        {"axis", integers(*axes)},
                        {"keepdim", integers(total.getIntegers("keepdim"))}}};
  return std::nullopt;
}

static std::optional<Replacement> findVariance(const Formula &result) {
  Formula total = result.as("divide")[0].as("sum"), power = total[0].as("pow"),
          deviation = power[0].as("subtract"), x = deviation[0],
          mean = deviation[1].as("mean");
  // Paddle stops the gradient of the count, which has none anyway.
  Formula count = result.as("divide")[1].ignoreGradient();
  double correction = 0;
  if (Formula less = count.as("maximum")[0].as("scale");
      less[1].getConstant() == 1 &&
      count[1].as("full_like")[1].getConstant() == 0) {
    correction = -less.get("bias");
    count = less[0];
  }
  auto axes = total.findAxes(x);
  if (power.get("y") == 2 && x == mean[0] && mean.get("keepdim") == 1 &&
      count.as("divide")[0].as("numel")[0] == x &&
      count[1].as("numel")[0] == total && axes && axes == mean.findAxes(x) &&
      std::isfinite(correction))
    return Replacement{"var",
                       {x},
                       {{"correction", real(correction)},
                        {"axis", integers(*axes)},
                        {"keepdim", integers(total.getIntegers("keepdim"))}}};
  return std::nullopt;
}

static std::optional<Replacement> findDeviation(const Formula &result) {
  Formula variance = result.as("sqrt")[0].as("var");
  if (!variance)
    return std::nullopt;
  return Replacement{"std",
                     {variance[0]},
                     {{"correction", real(variance.get("correction"))},
                      {"axis", integers(variance.getIntegers("axis"))},
                      {"keepdim", integers(variance.getIntegers("keepdim"))}}};
}

/// The two factors of a sum of products along `axis`, if `sum` is one.
static Formula findProducts(const Formula &sum, ArrayRef<int64_t> axis) {
  bool fits = sum.get("keepdim") == 0 &&
              sum[1].as("full_int_array").getIntegers("value") == axis;
  return sum.as("sum")[0].as(fits ? "multiply" : "");
}

/// Of `x`, after that is broadcast to `repeats` times its size along the axis.
static bool isSquaredNorm(const Formula &term, const Formula &x, int64_t axis,
                          double repeats) {
  bool isScaled =
      term.as("scale").get("bias") == 0 && term[1].getConstant() == repeats;
  Formula squares = findProducts(isScaled ? term[0] : term, axis);
  return (isScaled || repeats == 1) && squares[0] == x && squares[1] == x;
}

static std::optional<Replacement> findCosine(const Formula &result) {
  Formula dot = result.as("divide")[0],
          clipped = result.as("divide")[1].as("sqrt")[0].as("clip"),
          norms = clipped[0].as("multiply");
  ArrayRef<int64_t> axes = dot[1].getIntegers("value");
  if (!norms || axes.size() != 1)
    return std::nullopt;
  int64_t axis = axes.front();
  Formula x = findProducts(dot, axis)[0], y = findProducts(dot, axis)[1];
  auto getSize = [&](const Formula &operand) -> double {
    SmallVector<int64_t> shape = operand.getShape();
    int64_t at = axis < 0 ? axis + std::ssize(shape) : axis;
    return at >= 0 && at < std::ssize(shape) ? static_cast<double>(shape[at])
                                             : 0;
  };
  double size = std::max(getSize(x), getSize(y)),
         low = clipped[1].getConstant(),
         largest = x.getElement() == ElementType::F64 ? DBL_MAX : FLT_MAX;
  if ((axis < 0 || x.getShape().size() == y.getShape().size()) &&
      getSize(x) > 0 && getSize(y) > 0 && low >= 0 &&
      clipped[2].getConstant() >= largest &&
      isSquaredNorm(norms[0], x, axis, size / getSize(x)) &&
      isSquaredNorm(norms[1], y, axis, size / getSize(y)))
    return Replacement{
        "cosine_similarity",
        {x, y},
        {{"axis", integers(axis)}, {"eps", real(std::sqrt(low))}}};
  return std::nullopt;
}

static void replace(Node &node, const Formula &result) {
  auto suits = [&](const Formula &operand) {
    std::optional<ElementType> element = operand.getElement();
    return element && isFloat(*element) && element == result.getElement() &&
           !operand.getShape().empty() &&
           !llvm::is_contained(operand.getShape(), 0);
  };
  for (auto find : {findNormalize, findCosine, findVariance, findDeviation,
                    findVectorNorm}) {
    std::optional<Replacement> found = find(result);
    if (!found || !llvm::all_of(found->operands, suits))
      continue;
    std::vector<std::string> inputs;
    for (const Formula &operand : found->operands)
      inputs.push_back(operand.value.str());
    node.op = found->op;
    node.inputs = std::move(inputs);
    node.settings = std::move(found->settings);
    return;
  }
}

void pir::replaceFormulas(Program &program) {
  walk(program.graph, [&](Graph &graph) {
    Makers makers(graph);
    for (Node &node : graph.nodes) {
      if (node.outputs.size() != 1 ||
          !llvm::is_contained({"divide", "sqrt", "pow"}, node.op))
        continue;
      StringRef result = node.outputs.front().name;
      replace(node,
              {{&program, &makers, !program.stopped.contains(result)}, result});
    }
  });
}
