//===- Loops.cpp - Find the loops that count their steps ------------------===//
//
// Paddle saves a recurrent cell, or a `for`, as a `while` with a counter, which
// adds one entry to each of its arrays in every step. Such a node gets:
//
//   counter  the position of the counter among the values that it carries
//   step     its body, for arrays that have lost an entry to each earlier step
//
// The limit of the counter becomes its last input.
//
//===----------------------------------------------------------------------===//

#include "Program.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

static StringRef skipCopies(const Makers &makers, StringRef value) {
  while (const Node *copy = makers.find(value)) {
    if (copy->op != "assign" && copy->op != "assign_out")
      break;
    value = getInput(*copy, 0);
  }
  return value;
}

static bool isSuccessor(const Makers &makers, StringRef value,
                        StringRef counter) {
  const Node *node = makers.find(skipCopies(makers, value));
  if (!node || getInput(*node, 0) != counter)
    return false;
  if (node->op == "increment")
    return findNumber(*node, "value") == 1;
  std::optional<double> number = makers.findNumber(getInput(*node, 1));
  return number == 1 && (node->op == "add" || (node->op == "scale" &&
                                               findNumber(*node, "bias") == 1));
}

/// The position of a carried value that goes up by 1 while it is below a limit,
/// which is the second operand of the node that gives the first condition.
static std::optional<size_t> findCounter(const Node &loop, const Graph &body,
                                         const Makers &outer,
                                         const Makers &inner) {
  const Node *first = outer.find(loop.inputs.front(), "less_than");
  const Node *next =
      inner.find(skipCopies(inner, body.outputs.front().name), "less_than");
  if (!first || !next)
    return std::nullopt;
  StringRef limit = getInput(*first, 1), again = getInput(*next, 1);
  std::optional<double> number = outer.findNumber(limit);
  bool isCarried = llvm::any_of(
      body.inputs, [&](const Port &input) { return input.name == again; });
  if ((limit != again || isCarried) &&
      (!number || number != inner.findNumber(again)))
    return std::nullopt;
  for (auto [index, input] : llvm::enumerate(body.inputs))
    if (loop.inputs[index + 1] == getInput(*first, 0) &&
        isSuccessor(inner, getInput(*next, 0), input.name) &&
        isSuccessor(inner, body.outputs[index + 1].name, input.name))
      return index;
  return std::nullopt;
}

/// `body`, with a position in place of each index into an array that it
/// carries. Null if it uses such an array in any other way.
static std::shared_ptr<Graph> makeStep(const Graph &body, const Makers &makers,
                                       StringRef counter, bool startsAtZero) {
  auto step = std::make_shared<Graph>(body);
  // An array is no tensor, so its port has no element type.
  llvm::StringSet<> arrays, lengths;
  for (const Port &input : body.inputs)
    if (!input.element)
      arrays.insert(input.name);
  for (Node &node : step->nodes) {
    bool isWrite = node.op == "array_write";
    bool isAccess = arrays.contains(getInput(node, 0)) &&
                    StringRef(node.op).starts_with("array_");
    // Its length and the ops in a subgraph would see the shortened array.
    bool hasSubgraph = node.op == "if" || node.op == "while";
    bool isLeaked = false;
    for (auto [index, input] : llvm::enumerate(node.inputs))
      isLeaked |=
          lengths.contains(input) && (!isWrite || !isAccess || index != 2);
    if (hasSubgraph)
      for (Setting &setting : llvm::make_second_range(node.settings))
        if (setting.graph)
          walk(*setting.graph, [&](Graph &graph) {
            for (const Node &nested : graph.nodes)
              isLeaked |= StringRef(nested.op).starts_with("array_") ||
                          llvm::any_of(nested.inputs, [&](StringRef input) {
                            return lengths.contains(input);
                          });
            for (const Port &output : graph.outputs)
              isLeaked |= lengths.contains(output.name);
          });
    if (isLeaked)
      return nullptr;
    if (!isAccess || node.outputs.empty())
      continue;
    if (node.op == "array_length") {
      lengths.insert(node.outputs.front().name);
      continue;
    }
    StringRef index = getInput(node, isWrite ? 2 : 1);
    const Node *length = makers.find(index, "array_length");
    bool appends =
        isWrite && length && getInput(*length, 0) == getInput(node, 0);
    if (isWrite)
      arrays.insert(node.outputs.front().name);
    if (appends)
      continue;
    if (!startsAtZero || (!isWrite && node.op != "array_read") ||
        (index != counter && !isSuccessor(makers, index, counter)))
      return nullptr;
    node.settings["position"].integers = {index != counter};
  }
  if (llvm::any_of(body.outputs, [&](const Port &output) {
        return lengths.contains(output.name);
      }))
    return nullptr;
  return step;
}

void pir::prepareLoops(Graph &graph) {
  Makers outer(graph);
  for (Node &node : graph.nodes) {
    if (node.op != "while")
      continue;
    std::shared_ptr<Graph> body = node.settings["body"].graph;
    node.settings = {{"body", {.graph = body}}};
    if (node.inputs.size() != body->inputs.size() + 1 ||
        node.inputs.size() != body->outputs.size())
      refuse("node '{0}' (while): it and its body carry different values",
             toPrintable(node.name));
    Makers inner(*body);
    std::optional<size_t> counter = findCounter(node, *body, outer, inner);
    if (!counter)
      continue;
    std::shared_ptr<Graph> step =
        makeStep(*body, inner, body->inputs[*counter].name,
                 outer.findNumber(node.inputs[*counter + 1]) == 0);
    if (!step)
      continue;
    node.settings["counter"].integers = {static_cast<int64_t>(*counter)};
    node.settings["step"].graph = step;
    node.inputs.push_back(getInput(*outer.find(node.inputs.front()), 1).str());
  }
}
