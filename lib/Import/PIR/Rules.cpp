//===- Rules.cpp - What the rules for Paddle's ops share ------------------===//

#include "Rules.h"

#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

static void castResults(const Call &call, Items &results) {
  for (auto [result, port] : llvm::zip(results, call.node.outputs))
    if (result.tensor && !result.list && port.element && !port.name.empty())
      result.tensor = castTo(result.tensor, *port.element);
}

const Rules &pir::getRules() {
  static const Rules rules = [] {
    Rules all("pd_op.");
    for (auto add : {addConstantRules, addElementwiseRules, addFlowRules,
                     addImageRules, addIndexRules, addLayerRules,
                     addReductionRules, addResizeRules, addShapeRules})
      add(all);
    for (StringRef op : {"masked_select", "multiclass_nms3", "nms", "nonzero",
                         "unique", "unique_consecutive"})
      all.reasons[op] = "the shape of its result depends on the data";
    for (StringRef op : {"bernoulli", "gaussian", "multinomial", "randint",
                         "randperm", "uniform"})
      all.reasons[op] = "it draws random numbers";
    all.finish = castResults;
    return all;
  }();
  return rules;
}

void pir::addSame(Rules &rules, StringRef op, StringRef target, size_t count,
                  StringRef reals) {
  rules.add(op, reals, [=](const Call &call) {
    SmallVector<Attr> attributes;
    for (StringRef name : llvm::split(reals, ' '))
      if (!name.empty())
        attributes.emplace_back(name, call.getReal(name));
    return call[0].applyAll(target, withInputs(call, count).getRest(1),
                            attributes);
  });
}

const Call &pir::withInputs(const Call &call, size_t count) {
  if (call.inputs.size() != count)
    refuse("it has {0}, not {1}", countOf(std::ssize(call.inputs), "operand"),
           count);
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no temporary.
  return call;
}

ElementType pir::getResultElement(const Call &call) {
  if (call.node.outputs.empty() || !call.node.outputs.front().element)
    refuse("its result must be a tensor");
  return *call.node.outputs.front().element;
}

Term pir::getListed(const Call &call, StringRef name) {
  ElementType element = getResultElement(call);
  const Setting *setting = call.findSetting(name);
  if (!setting || !setting->texts.empty() ||
      (!setting->reals.empty() && !setting->integers.empty()))
    refuse("its attribute '{0}' must be a list of numbers", name);
  // The types that are narrower than 32 bits wrap.
  ElementType wide =
      element != ElementType::I1 && getInfo(element).dlpack.bits < 32
          ? ElementType::I64
          : element;
  bool isReal = !setting->reals.empty();
  int64_t count = std::ssize(setting->reals) + std::ssize(setting->integers);
  Tensor tensor = orRefuse(Tensor::allocate({element, {count}}));
  for (int64_t index : llvm::seq(count)) {
    if (isFloat(element))
      tensor.setReal(index,
                     isReal ? setting->reals[index]
                            : static_cast<double>(setting->integers[index]));
    else if (!isReal)
      tensor.setInteger(index, setting->integers[index]);
    else
      tensor.setInteger(index, toInteger(setting->reals[index], wide));
  }
  return call.importer.constant(tensor);
}

Sizes pir::toSizes(const Item &item) {
  if (!item.list)
    return item.getTensor().toSizes();
  return llvm::map_to_vector<4>(*item.list, std::mem_fn(&Term::toSize));
}

Ints pir::toIntegers(const Item &item) {
  return llvm::map_to_vector(toSizes(item), requireKnown);
}

Term pir::toScalar(Term number, Term like) {
  // A float would saturate in a narrow integer, where Paddle wraps it.
  if (number.isFloat() && !like.isFloat() && !like.isMask())
    number = castTo(number, ElementType::I64);
  Term scalar = carryAs(reshape(number, {}), like.getElement());
  if (!scalar.isFloat())
    return scalar;
  std::optional<double> known = number.findNumber();
  return known ? like.number(*known) : freeze(scalar);
}

Term pir::freeze(Term x) { return x ? x.apply("stop_gradient") : x; }

Terms pir::broadcastAll(ArrayRef<Term> tensors) {
  Sizes sizes;
  for (Term tensor : tensors)
    sizes = expand(tensor, sizes).getSizes();
  return llvm::map_to_vector<3>(
      tensors, [&](Term tensor) { return broadcastTo(tensor, sizes); });
}

StringRef pir::getFormat(const Call &call) {
  StringRef format = call.getChoice(
      "data_format", {"NCHW", "NCDHW", "NCL", "NCW", "NC", "AnyLayout", "NHWC",
                      "NDHWC", "NLC", "NWC"});
  return format.ends_with("C") && format != "NC" ? "NHWC" : "NCHW";
}
