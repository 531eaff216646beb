//===- Importer.cpp - Turn a model's nodes into Scull's ops ---------------===//

#include "scull/Import/Common/Importer.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Scull/IR/Checked.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Import/Common/Knowledge.h"
#include "scull/Import/Common/Mappings.h"
#include "scull/Import/Common/NamedOp.h"
#include "scull/Runtime/Interrupts.h"
#include "scull/Support/Limits.h"
#include "scull/Support/Location.h"
#include "scull/TensorIO/Types.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

struct Importer::Scope {
  /// Null for the body of a function.
  const Scope *outer = nullptr;
  int depth = 0;
  /// Those of the function's call, and its name as a prefix of the nodes'.
  llvm::StringMap<const Setting *> settings;
  std::string prefix;
  llvm::StringMap<Item> values;
};

Importer::Importer(const Contents &contents, ImplicitLocOpBuilder &builder,
                   ValueRange given)
    : contents(contents), b(builder),
      knowledge(std::make_unique<Knowledge>(builder)),
      handler(builder.getContext(),
              [this](Diagnostic &error) { lastError = error.str(); }) {
  b.getContext()
      ->loadDialect<ScullDialect, math::MathDialect, scf::SCFDialect,
                    tensor::TensorDialect>();
  for (const Stored &stored : contents.stored) {
    Value &weight = weights.emplace_back();
    if (stored.role == Stored::Role::Constant)
      continue;
    weight = std::exchange(given, given.drop_front()).front();
    knowledge->addArgument(weight, stored.role == Stored::Role::Weight
                                       ? std::optional(stored.tensor)
                                       : std::nullopt);
  }
}

Importer::~Importer() {
  // They may use each other's values.
  for (Region &region : regions)
    region.dropAllReferences();
}

int64_t importer::requireKnown(Size size) {
  if (!size.isStatic())
    lack("a size that is open must be known here");
  return size.getStatic();
}

Term Importer::addInput(Value input, size_t position,
                        std::optional<Tensor> elements) {
  knowledge->addArgument(input, std::move(elements), position);
  return {*this, input};
}

void Importer::countWork() {
  constexpr int64_t kWorkBetweenChecks = 1024;
  if (++work > kMaxOps)
    throw Refusal{llvm::formatv("the model has more than {0} ops once it is "
                                "imported",
                                kMaxOps),
                  Refusal::Kind::TooLarge};
  if (work % kWorkBetweenChecks == 0 && scullIsInterrupted())
    throw Refusal{"interrupted", Refusal::Kind::TooLarge};
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

namespace {
struct AttributeMaker {
  Attribute operator()(bool flag) { return b.getBoolAttr(flag); }
  Attribute operator()(int64_t number) { return b.getI64IntegerAttr(number); }
  Attribute operator()(double number) { return b.getF64FloatAttr(number); }
  Attribute operator()(const std::string &text) {
    return b.getStringAttr(text);
  }
  Attribute operator()(const Ints &list) {
    return b.getDenseI64ArrayAttr(list);
  }
  Attribute operator()(const SmallVector<double> &list) {
    return b.getDenseF64ArrayAttr(list);
  }
  Attribute operator()(Attribute built) { return built; }

  Builder &b;
};
} // namespace

Terms Importer::create(StringRef name, ValueRange operands,
                       ArrayRef<Attr> attributes, Type type) {
  countWork();
  OperationName kind(("scull." + name).str(), b.getContext());
  SmallVector<NamedAttribute> built;
  for (const Attr &attribute : attributes)
    if (Attribute value = std::visit(AttributeMaker{b}, attribute.value))
      built.emplace_back(attribute.name, value);
  FailureOr<Operation *> op = createChecked(b, kind, operands, built, type);
  if (failed(op))
    refuse("{0}", lastError);
  return llvm::map_to_vector<3>(
      (*op)->getResults(), [&](Value result) { return Term(*this, result); });
}

Term Importer::createSized(StringRef name, ValueRange operands,
                           ArrayRef<Size> sizes, ElementType element,
                           ArrayRef<Attr> attributes) {
  SmallVector<Value> all(operands);
  TensorSpec spec = {element};
  for (Size size : sizes) {
    if (size.getStaticOr(0) < 0)
      refuse("a size must not be negative, but one is {0}", size.getStatic());
    spec.shape.push_back(size.getStaticOr(-1));
    if (!size.isStatic())
      all.push_back(size.toValue(b));
  }
  return create(name, all, attributes, toType(spec, b.getContext())).front();
}

Term Importer::constant(const Tensor &tensor) {
  DenseElementsAttr value = toAttribute(tensor, b.getContext());
  return create("constant", {}, {{"value", value}}, value.getType()).front();
}

Term Importer::getStored(size_t position) {
  return weights[position] ? Term(*this, weights[position])
                           : constant(contents.stored[position].tensor);
}

int64_t importer::toInteger(double number, ElementType element) {
  if (element == ElementType::I1)
    return number != 0;
  APSInt integer(getInfo(element).dlpack.bits, isUnsigned(element));
  bool isExact = false;
  APFloat(number).convertToInteger(integer, APFloat::rmTowardZero, &isExact);
  return integer.getSExtValue();
}

Term Importer::number(double number, ElementType element) {
  if (isFloat(element))
    return create("scalar", {}, {{"value", number}},
                  toType(TensorSpec{element}, b.getContext()))
        .front();
  Tensor tensor = orRefuse(Tensor::allocate({element}));
  tensor.setInteger(0, toInteger(number, element));
  return constant(tensor);
}

Term Importer::fromSize(Size size, ElementType element) {
  if (size.isStatic())
    return settle(reshape(fromSizes(size, element), {}));
  return create("from_index", size.toValue(b), {},
                toType(TensorSpec{element}, b.getContext()))
      .front();
}

Term Importer::fromSizes(ArrayRef<Size> sizes, ElementType element) {
  if (!llvm::all_of(sizes, std::mem_fn(&Size::isStatic)))
    return concat(llvm::map_to_vector(sizes,
                                      [&](Size size) {
                                        return reshape(fromSize(size, element),
                                                       Size(1));
                                      }),
                  0);
  Tensor tensor = orRefuse(Tensor::allocate({element, {std::ssize(sizes)}}));
  for (int64_t index : llvm::seq(std::ssize(sizes))) {
    if (int64_t size = sizes[index].getStatic(); isFloat(element))
      tensor.setReal(index, static_cast<double>(size));
    else
      tensor.setInteger(index, size);
  }
  return constant(tensor);
}

Term Importer::iota(Size count, ElementType element) {
  return createSized("iota", {}, count, element, {{"axis", 0}});
}

std::optional<Sizes> Importer::findSizes(Term term) {
  return term.isFloat() ? std::nullopt : knowledge->findSizes(term.getValue());
}

bool Importer::isNonNegative(Size size) const {
  return knowledge->isNonNegative(size);
}

Term Importer::settle(Term term) {
  if (!term || isa_and_nonnull<ConstantOp, ScalarOp, FromIndexOp, IotaOp>(
                   term.getValue().getDefiningOp()))
    return term;
  if (std::optional<Tensor> known = knowledge->findConstant(term.getValue()))
    return constant(*known);
  std::optional<Sizes> sizes = term.isMask() ? std::nullopt : findSizes(term);
  if (!sizes || llvm::any_of(*sizes, [&](Size size) {
        return !size.isStatic() && mayDivideByZero(size.toValue(b));
      }))
    return term;
  return reshape(sizes->size() == 1
                     ? fromSize(sizes->front(), term.getElement())
                     : fromSizes(*sizes, term.getElement()),
                 term.getSizes());
}

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

const Setting *Importer::resolve(const Setting &setting) const {
  if (setting.reference.empty())
    return &setting;
  const Scope *outermost = scope;
  while (outermost->outer)
    outermost = outermost->outer;
  return outermost->settings.lookup(setting.reference);
}

Item Importer::lookUp(StringRef name) const {
  if (name.empty())
    return {};
  for (const Scope *each = scope; each; each = each->outer)
    if (auto found = each->values.find(name); found != each->values.end())
      return found->second;
  refuse("nothing gives the value '{0}'", toPrintable(name));
}

Items Importer::call(const Function &function, const Call &call) {
  Scope inner = {.prefix = scope->prefix + call.node.name + "/"};
  for (const auto &[name, setting] : function.defaults)
    inner.settings[name] = &setting;
  for (const auto &[name, setting] : call.node.settings)
    if (const Setting *resolved = resolve(setting))
      inner.settings[name] = resolved;
  Items inputs = call.inputs;
  inputs.resize(std::max(inputs.size(), function.body.inputs.size()));
  return convert(function.body, inputs, inner);
}

/// Builds `op` of the node's operands and attributes. A list gives an operand
/// for each of its tensors.
static Items convertMapped(const Call &call, StringRef op,
                           ArrayRef<Stored> stored) {
  SmallVector<Value> operands;
  for (const Item &input : call.inputs)
    for (Term tensor : input.list ? input.getList() : ArrayRef(input.tensor))
      operands.push_back(tensor.getValue());
  Settings settings;
  for (const std::string &name : llvm::make_first_range(call.node.settings))
    if (const Setting *setting = call.findSetting(name))
      settings[name] = *setting;
  ImplicitLocOpBuilder &b = call.importer.getBuilder();
  Type stated;
  if (ArrayRef<Port> outputs = call.node.outputs;
      outputs.size() == 1 && outputs[0].element && outputs[0].shape)
    if (TensorSpec spec = {*outputs[0].element, *outputs[0].shape};
        spec.isStatic())
      stated = toType(spec, b.getContext());
  Items results;
  for (Value result :
       orRefuse(createNamed(b, op, operands, settings, stated, stored))
           ->getResults())
    results.emplace_back(Term(call.importer, result));
  return results;
}

void Importer::convert(const Node &node) {
  countWork();
  const Rules &rules = *contents.rules;
  std::string name = scope->prefix + node.name;
  Location outer = b.getLoc();
  b.setLoc(
      getNodeLocation(b.getContext(), (rules.prefix + node.op).str(), name));
  try {
    Items inputs;
    for (const std::string &input : node.inputs)
      inputs.push_back(lookUp(input));
    Call given(*this, node, std::move(inputs));
    auto function = contents.functions.find(node.op);
    auto rule = rules.table.find(node.op);
    Items results;
    if (std::optional<std::string> op = findMapping(rules.prefix, node.op))
      results = convertMapped(given, *op, contents.stored);
    else if (function != contents.functions.end())
      results = call(function->second, given);
    else if (rule != rules.table.end())
      results = rule->second.convert(given);
    else
      lack("Scull has no such op");
    if (rules.finish)
      rules.finish(given, results);
    for (auto [index, output] : llvm::enumerate(node.outputs)) {
      if (output.name.empty())
        continue;
      if (index >= results.size())
        lack("Scull does not give its output {0}", index);
      results[index].tensor = settle(results[index].tensor);
      scope->values[output.name] = results[index];
    }
  } catch (Refusal &refusal) {
    if (!std::exchange(refusal.namesNode, true))
      refusal.message =
          llvm::formatv("node '{0}' ({1}): {2}", toPrintable(name),
                        toPrintable(node.op), refusal.message);
    b.setLoc(outer);
    throw;
  }
  b.setLoc(outer);
}

Items Importer::convert(const Graph &graph, ArrayRef<Item> inputs,
                        Scope &inner) {
  inner.depth = scope ? scope->depth + 1 : 0;
  if (inner.depth > kMaxDepth)
    throw Refusal{llvm::formatv("subgraphs and calls nest deeper than the "
                                "limit of {0}",
                                kMaxDepth),
                  Refusal::Kind::TooLarge};
  if (inputs.size() != graph.inputs.size())
    refuse("a graph that takes {0} is given {1}",
           countOf(std::ssize(graph.inputs), "input"), inputs.size());
  llvm::SaveAndRestore<Scope *> entered(scope, &inner);
  for (auto [port, item] : llvm::zip_equal(graph.inputs, inputs))
    inner.values[port.name] = item;
  for (const auto &[name, position] : graph.stored)
    inner.values[name] = getStored(position);
  for (const Node &node : graph.nodes)
    convert(node);
  Items outputs;
  for (const Port &output : graph.outputs)
    outputs.push_back(lookUp(output.name));
  return outputs;
}

Items Importer::convert(const Graph &graph, ArrayRef<Item> inputs) {
  Scope inner = {.outer = scope, .prefix = scope ? scope->prefix : ""};
  return convert(graph, inputs, inner);
}
