//===- Paddle.cpp - The importer's rules, for a traced function -----------===//

#include "Paddle.h"

#include "Tracer.h"
#include "scull/Import/PIR/Traced.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::python;

// These mirror the importer's own types, as Python's tuples and lists.
using Names = std::vector<std::string>;
using PyPort = std::pair<std::string, std::optional<Spec>>;
using PyNode = std::tuple<std::string, Names, std::vector<PyPort>, PySettings>;
using PySlot = std::optional<std::variant<size_t, Numbers>>;

static Port toPort(const PyPort &port) {
  const auto &[name, spec] = port;
  if (!spec)
    return {name};
  return {name, parseElementType(spec->first), llvm::to_vector(spec->second)};
}

static Node toNode(const PyNode &given) {
  const auto &[op, inputs, outputs, settings] = given;
  Node node = {.op = op, .name = op, .inputs = inputs};
  llvm::append_range(node.outputs, llvm::map_range(outputs, toPort));
  node.settings = toSettings(settings);
  return node;
}

static std::vector<PySlot> addOp(Tracer &tracer, const PyNode &node,
                                 const std::vector<PySlot> &given) {
  SmallVector<pir::Slot> operands;
  for (const PySlot &slot : given) {
    if (!slot) {
      operands.emplace_back(Value());
    } else if (const size_t *number = std::get_if<size_t>(&*slot)) {
      operands.emplace_back(tracer.get({*number}).front());
    } else {
      Trace::Values list = tracer.get(std::get<Numbers>(*slot));
      operands.emplace_back(std::vector<Value>(list.begin(), list.end()));
    }
  }
  std::vector<PySlot> results;
  for (const pir::Slot &slot : orRaise(
           pir::buildTraced(tracer.trace.getBuilder(), toNode(node), operands),
           "UnsupportedError")) {
    if (const auto *list = std::get_if<std::vector<Value>>(&slot))
      results.emplace_back(tracer.put(*list));
    else if (Value tensor = std::get<Value>(slot))
      results.emplace_back(tracer.put(tensor));
    else
      results.emplace_back();
  }
  return results;
}

static nb::object findElements(Tracer &tracer, size_t number) {
  std::optional<Tensor> known = pir::findElements(tracer.trace.getBuilder(),
                                                  tracer.get({number}).front());
  if (!known)
    return nb::none();
  nb::list elements;
  for (int64_t index : llvm::seq(known->getSpec().getNumElements()))
    elements.append(isFloat(known->getElementType())
                        ? nb::cast(known->getReal(index))
                        : nb::cast(known->getInteger(index)));
  return elements;
}

/// Whether an op uses `number`, or one of `results` is it.
static bool isRead(Tracer &tracer, size_t number, const Numbers &results) {
  Value value = tracer.get({number}).front();
  return !value.use_empty() || llvm::is_contained(tracer.get(results), value);
}

/// For the position of each formula's last node, the node that stands for it.
static std::map<size_t, PyNode> findNorms(const std::vector<PyPort> &inputs,
                                          const std::vector<PyNode> &nodes,
                                          const Names &stopped) {
  Graph graph;
  llvm::append_range(graph.inputs, llvm::map_range(inputs, toPort));
  llvm::append_range(graph.nodes, llvm::map_range(nodes, toNode));
  graph = pir::withNorms(std::move(graph), {llvm::from_range, stopped});
  std::map<size_t, PyNode> found;
  for (auto [position, node] : llvm::enumerate(graph.nodes)) {
    if (node.op == std::get<0>(nodes[position]))
      continue;
    PySettings settings;
    for (const auto &[name, setting] : node.settings)
      settings[name] = {setting.integers, setting.reals, setting.texts};
    found[position] = {node.op, node.inputs, {}, settings};
  }
  return found;
}

void python::bindPaddle(nb::module_ &module) {
  module.def("list_paddle_ops", pir::listTracedOps);
  module.def("add_paddle_op", addOp);
  module.def("find_paddle_norms", findNorms);
  module.def("find_elements", findElements);
  module.def("is_read", isRead);
}
