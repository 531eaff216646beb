//===- Graph.h - A model's file, as plain data ------------------*- C++ -*-===//
//
// The reader of each format fills these, and knows nothing of the dialect.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_IMPORT_COMMON_GRAPH_H
#define SCULL_IMPORT_COMMON_GRAPH_H

#include "scull/Support/Text.h"
#include "scull/TensorIO/Tensor.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"

#include <map>

namespace mlir::scull::importer {

/// How deeply subgraphs and calls of functions may nest.
constexpr int kMaxDepth = 64;
/// A tensor of at most so many elements may be computed while importing.
constexpr int64_t kMaxKnownElements = 2 * 32;

/// Ends the reading or the import of a model. Like the protobuf library, the
/// importers throw, which keeps each op's mapping to a few lines. `Model` turns
/// this into an `llvm::Error`, and it never passes through MLIR's own code.
struct Refusal {
  enum class Kind : uint8_t { Invalid, Unsupported, TooLarge };

  std::string message;
  Kind kind = Kind::Invalid;
  /// The input whose elements would let the import go on.
  std::optional<size_t> wantedInput;
  bool namesNode = false;
};

/// For a model that breaks the rules of its format.
template <typename... Args>
[[noreturn]] void refuse(const char *format, Args &&...args) {
  throw Refusal{llvm::formatv(format, std::forward<Args>(args)...)};
}
/// For one that needs what Scull lacks.
template <typename... Args>
[[noreturn]] void lack(const char *format, Args &&...args) {
  throw Refusal{llvm::formatv(format, std::forward<Args>(args)...),
                Refusal::Kind::Unsupported};
}
template <typename T>
T orRefuse(llvm::Expected<T> value) {
  if (!value)
    refuse("{0}", llvm::toString(value.takeError()));
  return std::move(*value);
}

/// A tensor that the file holds.
struct Stored {
  enum class Role : uint8_t {
    /// It goes into the IR.
    Constant,
    /// It is an argument.
    Weight,
    /// It is an argument that users may differentiate by.
    Parameter
  };

  std::string name;
  Tensor tensor;
  Role role;
};

/// A value as the file declares it, as far as it does.
struct Port {
  std::string name;
  std::optional<ElementType> element;
  /// A negative size stands for any size.
  std::optional<llvm::SmallVector<int64_t>> shape;
};

struct Graph;

/// An attribute of a node. A single value is a list of one.
struct Setting {
  std::vector<int64_t> integers;
  std::vector<double> reals;
  std::vector<std::string> texts;
  /// A position in `Contents::stored`.
  std::optional<size_t> tensor;
  std::shared_ptr<Graph> graph;
  /// In a function: the attribute of the call that this stands for.
  std::string reference;
};
using Settings = std::map<std::string, Setting, std::less<>>;

struct Node {
  std::string op, name;
  /// The names of values. One that is left out is empty.
  std::vector<std::string> inputs;
  std::vector<Port> outputs;
  Settings settings;
  /// Of the set of ops that it is from.
  int64_t version = 0;
};

/// A subgraph also sees the values of the graphs around it.
struct Graph {
  std::vector<Port> inputs, outputs;
  /// Values that the file holds, and their positions in `Contents::stored`.
  std::vector<std::pair<std::string, size_t>> stored;
  std::vector<Node> nodes;
};

/// An op that the file defines itself.
struct Function {
  Graph body;
  Settings defaults;
};

/// What keeps a model from running, so that one error can list it all.
class Obstacles {
public:
  void add(llvm::StringRef op, llvm::StringRef reason, llvm::StringRef node);
  /// Throws unless there are none.
  void raise() const;

private:
  struct Entry {
    int64_t count = 0;
    std::string firstNode;
  };
  std::map<std::pair<std::string, std::string>, Entry> entries;
};

class Rules;

/// Files as they were when they were mapped, by their absolute paths.
using MappedFiles =
    std::vector<std::pair<std::string, llvm::sys::fs::file_status>>;

struct Contents {
  Graph graph;
  std::vector<Stored> stored;
  llvm::StringMap<Function> functions;
  const Rules *rules = nullptr;
  Obstacles obstacles;
  MappedFiles mappedFiles;
};

/// Puts each node after those whose outputs it reads. Few files need it.
void sortNodes(Graph &graph);

/// A file, or a part of one, which stays in memory as long as this does.
struct FileBytes {
  /// Maps a large file. `role` is what messages call it.
  static FileBytes open(llvm::StringRef path, llvm::StringRef role);

  /// Refuses a file that is known to be of a kind that is not in `own`.
  void refuseForeign(llvm::StringRef wanted,
                     llvm::ArrayRef<llvm::StringRef> own) const;
  /// Uses `part`, which must have the size that `spec` needs, where it lies.
  Tensor getTensor(llvm::StringRef name, TensorSpec spec,
                   llvm::StringRef part) const;

  std::string path;
  llvm::StringRef bytes;
  std::shared_ptr<void> owner;
  /// This file, or none.
  MappedFiles mapped;
};

} // namespace mlir::scull::importer

#endif // SCULL_IMPORT_COMMON_GRAPH_H
