//===- Ops.cpp - The table of ONNX's ops ----------------------------------===//

#include "Ops.h"

#include "Tensors.h"
#include "scull/Import/ONNX/Reader.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

ElementType onnx::getElement(const Call &call, StringRef name,
                             std::optional<ElementType> usual) {
  int64_t number =
      call.getInteger(name, usual ? std::optional<int64_t>(0) : std::nullopt);
  if (std::optional<ElementType> element = number ? findElement(number) : usual)
    return *element;
  lack("{0}", explainLack(number));
}

std::optional<Sizes> onnx::findList(const Call &call, StringRef name,
                                    size_t input) {
  if (Term list = call.find(input))
    return list.toSizes();
  if (!call.has(name))
    return std::nullopt;
  return llvm::to_vector_of<Size, 4>(call.getIntegers(name));
}

std::optional<Ints> onnx::findKnownList(const Call &call, StringRef name,
                                        size_t input) {
  std::optional<Sizes> list = findList(call, name, input);
  if (!list)
    return std::nullopt;
  return llvm::map_to_vector(*list, requireKnown);
}

const Rules &importer::getONNXRules() {
  using namespace onnx;
  static const Rules *table = [] {
    auto *rules = new Rules("onnx.");
    for (auto add : {addAttention, addElementwise, addFlow, addImages,
                     addIndexing, addNorms, addProducts, addRecurrent,
                     addReductions, addResampling, addShapes, addSignals})
      add(*rules);
    for (StringRef op :
         {"Compress", "ImageDecoder", "NonMaxSuppression", "NonZero", "Unique"})
      rules->reasons[op] = "the size of its result depends on the data";
    for (StringRef op :
         {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike",
          "RandomUniform", "RandomUniformLike"})
      rules->reasons[op] = "it draws random numbers";
    return rules;
  }();
  return *table;
}
