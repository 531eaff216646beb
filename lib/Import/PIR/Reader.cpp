//===- Reader.cpp - Read a program that Paddle saved ----------------------===//

#include "scull/Import/PIR/Reader.h"

#include "Program.h"
#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

/// Whether a gradient ends at `output`, as under `no_grad`, and is not merely
/// absent there.
static bool cutsGradient(const Program &program, const Node &node,
                         const Port &output) {
  return output.element && isFloat(*output.element) &&
         program.stopped.contains(output.name) &&
         llvm::any_of(node.inputs, [&](StringRef input) {
           return !input.empty() && !program.stopped.contains(input);
         });
}

static void stopGradients(Program &program, Graph &graph) {
  for (Node &node : std::exchange(graph.nodes, {})) {
    // Paddle's flags on these are not those of the tensors that they pass on.
    bool passesOn = node.op == "if" || node.op == "while" ||
                    StringRef(node.op).starts_with("array_");
    std::vector<Node> stops;
    for (Port &output : node.outputs) {
      // A list has no flag of its own.
      if (!output.element && llvm::all_of(node.inputs, [&](StringRef input) {
            return input.empty() || program.stopped.contains(input);
          }))
        program.stopped.insert(output.name);
      if (passesOn || !cutsGradient(program, node, output))
        continue;
      stops.push_back({"share_data", node.name, {output.name + "'"}, {output}});
      output.name += "'";
    }
    graph.nodes.push_back(std::move(node));
    llvm::append_range(graph.nodes, stops);
  }
}

/// Gives a slice its bounds one by one, since only some may be known, and reads
/// the last entry of an array without joining all of them.
static void simplifySlices(Graph &graph) {
  Makers makers(graph);
  for (Node &node : graph.nodes) {
    if (node.op != "slice" || node.inputs.size() != 3)
      continue;
    for (std::string &bound : llvm::drop_begin(node.inputs))
      if (const Node *stack = makers.find(bound, "stack"))
        bound = getInput(*stack, 0);
    const Node *join = makers.find(node.inputs[0], "array_to_tensor");
    if (join && findNumber(*join, "axis") == 0 &&
        findNumber(*join, "use_stack") == 1 && findNumber(node, "axes") == 0 &&
        findNumber(node, "decrease_axis") == 0 &&
        makers.findNumber(node.inputs[1]) == -1) {
      node.op = "array_read";
      node.inputs = {getInput(*join, 0).str()};
      node.settings = {{"position", {.integers = {-1}}}};
    }
  }
}

/// Drops the outputs that nothing reads, and the nodes that have only such.
static void prune(Graph &graph, llvm::StringSet<> &used) {
  for (const Port &output : graph.outputs)
    used.insert(output.name);
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (Node &node : llvm::reverse(nodes)) {
    bool isNeeded = node.outputs.empty();
    for (Port &output : node.outputs) {
      if (used.contains(output.name))
        isNeeded = true;
      else
        output.name.clear();
    }
    if (!isNeeded)
      continue;
    for (Setting &setting : llvm::make_second_range(node.settings))
      if (setting.graph)
        prune(*setting.graph, used);
    used.insert_range(node.inputs);
    graph.nodes.push_back(std::move(node));
  }
  std::reverse(graph.nodes.begin(), graph.nodes.end());
}

Contents importer::readPIR(StringRef path) {
  Program program = readProgram(path, parseDocument(path));
  replaceFormulas(program);
  walk(program.graph, [&](Graph &graph) {
    simplifySlices(graph);
    stopGradients(program, graph);
  });
  llvm::StringSet<> used;
  prune(program.graph, used);
  walk(program.graph, [&](Graph &graph) {
    for (const Node &node : graph.nodes)
      for (const Port &output : node.outputs)
        if (auto type = program.foreignTypes.find(output.name);
            type != program.foreignTypes.end())
          program.obstacles.add(
              node.op, "Scull has no type '" + toPrintable(type->second) + "'",
              node.name);
  });
  walk(program.graph, prepareLoops);
  MappedFiles mapped;
  return {.graph = std::move(program.graph),
          .stored = readWeights(path, program, mapped),
          .rules = &getRules(),
          .obstacles = std::move(program.obstacles),
          .mappedFiles = std::move(mapped)};
}
