//===- Reader.cpp - Read the graphs of an ONNX file -----------------------===//
//
// The numbers of fields are those of onnx.proto.
//
//===----------------------------------------------------------------------===//

#include "scull/Import/ONNX/Reader.h"

#include "Tensors.h"
#include "scull/Support/Limits.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::onnx;

/// Each field of this number.
static SmallVector<StringRef> findAll(Message message, uint32_t field) {
  SmallVector<StringRef> found;
  while (message.next(field))
    found.push_back(readBytes(message));
  return found;
}

/// The last one counts. It is empty if there is none.
static StringRef findLast(Message message, uint32_t field) {
  SmallVector<StringRef> all = findAll(message, field);
  return all.empty() ? StringRef() : all.back();
}

static std::optional<int64_t> findInteger(Message message, uint32_t field) {
  std::optional<int64_t> found;
  while (message.next(field))
    found = readInteger(message);
  return found;
}

static Message enter(StringRef bytes) { return {bytes.data(), bytes.size()}; }

static StringRef normalizeDomain(StringRef domain) {
  return domain == "ai.onnx" ? "" : domain;
}

static std::string nameOp(StringRef domain, StringRef type,
                          StringRef overload) {
  domain = normalizeDomain(domain);
  return (domain + (domain.empty() ? "" : ".") + type +
          (overload.empty() ? "" : ":") + overload)
      .str();
}

namespace {
class Reader {
public:
  explicit Reader(const FileBytes &file) : tensors(file) {}

  Contents read(Message model);

private:
  /// Reads the version of the standard ops from the field of this number.
  void readOpset(Message message, uint32_t field);
  void readFunction(Message message);
  Graph readGraph(Message message);
  Port readPort(Message message);
  Node readNode(Message message, size_t number);
  Setting readSetting(Message message, const Node &node);
  std::optional<size_t> store(TensorReader::Read read, StringRef op,
                              StringRef name);
  void markSettings(const Graph &graph);

  TensorReader tensors;
  Contents contents;
  int64_t opset = 0;
  int depth = 0;
};
} // namespace

void Reader::readOpset(Message message, uint32_t field) {
  for (StringRef bytes : findAll(message, field))
    if (normalizeDomain(findLast(enter(bytes), 1)).empty())
      opset = findInteger(enter(bytes), 2).value_or(0);
  if (opset && (opset < kOldestOpset || opset > kNewestOpset))
    lack("it has opset {0}, and Scull reads those from {1} to {2}: "
         "onnx.version_converter changes that",
         opset, kOldestOpset, kNewestOpset);
}

std::optional<size_t> Reader::store(TensorReader::Read read, StringRef op,
                                    StringRef name) {
  if (!read.tensor) {
    contents.obstacles.add(op, explainLack(read.dataType), name);
    return std::nullopt;
  }
  // Exporters store their formulas' numbers as they store what is learnt.
  const TensorSpec &spec = read.tensor->getSpec();
  bool isNumber =
      op == "initializer" ? spec.shape.empty() : spec.getNumElements() == 1;
  Stored::Role role = Stored::Role::Constant;
  if (isFloat(spec.element) && !isNumber && spec.getNumElements() > 0)
    role = Stored::Role::Parameter;
  else if (spec.getNumElements() > kMaxKnownElements)
    role = Stored::Role::Weight;
  contents.stored.push_back({name.str(), std::move(*read.tensor), role});
  return contents.stored.size() - 1;
}

Setting Reader::readSetting(Message message, const Node &node) {
  Setting setting;
  StringRef name = node.outputs.empty() ? node.name : node.outputs.front().name;
  while (message.next()) {
    switch (message.tag()) {
    case 2:
    case 7:
      readReals<float>(message, setting.reals);
      break;
    case 3:
    case 8:
      readIntegers(message, setting.integers);
      break;
    case 4:
    case 9:
      setting.texts.push_back(readBytes(message).str());
      break;
    case 5:
      setting.tensor = store(tensors.read(readMessage(message)), node.op, name);
      break;
    case 22:
      setting.tensor =
          store(tensors.readSparse(readMessage(message)), node.op, name);
      break;
    case 6:
      setting.graph = std::make_shared<Graph>(readGraph(readMessage(message)));
      break;
    case 21:
      setting.reference = readBytes(message);
      break;
    default:
      message.skip();
    }
  }
  return setting;
}

/// A writer for proto3 leaves out a single value that is 0 or empty.
static void restoreDefault(Setting &setting, int64_t type) {
  if (type == 1 && setting.reals.empty())
    setting.reals = {0};
  if (type == 2 && setting.integers.empty())
    setting.integers = {0};
  if (type == 3 && setting.texts.empty())
    setting.texts = {""};
}

Node Reader::readNode(Message message, size_t number) {
  Node node = {
      nameOp(findLast(message, 7), findLast(message, 4), findLast(message, 8)),
      findLast(message, 3).str()};
  node.version = opset;
  for (StringRef input : findAll(message, 1))
    node.inputs.push_back(input.str());
  for (StringRef output : findAll(message, 2))
    node.outputs.push_back({output.str()});
  if (node.name.empty())
    node.name = node.outputs.empty() || node.outputs.front().name.empty()
                    ? "#" + std::to_string(number)
                    : node.outputs.front().name;
  if (!opset && normalizeDomain(findLast(message, 7)).empty())
    refuse("it does not say which opset its node '{0}' is from, so it may be "
           "cut short",
           toPrintable(node.name));
  for (StringRef bytes : findAll(message, 5)) {
    Setting setting = readSetting(enter(bytes), node);
    restoreDefault(setting, findInteger(enter(bytes), 20).value_or(0));
    node.settings[findLast(enter(bytes), 1).str()] = std::move(setting);
  }
  return node;
}

Port Reader::readPort(Message message) {
  Port port = {findLast(message, 1).str()};
  Message tensor = enter(findLast(enter(findLast(message, 2)), 1));
  std::optional<int64_t> dataType = findInteger(tensor, 1);
  port.element = findElement(dataType.value_or(0));
  if (dataType && !port.element && depth == 1)
    contents.obstacles.add("input or output", explainLack(*dataType),
                           port.name);
  for (StringRef shape : findAll(tensor, 2)) {
    port.shape.emplace();
    for (StringRef size : findAll(enter(shape), 1))
      port.shape->push_back(
          std::max<int64_t>(findInteger(enter(size), 1).value_or(-1), -1));
  }
  return port;
}

/// The floats that say how large a result is are not learnt, and are needed
/// while importing.
void Reader::markSettings(const Graph &graph) {
  StringSet<> needed;
  auto mark = [&](StringRef name, std::optional<size_t> position) {
    if (position && needed.contains(name))
      if (Stored &stored = contents.stored[*position];
          stored.tensor.getSpec().getNumElements() <= kMaxKnownElements)
        stored.role = Stored::Role::Constant;
  };
  std::function<void(const Graph &)> visit = [&](const Graph &each) {
    for (const Node &node : reverse(each.nodes)) {
      bool isNeeded = any_of(node.outputs, [&](const Port &output) {
        return needed.contains(output.name);
      });
      if (is_contained({"Resize", "Upsample", "OneHot", "Reshape", "Expand",
                        "Slice", "Tile", "Pad"},
                       node.op) &&
          !node.inputs.empty())
        needed.insert_range(drop_begin(node.inputs));
      if (is_contained({"Range", "ConstantOfShape"}, node.op) ||
          (isNeeded && node.op != "Shape" && node.op != "Size"))
        needed.insert_range(node.inputs);
      for (const Setting &setting : make_second_range(node.settings)) {
        if (setting.graph)
          visit(*setting.graph);
        if (!node.outputs.empty())
          mark(node.outputs.front().name, setting.tensor);
      }
    }
    for (const auto &[name, position] : each.stored)
      mark(name, position);
  };
  visit(graph);
}

Graph Reader::readGraph(Message message) {
  SaveAndRestore deeper(depth, depth + 1);
  if (depth > kMaxDepth)
    refuse("its subgraphs nest deeper than the limit of {0}", kMaxDepth);
  Graph graph;
  StringSet<> held;
  for (uint32_t field : {5, 15}) {
    for (StringRef bytes : findAll(message, field)) {
      TensorReader::Read read = field == 5 ? tensors.read(enter(bytes))
                                           : tensors.readSparse(enter(bytes));
      std::string name = read.name;
      held.insert(name);
      if (auto position = store(std::move(read), "initializer", name))
        graph.stored.emplace_back(name, *position);
    }
  }
  // Older files list their weights among the inputs.
  for (StringRef bytes : findAll(message, 11))
    if (!held.contains(findLast(enter(bytes), 1)))
      graph.inputs.push_back(readPort(enter(bytes)));
  for (StringRef bytes : findAll(message, 12))
    graph.outputs.push_back(readPort(enter(bytes)));
  SmallVector<StringRef> nodes = findAll(message, 1);
  if (std::ssize(nodes) > kMaxOps)
    refuse("it has more nodes than the limit of {0}", kMaxOps);
  for (StringRef bytes : nodes)
    graph.nodes.push_back(readNode(enter(bytes), graph.nodes.size()));
  sortNodes(graph);
  return graph;
}

void Reader::readFunction(Message message) {
  SaveAndRestore outer(opset);
  SaveAndRestore inside(depth, 1);
  readOpset(message, 9);
  Function function;
  Node owner = {nameOp(findLast(message, 10), findLast(message, 1),
                       findLast(message, 13))};
  for (StringRef input : findAll(message, 4))
    function.body.inputs.push_back({input.str()});
  for (StringRef output : findAll(message, 5))
    function.body.outputs.push_back({output.str()});
  for (StringRef bytes : findAll(message, 11)) {
    owner.name = findLast(enter(bytes), 1);
    function.defaults[owner.name] = readSetting(enter(bytes), owner);
  }
  for (StringRef bytes : findAll(message, 7))
    function.body.nodes.push_back(
        readNode(enter(bytes), function.body.nodes.size()));
  sortNodes(function.body);
  markSettings(function.body);
  contents.functions[owner.op] = std::move(function);
}

Contents Reader::read(Message model) {
  readOpset(model, 8);
  SmallVector<StringRef> graphs = findAll(model, 7);
  if (graphs.size() != 1)
    refuse("it has {0} where a model has one, so it is cut short or no model",
           countOf(std::ssize(graphs), "graph"));
  contents.graph = readGraph(enter(graphs.front()));
  markSettings(contents.graph);
  for (StringRef bytes : findAll(model, 25))
    readFunction(enter(bytes));
  for (const Port &input : contents.graph.inputs) {
    if (!input.element)
      contents.obstacles.add("input", "it is not a tensor of Scull's",
                             input.name);
    else if (input.shape)
      if (Error error = TensorSpec{*input.element, *input.shape}.verify())
        refuse("its input '{0}': {1}", toPrintable(input.name),
               toString(std::move(error)));
  }
  contents.mappedFiles = tensors.getMappedFiles();
  contents.rules = &getONNXRules();
  return std::move(contents);
}

Contents importer::readONNX(const FileBytes &file) {
  // Its first field may be any, so its start may look like any short signature.
  try {
    if (file.bytes.empty())
      refuse("it is empty");
    return Reader(file).read(enter(file.bytes));
  } catch (const protozero::exception &problem) {
    file.refuseForeign("an ONNX model", {"an ONNX model"});
    if (dynamic_cast<const protozero::end_of_buffer_exception *>(&problem))
      refuse("it is cut short or damaged: a part of it reaches past its {0} "
             "bytes",
             file.bytes.size());
    refuse("it is damaged: it is not a valid protocol buffer");
  } catch (const Refusal &) {
    if (!file.bytes.empty() && file.bytes.front() != '\x08')
      file.refuseForeign("an ONNX model", {"an ONNX model"});
    throw;
  }
}
