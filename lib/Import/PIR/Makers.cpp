//===- Makers.cpp - Look for patterns among the nodes of a graph ----------===//

#include "Program.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

Makers::Makers(const Graph &graph) {
  for (const Node &node : graph.nodes)
    if (!node.outputs.empty() && !node.outputs.front().name.empty())
      nodes[node.outputs.front().name] = &node;
}

const Node *Makers::find(StringRef value, StringRef op) const {
  const Node *node = find(value);
  return node && node->op == op ? node : nullptr;
}

std::optional<double> Makers::findNumber(StringRef value) const {
  const Node *node = find(value);
  if (node && (node->op == "full" || node->op == "full_int_array"))
    return pir::findNumber(*node, "value");
  return std::nullopt;
}

StringRef pir::getInput(const Node &node, size_t position) {
  return position < node.inputs.size() ? node.inputs[position] : StringRef();
}

std::optional<double> pir::findNumber(const Node &node, StringRef name) {
  auto found = node.settings.find(name);
  if (found == node.settings.end())
    return std::nullopt;
  const Setting &setting = found->second;
  if (setting.reals.size() + setting.integers.size() != 1)
    return std::nullopt;
  return setting.reals.empty() ? static_cast<double>(setting.integers.front())
                               : setting.reals.front();
}

ArrayRef<int64_t> pir::getIntegers(const Node &node, StringRef name) {
  auto found = node.settings.find(name);
  return found == node.settings.end() ? ArrayRef<int64_t>()
                                      : ArrayRef(found->second.integers);
}

void pir::walk(Graph &graph, function_ref<void(Graph &)> visit) {
  for (Node &node : graph.nodes)
    for (Setting &setting : llvm::make_second_range(node.settings))
      if (setting.graph)
        walk(*setting.graph, visit);
  visit(graph);
}
