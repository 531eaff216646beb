//===- Graph.cpp - The values that a plan has to place --------------------===//

#include "Graph.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

// Costs are in simple vector instructions per element.
/// Up to this, a value is recomputed for each element that it is broadcast to.
constexpr int kTrivialCost = 1;
/// Up to this, a value is recomputed for each of its users.
constexpr int kCheapCost = 7;
/// Bounds what is inlined into one anchor, and so the planner's recursion.
constexpr int kMaxInlinedOps = 96;

Access Access::renamed(ArrayRef<int> names) const {
  return {tensor, llvm::map_to_vector<4>(loops, [&](int loop) {
            return loop == kNoLoop ? kNoLoop : names[loop];
          })};
}

Access plan::getAccess(linalg::GenericOp op, OpOperand &operand,
                       ArrayRef<int> loops) {
  Access access = {operand.get()};
  for (auto [size, index] :
       llvm::zip_equal(op.getShape(&operand),
                       op.getMatchingIndexingMap(&operand).getResults())) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    access.loops.push_back(loop && size != 1 ? loops[loop.getPosition()]
                                             : kNoLoop);
  }
  return access;
}

Loops plan::getInlinedLoops(const Access &access) {
  auto op = access.tensor.getDefiningOp<linalg::GenericOp>();
  Loops loops(op.getNumLoops(), kNoLoop);
  for (auto [loop, index] : llvm::zip_equal(
           access.loops, op.getIndexingMapsArray().back().getResults()))
    if (auto own = dyn_cast<AffineDimExpr>(index))
      loops[own.getPosition()] = loop;
  return loops;
}

SmallVector<Value> Anchor::getSources() const {
  SmallVector<Value> sources = llvm::to_vector(gathers);
  for (const Access &read : reads)
    sources.push_back(getViewBase(read.tensor));
  return sources;
}

static bool isRead(OpOperand &operand) {
  auto op = dyn_cast<linalg::GenericOp>(operand.getOwner());
  return op && op.isDpsInput(&operand) &&
         op.payloadUsesValueFromOperand(&operand);
}

static int getCost(Operation &op) {
  if (isa<arith::ConstantOp, linalg::YieldOp>(op))
    return 0;
  if (isa<arith::DivFOp, math::SqrtOp>(op))
    return kCheapCost + 1;
  bool transcendental = isa<math::MathDialect>(op.getDialect()) &&
                        !isa<math::AbsFOp, math::AbsIOp, math::CopySignOp,
                             math::FloorOp, math::FmaOp>(op);
  return transcendental ? 20 : 1;
}

/// Whether the user of `operand` reads each element more than once.
static bool isBroadcast(OpOperand &operand) {
  auto user = cast<linalg::GenericOp>(operand.getOwner());
  AffineMap map = user.getMatchingIndexingMap(&operand);
  for (auto [loop, size] : llvm::enumerate(user.getStaticLoopRanges()))
    if (size != 1 && !map.isFunctionOfDim(loop))
      return true;
  return false;
}

namespace {
/// What it takes to compute one element of a value from scratch.
struct Expense {
  int cost = 0, ops = 1;
  /// Whether all elements are equal and no tensor is read.
  bool isUniform = true;
};
} // namespace

static bool mustAnchor(linalg::GenericOp op, Expense expense) {
  if (!op.getRegionOutputArgs().front().use_empty() ||
      expense.ops > kMaxInlinedOps)
    return true;
  SmallPtrSet<Operation *, 4> users;
  bool broadcast = false;
  for (OpOperand &use : op.getResult(0).getUses()) {
    if (!isa<linalg::GenericOp>(use.getOwner()))
      return true;
    users.insert(use.getOwner());
    broadcast |= isBroadcast(use);
  }
  return !expense.isUniform &&
         ((broadcast && expense.cost > kTrivialCost) ||
          (users.size() > 1 && expense.cost > kCheapCost));
}

Graph::Graph(ImplicitLocOpBuilder &builder, Block &body) {
  DenseMap<Value, Expense> inlined;
  for (auto op : body.getOps<linalg::GenericOp>()) {
    Expense expense;
    expense.isUniform = !op.hasIndexSemantics() && op.getOps<ReadOp>().empty();
    for (Operation &inner : *op.getBody())
      expense.cost += getCost(inner);
    SmallPtrSet<Value, 4> seen;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isRead(operand) || !seen.insert(operand.get()).second)
        continue;
      Expense input = inlined.lookup_or(operand.get(), Expense{0, 0, false});
      expense.cost += input.isUniform ? 0 : input.cost;
      expense.ops += input.ops;
      expense.isUniform &= input.isUniform;
    }
    if (mustAnchor(op, expense))
      addAnchor(builder, op);
    else
      inlined[op.getResult(0)] = expense;
  }
  for (Value result : body.getTerminator()->getOperands())
    anchors[anchorOf.at(getViewBase(result))].isReturned = true;
}

std::optional<int> Graph::findAnchor(Value tensor) const {
  auto found = anchorOf.find(tensor);
  return found == anchorOf.end() ? std::nullopt : std::optional(found->second);
}

void Graph::addAnchor(ImplicitLocOpBuilder &builder, linalg::GenericOp op) {
  Anchor anchor = {op, matchUpdate(op, 0)->combiner, getLoopSizes(builder, op)};
  for (auto [loop, size] : llvm::enumerate(anchor.sizes))
    anchor.loops.push_back(size.is(1) ? kNoLoop : static_cast<int>(loop));
  anchor.write = getAccess(op, *op.getDpsInitOperand(0), anchor.loops);
  anchor.write.tensor = op.getResult(0);
  SmallVector<Access> visited;
  collectReads(anchor, op, anchor.loops, visited);

  int index = static_cast<int>(anchors.size());
  for (Value source : anchor.getSources())
    if (std::optional<int> producer = findAnchor(source))
      anchors[*producer].users.push_back(index);
  anchorOf[op.getResult(0)] = index;
  anchors.push_back(std::move(anchor));
}

void Graph::collectReads(Anchor &anchor, linalg::GenericOp op,
                         ArrayRef<int> loops,
                         SmallVectorImpl<Access> &visited) {
  for (Operation &inner : *op.getBody()) {
    anchor.opCount += getCost(inner) > 0;
    if (auto index = dyn_cast<linalg::IndexOp>(inner))
      anchor.indexedLoops.push_back(loops[index.getDim()]);
    if (auto read = dyn_cast<ReadOp>(inner))
      anchor.gathers.push_back(read.getSource());
  }
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isRead(operand))
      continue;
    Access access = getAccess(op, operand, loops);
    if (llvm::is_contained(visited, access))
      continue;
    visited.push_back(access);
    if (isInlined(access.tensor))
      collectReads(anchor, access.tensor.getDefiningOp<linalg::GenericOp>(),
                   getInlinedLoops(access), visited);
    else
      anchor.reads.push_back(std::move(access));
  }
}
