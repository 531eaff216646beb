//===- Traced.cpp - The ops of a Paddle program that is traced ------------===//

#include "scull/Import/PIR/Traced.h"

#include "Program.h"
#include "Rules.h"
#include "scull/Import/Common/Knowledge.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

static const Rules &getTracedRules() {
  static const Rules rules = [] {
    Rules all = getRules();
    addTrainingRules(all);
    return all;
  }();
  return rules;
}

std::vector<std::string> pir::listTracedOps() {
  auto names = getTracedRules().table.keys();
  return {names.begin(), names.end()};
}

static Item toItem(Importer &importer, const Slot &slot) {
  if (const Value *tensor = std::get_if<Value>(&slot))
    return Term(importer, *tensor);
  Terms list;
  for (Value tensor : std::get<std::vector<Value>>(slot))
    list.emplace_back(importer, tensor);
  return Item::listOf(list);
}

static Slot toSlot(const Item &item) {
  if (!item.list)
    return item.tensor.getValue();
  std::vector<Value> list;
  for (Term tensor : *item.list)
    list.push_back(tensor.getValue());
  return list;
}

llvm::Expected<std::vector<Slot>>
pir::buildTraced(ImplicitLocOpBuilder &b, Node node, ArrayRef<Slot> operands) {
  Contents contents = {.rules = &getTracedRules()};
  Graph &graph = contents.graph;
  std::erase_if(node.settings,
                [](const auto &entry) { return isRemark(entry.first); });
  for (size_t position : llvm::seq(operands.size()))
    graph.inputs.push_back(
        {node.inputs.emplace_back("operand " + std::to_string(position))});
  graph.outputs = node.outputs;
  graph.nodes.push_back(std::move(node));
  try {
    contents.rules->findObstacles(contents);
    contents.obstacles.raise();
    Importer importer(contents, b, {});
    Items inputs;
    for (const Slot &operand : operands)
      inputs.push_back(toItem(importer, operand));
    std::vector<Slot> results;
    for (const Item &result : importer.convert(graph, inputs))
      results.push_back(toSlot(result));
    return results;
  } catch (const Refusal &refusal) {
    // The caller knows which node it is.
    return llvm::createStringError(
        StringRef(refusal.message).split("): ").second.split('\n').first);
  }
}

std::optional<Tensor> pir::findElements(ImplicitLocOpBuilder &b, Value tensor) {
  try {
    return Knowledge(b).findConstant(tensor);
  } catch (const Refusal &) {
    return std::nullopt;
  }
}

Graph pir::withNorms(Graph graph, llvm::StringSet<> stopped) {
  Program program = {.graph = std::move(graph), .stopped = std::move(stopped)};
  for (const Port &input : program.graph.inputs)
    program.types[input.name] = input;
  for (const Node &node : program.graph.nodes)
    for (const Port &output : node.outputs)
      program.types[output.name] = output;
  replaceFormulas(program);
  return std::move(program.graph);
}
