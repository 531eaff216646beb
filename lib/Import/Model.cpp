//===- Model.cpp - A model that a framework has saved ---------------------===//

#include "scull/Import/Model.h"

#include "Locate.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Import/Common/Importer.h"
#include "scull/Import/ONNX/Reader.h"
#include "scull/Import/PIR/Reader.h"
#include "scull/Support/DeadOps.h"
#include "scull/TensorIO/Types.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

char Unsupported::ID;

static llvm::Error report(const Refusal &refusal, const Twine &context) {
  std::string message = (context + ": " + refusal.message).str();
  if (refusal.kind == Refusal::Kind::Unsupported)
    return llvm::make_error<Unsupported>(message, refusal.wantedInput);
  return llvm::createStringError(message);
}

std::string scull::describeType(const Port &port) {
  return port.shape ? TensorSpec{*port.element, *port.shape}.str()
                    : ("*x" + getInfo(*port.element).name).str();
}

bool scull::accepts(const Port &port, const TensorSpec &spec) {
  return spec.element == port.element &&
         (!port.shape || spec.fits({spec.element, *port.shape}));
}

Model::Model(std::string path, Contents read) : path(std::move(path)) {
  // Subgraphs and functions may each have a weight of one name.
  llvm::StringSet<> names;
  for (auto [position, stored] : llvm::enumerate(read.stored))
    while (stored.role != Stored::Role::Constant &&
           !names.insert(stored.name = llvm::json::fixUTF8(stored.name)).second)
      stored.name += "#" + std::to_string(position);
  contents = std::make_shared<const Contents>(std::move(read));
  for (const Stored &stored : contents->stored)
    if (stored.role != Stored::Role::Constant)
      weights.push_back(&stored);
}

llvm::Expected<Model> Model::read(StringRef path,
                                  function_ref<Contents()> reader) {
  try {
    Contents contents = reader();
    contents.rules->findObstacles(contents);
    contents.obstacles.raise();
    if (contents.graph.outputs.empty())
      refuse("it has no outputs");
    return Model(path.str(), std::move(contents));
  } catch (const Refusal &refusal) {
    return report(refusal, "cannot open '" + path + "'");
  }
}

llvm::Expected<Model> Model::open(StringRef path,
                                  std::optional<ModelFormat> format) {
  return read(path, [&] {
    auto [file, kind] =
        format ? std::pair(path.str(), *format) : locateModel(path);
    if (kind == ModelFormat::PIR)
      return readPIR(file);
    return importer::readONNX(FileBytes::open(file, "the file"));
  });
}

llvm::Expected<Model> Model::readONNX(StringRef bytes) {
  auto copy = std::make_shared<std::string>(bytes);
  return read("<bytes>", [&] { return importer::readONNX({"", *copy, copy}); });
}

std::vector<std::string> Model::getOutputNames() const {
  std::vector<std::string> names;
  for (const Port &output : contents->graph.outputs)
    names.push_back(output.name);
  return names;
}

std::vector<Tensor> Model::getWeightValues() const {
  std::vector<Tensor> values;
  values.reserve(weights.size());
  for (const Stored *weight : weights)
    values.push_back(weight->tensor);
  return values;
}

llvm::Error Model::checkFiles() const {
  for (const auto &[file, then] : contents->mappedFiles) {
    // A file that was removed or replaced by another keeps its bytes.
    llvm::sys::fs::file_status now;
    if (!llvm::sys::fs::status(file, now) &&
        now.getUniqueID() == then.getUniqueID() &&
        (now.getSize() != then.getSize() ||
         now.getLastModificationTime() != then.getLastModificationTime()))
      return makeError("'{0}' has been written over, and the model's weights "
                       "with it: load the model again",
                       toPrintable(file));
  }
  return llvm::Error::success();
}

static void checkInput(const Port &port, Value input) {
  if (TensorSpec spec = toSpec(input.getType()); !accepts(port, spec))
    refuse("its input '{0}' must be {1}, but is {2}", toPrintable(port.name),
           describeType(port), spec.str());
}

llvm::Expected<SmallVector<Value>> Model::build(ImplicitLocOpBuilder &b,
                                                ValueRange inputs,
                                                ValueRange weightValues,
                                                Elements elements) const {
  if (llvm::Error error = checkFiles())
    return error;
  try {
    if (inputs.size() != getInputs().size())
      refuse("it takes {0}, not {1}", countOf(std::ssize(getInputs()), "input"),
             inputs.size());
    for (auto [weight, value] : llvm::zip_equal(weights, weightValues))
      if (TensorSpec spec = toSpec(value.getType());
          !spec.fits(weight->tensor.getSpec()))
        refuse("its parameter '{0}' must be {1}, but is {2}",
               toPrintable(weight->name), weight->tensor.getSpec().str(),
               spec.str());
    Importer importer(*contents, b, weightValues);
    Items items;
    for (auto [index, port, input] : llvm::enumerate(getInputs(), inputs)) {
      checkInput(port, input);
      items.push_back(importer.addInput(
          input, index,
          index < elements.size() ? elements[index] : std::nullopt));
    }
    SmallVector<Value> results;
    for (const Item &item : importer.convert(contents->graph, items)) {
      if (!item.tensor)
        lack("its output {0} is not a tensor", results.size());
      results.push_back(item.tensor.getValue());
    }
    return results;
  } catch (Refusal &refusal) {
    if (refusal.wantedInput)
      refusal.message +=
          " ('" + toPrintable(getInputs()[*refusal.wantedInput].name) + "')";
    else if (refusal.kind == Refusal::Kind::Unsupported &&
             !llvm::all_of(inputs.getTypes(),
                           [](Type type) { return toSpec(type).isStatic(); }))
      refusal.message += "; fixing the open sizes with --shape may help";
    return report(refusal, path);
  }
}

static DictionaryAttr describe(Builder &b, StringRef name,
                               bool isFixed = false) {
  NamedAttrList attributes;
  attributes.set(rt::kNameAttr, b.getStringAttr(name));
  if (isFixed)
    attributes.set(rt::kFixedAttr, b.getUnitAttr());
  return attributes.getDictionary(b.getContext());
}

llvm::Expected<OwningOpRef<ModuleOp>>
Model::toModule(MLIRContext &context, ArrayRef<std::optional<TensorSpec>> types,
                Elements elements, bool embedsWeights) const {
  if (llvm::Error error = checkFiles())
    return error;
  context.loadDialect<ScullDialect, func::FuncDialect>();
  ImplicitLocOpBuilder b(UnknownLoc::get(&context), &context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(b.getLoc());
  b.setInsertionPointToEnd(module->getBody());
  auto function = func::FuncOp::create(b, "main", b.getFunctionType({}, {}));
  Block *body = function.addEntryBlock();
  b.setInsertionPointToEnd(body);
  SmallVector<DictionaryAttr> attributes;
  SmallVector<Value> inputs, weightValues;
  for (auto [index, port] : llvm::enumerate(getInputs())) {
    std::optional<TensorSpec> spec =
        index < types.size() ? types[index] : std::nullopt;
    if (!spec && !port.shape)
      return makeError("{0}: it leaves the rank of its input '{1}' open, so "
                       "give the shape of that",
                       path, toPrintable(port.name));
    // A size that one of the two leaves open is the other's.
    TensorSpec type = spec ? *spec : TensorSpec{*port.element, *port.shape};
    if (port.shape && port.shape->size() == type.shape.size())
      for (auto [size, stated] : llvm::zip(type.shape, *port.shape))
        size = size < 0 ? stated : size;
    inputs.push_back(body->addArgument(toType(type, &context), b.getLoc()));
    attributes.push_back(describe(b, port.name));
  }
  for (const Stored *weight : weights) {
    if (embedsWeights) {
      weightValues.push_back(
          ConstantOp::create(b, toAttribute(weight->tensor, &context)));
      continue;
    }
    weightValues.push_back(body->addArgument(
        toType(weight->tensor.getSpec(), &context), b.getLoc()));
    attributes.push_back(describe(b, weight->name, /*isFixed=*/true));
  }
  auto results = build(b, inputs, weightValues, elements);
  if (!results)
    return results.takeError();
  func::ReturnOp::create(b, *results);
  eraseDeadOps(*body);
  function.setType(b.getFunctionType(body->getArgumentTypes(),
                                     ValueRange(*results).getTypes()));
  function.setAllArgAttrs(attributes);
  function.setAllResultAttrs(
      llvm::map_to_vector(contents->graph.outputs, [&](const Port &output) {
        return describe(b, output.name);
      }));
  return module;
}
