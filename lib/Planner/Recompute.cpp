//===- Recompute.cpp - Compute a wide product again -----------------------===//

#include "Recompute.h"
#include "scull/Dialect/Plan/IR/Schedule.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

using Ops = SetVector<Operation *>;

static int64_t countElements(Value tensor) {
  return estimateBytes(tensor) / getElementBytes(tensor.getType());
}

/// The ops that compute `value` from far smaller tensors and from arguments, or
/// none if it is not wide.
static Ops findWideOps(const Graph &graph, Value value) {
  auto isSmall = [&](Value other) {
    return CostModel::isFarLarger(countElements(value), countElements(other));
  };
  Ops ops;
  ops.insert(value.getDefiningOp());
  bool hasProduct = false;
  for (size_t next = 0; next < ops.size(); ++next) {
    auto op = cast<linalg::GenericOp>(ops[next]);
    if (ops.size() > kMaxInlinedOps || op->hasAttr(kScheduleAttr))
      return {};
    if (std::optional<int> index = graph.findAnchor(op.getResult(0));
        index && graph[*index].combiner != Combiner::assign) {
      const Anchor &anchor = graph[*index];
      int64_t terms = 1;
      for (auto [loop, size] : llvm::enumerate(anchor.sizes))
        if (!llvm::is_contained(anchor.write.loops, static_cast<int>(loop)))
          terms = multiplySizes(terms, size.getStaticOr(kGuessedSize));
      if (!anchor.isProduct || !CostModel::isShortSum(terms) ||
          !llvm::all_of(op.getInputs(), isSmall))
        return {};
      hasProduct = true;
      continue;
    }
    for (Value input : op.getInputs())
      if (input.getDefiningOp<linalg::GenericOp>() && !isSmall(input))
        ops.insert(input.getDefiningOp());
  }
  return hasProduct ? ops : Ops();
}

namespace {
class Recomputer {
public:
  Recomputer(const Graph &graph, const CostModel &costs)
      : graph(graph), costs(costs) {}

  void rewrite(const Domain &domain);

  SmallVector<Replaced> replaced;

private:
  /// What a member of `domain` should read in place of `value`. `inlined` holds
  /// the answers so far.
  Value redo(Value value, const Domain &domain, IRMapping &inlined);
  Value copyIfWide(Value value);

  const Graph &graph;
  const CostModel &costs;
  /// All readers share one copy. If they then fit no one sweep, the next round
  /// parts them.
  IRMapping copies;
};
} // namespace

static Value cloneAfter(Operation *op, IRMapping &values) {
  OpBuilder builder(op->getContext());
  builder.setInsertionPointAfter(op);
  return builder.clone(*op, values)->getResult(0);
}

Value Recomputer::copyIfWide(Value value) {
  if (copies.contains(value) || !costs.isCostlyToStore(value) ||
      !llvm::all_of(value.getUsers(), llvm::IsaPred<linalg::GenericOp>))
    return copies.lookupOrDefault(value);
  auto ops = llvm::to_vector(findWideOps(graph, value));
  llvm::sort(ops, std::mem_fn(&Operation::isBeforeInBlock));
  for (Operation *op : ops)
    if (!copies.contains(op->getResult(0)))
      cloneAfter(op, copies);
  return copies.lookupOrDefault(value);
}

Value Recomputer::redo(Value value, const Domain &domain, IRMapping &inlined) {
  if (std::optional<int> anchor = graph.findAnchor(value))
    return domain.findMember(anchor) ? value : copyIfWide(value);
  auto op = value.getDefiningOp<linalg::GenericOp>();
  if (!op || inlined.contains(value))
    return inlined.lookupOrDefault(value);
  IRMapping inputs;
  for (Value input : op.getInputs())
    if (Value other = redo(input, domain, inlined); other != input)
      inputs.map(input, other);
  inlined.map(value,
              inputs.getValueMap().empty() ? value : cloneAfter(op, inputs));
  return inlined.lookup(value);
}

void Recomputer::rewrite(const Domain &domain) {
  IRMapping inlined;
  for (const Domain::Member &member : domain.members) {
    linalg::GenericOp op = graph[member.anchor].op;
    for (OpOperand *input : op.getDpsInputOperands())
      if (Value other = redo(input->get(), domain, inlined);
          other != input->get())
        replaced.emplace_back(input, other);
  }
}

SmallVector<Replaced> plan::recomputeWideValues(const Graph &graph,
                                                ArrayRef<Kernel> kernels,
                                                const CostModel &costs) {
  if (llvm::none_of(graph.getAnchors(), std::mem_fn(&Anchor::isProduct)))
    return {};
  Recomputer recomputer(graph, costs);
  for (const Kernel &kernel : kernels)
    recomputer.rewrite(kernel.domain);
  // Only now, since `graph` does not know the copies.
  for (auto &[operand, value] : recomputer.replaced)
    operand->set(std::exchange(value, operand->get()));
  return recomputer.replaced;
}
