//===- Graph.cpp - A model's file, as plain data --------------------------===//

#include "scull/Import/Common/Graph.h"

#include "scull/Support/FileKind.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <queue>

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::importer;

void Obstacles::add(StringRef op, StringRef reason, StringRef node) {
  if (Entry &entry = entries[{op.str(), reason.str()}]; !entry.count++)
    entry.firstNode = node;
}

void Obstacles::raise() const {
  constexpr size_t kMaxLines = 200;
  std::string lines;
  size_t count = 0;
  for (const auto &[key, entry] : entries)
    if (++count <= kMaxLines)
      lines +=
          formatv("\n  {0} ({1}, as in '{2}'): {3}", toPrintable(key.first),
                  entry.count, toPrintable(entry.firstNode), key.second);
  if (count > kMaxLines)
    lines += formatv("\n  and {0} more", count - kMaxLines);
  if (count)
    lack("it has ops that Scull cannot run:{0}", lines);
}

/// The names that `node` and its subgraphs take from outside.
static void collectReads(const Node &node, SmallVectorImpl<StringRef> &reads) {
  append_range(reads, node.inputs);
  for (const Setting &setting : make_second_range(node.settings)) {
    if (!setting.graph)
      continue;
    StringSet<> own;
    SmallVector<StringRef> inner;
    for (const Port &input : setting.graph->inputs)
      own.insert(input.name);
    own.insert_range(make_first_range(setting.graph->stored));
    for (const Node &each : setting.graph->nodes) {
      collectReads(each, inner);
      for (const Port &output : each.outputs)
        own.insert(output.name);
    }
    for (const Port &output : setting.graph->outputs)
      inner.push_back(output.name);
    copy_if(inner, std::back_inserter(reads),
            [&](StringRef name) { return !own.contains(name); });
  }
}

void importer::sortNodes(Graph &graph) {
  size_t count = graph.nodes.size();
  StringMap<size_t> writers;
  for (auto [index, node] : enumerate(graph.nodes))
    for (const Port &output : node.outputs)
      if (!output.name.empty() &&
          !writers.try_emplace(output.name, index).second)
        refuse("two nodes give the value '{0}'", toPrintable(output.name));
  std::vector<SmallVector<size_t, 2>> readers(count);
  std::vector<size_t> waits(count);
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (auto [index, node] : enumerate(graph.nodes)) {
    SmallVector<StringRef> reads;
    collectReads(node, reads);
    for (StringRef name : reads)
      if (auto writer = writers.find(name); writer != writers.end()) {
        readers[writer->second].push_back(index);
        ++waits[index];
      }
    if (!waits[index])
      ready.push(index);
  }
  std::vector<Node> sorted;
  while (!ready.empty()) {
    size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[next]));
    for (size_t reader : readers[next])
      if (!--waits[reader])
        ready.push(reader);
  }
  for (auto [node, left] : zip_equal(graph.nodes, waits))
    if (left)
      refuse("its nodes form a cycle, which reaches '{0}'",
             toPrintable(node.name));
  graph.nodes = std::move(sorted);
}

FileBytes FileBytes::open(StringRef path, StringRef role) {
  // A copy of a small file is cheap, and outlasts a save over that file.
  constexpr uint64_t kLeastMappedBytes = 8 << 20;
  sys::fs::file_status status;
  if (!sys::fs::status(path, status) && !sys::fs::is_regular_file(status))
    refuse("{0} '{1}' is not a regular file", role, toPrintable(path));
  auto buffer = MemoryBuffer::getFile(path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false);
  if (!buffer)
    refuse("cannot read {0} '{1}': {2}", role, toPrintable(path),
           buffer.getError().message());
  std::shared_ptr<MemoryBuffer> owner = std::move(*buffer);
  SmallString<128> absolute(path);
  std::ignore = sys::fs::make_absolute(absolute);
  MappedFiles mapped;
  if (owner->getBufferSize() < kLeastMappedBytes)
    owner = MemoryBuffer::getMemBufferCopy(owner->getBuffer());
  else
    mapped.emplace_back(absolute, status);
  return {path.str(), owner->getBuffer(), owner, mapped};
}

void FileBytes::refuseForeign(StringRef wanted, ArrayRef<StringRef> own) const {
  if (bytes.empty())
    refuse("'{0}' is empty", toPrintable(path));
  if (std::optional<FileKind> kind = identifyFile(path, bytes);
      kind && !is_contained(own, kind->name))
    refuse("'{0}': {1}", toPrintable(path), kind->explain(wanted));
}

Tensor FileBytes::getTensor(StringRef name, TensorSpec spec,
                            StringRef part) const {
  if (!spec.isStatic())
    refuse("the tensor '{0}' has a negative size", toPrintable(name));
  if (Error error = spec.verify())
    refuse("the tensor '{0}': {1}", toPrintable(name),
           toString(std::move(error)));
  if (spec.getBytes() != std::ssize(part))
    refuse("the tensor '{0}' is {1}, which takes {2} bytes, but it has {3}",
           toPrintable(name), spec.str(), spec.getBytes(), part.size());
  return {std::move(spec), part.empty() ? "" : part.data(), owner};
}
