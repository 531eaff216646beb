//===- Inputs.cpp - The tensors that scull-run is given -------------------===//

#include "Inputs.h"

#include "InputFlags.h"
#include "scull/TensorIO/Specs.h"

using namespace mlir;
using namespace mlir::scull;

static void wrapIndices(Tensor &tensor, int64_t limit) {
  if (llvm::is_contained({ElementType::I32, ElementType::I64},
                         tensor.getElementType()))
    for (int64_t index : llvm::seq(tensor.getSpec().getNumElements()))
      tensor.setInteger(index, llvm::mod(tensor.getInteger(index), limit));
}

static llvm::Error checkCount(const RunOptions &options, size_t arguments,
                              StringRef program) {
  size_t given = options.inputs.size();
  if (given == arguments ||
      (given < arguments && (options.randomSeed || options.onlyPrints())))
    return llvm::Error::success();
  return makeError("{0} takes {1}, but {2} given{3}", program,
                   countOf(static_cast<int64_t>(arguments), "argument"),
                   given == 1 ? "1 input is"
                              : llvm::formatv("{0} inputs are", given).str(),
                   given < arguments ? "; add --input or --random" : "");
}

llvm::Expected<Inputs> Inputs::read(const RunOptions &options,
                                    ArrayRef<importer::Port> arguments,
                                    StringRef program, int64_t indexLimit) {
  Assigned given;
  if (llvm::Error error =
          assignValues("input", options.inputs, getNames(arguments))
              .moveInto(given))
    return error;
  if (llvm::Error error = checkCount(options, arguments.size(), program))
    return error;
  Inputs inputs = {.tensors = std::vector<std::optional<Tensor>>(given.size())};
  if (llvm::Error error =
          readShapes(
              options.shapes, arguments, program,
              llvm::map_to_vector(
                  given, [](const auto &text) { return text.has_value(); }))
              .moveInto(inputs.types))
    return error;
  for (auto [index, port, text, type, tensor] :
       llvm::enumerate(arguments, given, inputs.types, inputs.tensors)) {
    std::string argument = describeArgument(arguments, index, program);
    if (text && type)
      return makeError("{0} has both an --input and a --shape", argument);
    if (!text && options.onlyPrints())
      continue;
    if (!text && !type && port.shape)
      type = {*port.element, *port.shape};
    if (!text && (!type || !type->isStatic()))
      return makeError("{0} is {1}, so it needs an --input or a --shape that "
                       "gives its sizes",
                       argument, describeType(port));
    uint64_t seed = getArgumentSeed(options.randomSeed.value_or(0), index);
    if (text)
      type = getInlineSpec(*text);
    // What is not run needs sizes, and only such elements as might be sizes.
    if (llvm::Error error = type ? type->verify() : llvm::Error::success())
      return error;
    if (!type || !options.onlyPrints() ||
        (indexLimit && type->getNumElements() <= importer::kMaxKnownElements)) {
      if (llvm::Error error =
              (text ? readTensor(*text, seed) : makeRandomTensor(*type, seed))
                  .moveInto(tensor))
        return error;
      if (indexLimit &&
          (!text || (type && StringRef(*text).ends_with("=random"))))
        wrapIndices(*tensor, indexLimit);
      type = tensor->getSpec();
    }
    if (!accepts(port, *type))
      return makeError("'{0}' is {1}, but {2} is {3}", *text, type->str(),
                       argument, describeType(port));
  }
  return inputs;
}
