//===- Remarks.cpp - Say why each fusion is taken or refused --------------===//

#include "Remarks.h"

#include "Schedules.h"
#include "mlir/IR/Remarks.h"
#include "scull/Dialect/Plan/IR/Lines.h"
#include "scull/Support/Location.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

constexpr StringLiteral kOfLineOp =
    "a scatter, scan or sort is a kernel of its own";

namespace {
class Remarker {
public:
  Remarker(const Graph &graph, ArrayRef<Kernel> kernels,
           ArrayRef<size_t> owners);

  void run(Block &body, const IRMapping &results);

private:
  void remarkOnOperand(int reader, Operation *op, Value operand);
  void remarkOnSiblings(size_t kernel);
  /// At `op`, about `other`.
  void emit(bool isTaken, Operation *op, Operation *other, StringRef reason);

  const Graph &graph;
  ArrayRef<Kernel> kernels;
  ArrayRef<size_t> owners;
  DenseMap<int, size_t> kernelOf;
  /// A user's op is many ops here, and needs to hear each answer only once.
  DenseSet<std::tuple<Location, Location, int>> told;
  /// The pairs of kernels, earlier first, of which one reads the other.
  DenseSet<std::pair<size_t, size_t>> connected;
};
} // namespace

/// Such as "'scull.exp' at x.mlir:3:8".
static std::string describeOp(Location loc) {
  std::string place = StringRef(describePlace(loc)).rtrim(": ").str();
  auto named = loc->findInstanceOf<NameLoc>();
  std::string name = named ? "'" + named.getName().str() + "'" : "an op";
  return place.empty() ? name : name + " at " + place;
}

Remarker::Remarker(const Graph &graph, ArrayRef<Kernel> kernels,
                   ArrayRef<size_t> owners)
    : graph(graph), kernels(kernels), owners(owners) {
  for (auto [index, kernel] : llvm::enumerate(kernels))
    for (const Domain::Member &member : kernel.domain.members)
      kernelOf[member.anchor] = index;
}

void Remarker::emit(bool isTaken, Operation *op, Operation *other,
                    StringRef reason) {
  Location here = getUnmarkedLoc(op), there = getUnmarkedLoc(other);
  if ((isTaken && here == there) || !told.insert({here, there, isTaken}).second)
    return;
  auto function = op->getParentOfType<func::FuncOp>();
  auto options = remark::RemarkOpts::name(isTaken ? "Fused" : "NotFused")
                     .category("fusion")
                     .function(function.getSymName());
  std::string text =
      here == there
          ? "split into several kernels"
          : (isTaken ? "fused with " : "not fused with ") + describeOp(there);
  (isTaken ? remark::passed(here, options) : remark::missed(here, options))
      << StringRef(text) << remark::reason("{0}", reason);
}

void Remarker::remarkOnOperand(int reader, Operation *op, Value operand) {
  Value tensor = getViewBase(operand);
  Operation *producer = tensor.getDefiningOp();
  if (producer && isLineOp(producer))
    return emit(false, op, producer, kOfLineOp);
  if (graph.isInlined(tensor)) {
    // One that reads nothing is a constant, which may come from any other op.
    if (cast<linalg::GenericOp>(producer).getNumDpsInputs() > 0)
      emit(true, op, producer,
           "its result is computed where it is used, which is cheaper than "
           "storing it");
    return;
  }
  std::optional<int> anchor = graph.findAnchor(tensor);
  if (!anchor)
    return;
  size_t early = kernelOf.at(*anchor), late = kernelOf.at(reader);
  connected.insert({early, late});
  if (early == late)
    return emit(true, op, producer,
                "its result is read while the slice is in fast memory");
  if (owners[early] == owners[late])
    return emit(true, op, producer,
                "each slice computes the window that it reads, with a halo");
  for (const auto &[other, reason] : kernels[late].splits)
    if (other == early)
      emit(false, op, producer, reason);
}

/// Ops that do not read each other may still share a pass over one tensor.
void Remarker::remarkOnSiblings(size_t kernel) {
  DenseMap<Value, int> firstReaders;
  const Domain &domain = kernels[kernel].domain;
  for (const Domain::Member &member : domain.members) {
    const Anchor &anchor = graph[member.anchor];
    SmallVector<Value> sources = anchor.getSources();
    bool readsMember = llvm::any_of(sources, [&](Value source) {
      return domain.findMember(graph.findAnchor(source));
    });
    for (Value source : sources) {
      int first = firstReaders.try_emplace(source, member.anchor).first->second;
      if (!readsMember && first != member.anchor)
        emit(true, anchor.op, graph[first].op,
             "one pass over a tensor serves both");
    }
  }
  for (const auto &[other, reason] : kernels[kernel].splits) {
    if (owners[other] == owners[kernel] || connected.contains({other, kernel}))
      continue;
    auto findSibling = [&](const Domain::Member &member) {
      for (Value source : graph[member.anchor].getSources())
        if (auto own = firstReaders.find(source); own != firstReaders.end())
          return std::optional(own->second);
      return std::optional<int>();
    };
    for (const Domain::Member &member : kernels[other].domain.members)
      if (std::optional<int> own = findSibling(member))
        emit(false, graph[*own].op, graph[member.anchor].op, reason);
  }
}

void Remarker::run(Block &body, const IRMapping &results) {
  for (auto [index, anchor] : llvm::enumerate(graph.getAnchors())) {
    for (linalg::GenericOp op : llvm::reverse(anchor.computed)) {
      for (OpOperand *input : op.getDpsInputOperands())
        if (op.payloadUsesValueFromOperand(input))
          remarkOnOperand(static_cast<int>(index), op, input->get());
      for (auto read : op.getOps<ReadOp>())
        remarkOnOperand(static_cast<int>(index), op, read.getSource());
    }
  }
  // By now a line op reads the sweeps.
  DenseMap<Value, Operation *> producers;
  for (auto [tensor, stored] : results.getValueMap())
    producers[stored] = tensor.getDefiningOp();
  for (Operation *op :
       llvm::make_filter_range(llvm::make_pointer_range(body), isLineOp))
    for (OpOperand &input : getLineInputs(op))
      if (Operation *producer = producers.lookup(getViewBase(input.get())))
        emit(false, op, producer, kOfLineOp);
  for (size_t kernel : llvm::seq(kernels.size()))
    remarkOnSiblings(kernel);
}

void plan::remarkOnFusions(const Graph &graph, ArrayRef<Kernel> kernels,
                           ArrayRef<size_t> owners, const IRMapping &results) {
  if (!kernels.empty() && graph[0].op->getContext()->getRemarkEngine())
    Remarker(graph, kernels, owners).run(*graph[0].op->getBlock(), results);
}
