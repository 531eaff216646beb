//===- Program.h - The steps from Paddle's files to a graph -----*- C++ -*-===//

#ifndef SCULL_LIB_IMPORT_PIR_PROGRAM_H
#define SCULL_LIB_IMPORT_PIR_PROGRAM_H

#include "mlir/Support/LLVM.h"
#include "scull/Import/Common/Graph.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

namespace mlir::scull::importer::pir {

/// No node of its graph works in place. A value that a branch or a loop changes
/// is one of that node's outputs, and a loop takes it as an input too.
struct Program {
  struct Parameter {
    Port port;
    size_t position;
  };

  Graph graph;
  /// In the order that their file has.
  std::map<std::string, Parameter> parameters;
  llvm::StringMap<Port> types;
  /// The values that have no gradient.
  llvm::StringSet<> stopped;
  /// Paddle's name for the type of each value that Scull cannot hold.
  llvm::StringMap<std::string> foreignTypes;
  Obstacles obstacles;
};

/// Gives the whole of a file whose header is that of a known version.
llvm::json::Object parseDocument(StringRef path);
Program readProgram(StringRef path, const llvm::json::Object &document);
/// `path` is the program's.
std::vector<Stored> readWeights(StringRef path, const Program &program,
                                MappedFiles &mapped);

/// Makes one node of each norm that Paddle writes as a formula in Python.
void replaceFormulas(Program &program);
/// Marks the loops that count, and has their bodies index arrays from the
/// current step.
void prepareLoops(Graph &graph);

/// The node of a graph that gives each value.
class Makers {
public:
  explicit Makers(const Graph &graph);

  /// Null unless an `op` gives `value`.
  const Node *find(StringRef value, StringRef op) const;
  const Node *find(StringRef value) const { return nodes.lookup(value); }
  /// The one element of a value that is a constant.
  std::optional<double> findNumber(StringRef value) const;

private:
  llvm::StringMap<const Node *> nodes;
};

/// Whether an attribute only restates the type of a result, or says where an op
/// came from or runs.
bool isRemark(StringRef attribute);
/// Empty if there is none.
StringRef getInput(const Node &node, size_t position);
/// An attribute that is one number.
std::optional<double> findNumber(const Node &node, StringRef name);
/// Empty if there is no such attribute.
ArrayRef<int64_t> getIntegers(const Node &node, StringRef name);
/// Calls `visit` on each subgraph of `graph`, and then on `graph`.
void walk(Graph &graph, function_ref<void(Graph &)> visit);

} // namespace mlir::scull::importer::pir

#endif // SCULL_LIB_IMPORT_PIR_PROGRAM_H
