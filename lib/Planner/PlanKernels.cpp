//===- PlanKernels.cpp - Group linalg ops into sweeps ---------------------===//

#include "scull/Planner/Passes.h"

#include "Grouping.h"
#include "NormalForm.h"
#include "SweepBuilder.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/DeadOps.h"
#include "llvm/ADT/SetOperations.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLPLANKERNELSPASS
#include "scull/Planner/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

/// Where the size of a slice is not known, also builds the sweeps that take
/// over if it turns out not to fit.
static void buildKernel(ImplicitLocOpBuilder &b, const Graph &graph,
                        const Kernel &kernel, const CostModel &costs,
                        IRMapping &results) {
  const Domain &domain = kernel.domain;
  b.setLoc(graph[domain.members.back().anchor].write.tensor.getLoc());
  Value fits = costs.getBudget().guardsSizes && domain.hasUnknownSlice()
                   ? buildFitTest(b, domain, costs)
                   : Value();
  SweepOp sweep = buildSweep(b, graph, domain, results, fits);
  if (!kernel.splits.empty())
    sweep.setSplitsAttr(
        b.getStrArrayAttr(llvm::to_vector_of<StringRef>(kernel.splits)));
  if (!fits)
    return;
  Value otherwise =
      arith::XOrIOp::create(b, fits, arith::ConstantIntOp::create(b, 1, 1));
  auto anchors =
      llvm::map_to_vector(domain.members, std::mem_fn(&Domain::Member::anchor));
  for (const Kernel &part :
       groupAnchors(graph, anchors, costs.withoutGuesses()))
    buildSweep(b, graph, part.domain, results, otherwise);
}

namespace {
/// One way to run a function, and what it costs.
struct Candidate {
  Candidate(ImplicitLocOpBuilder &b, Block &body, const CostModel &costs,
            const DenseSet<Value> &recomputed = {});

  Graph graph;
  std::vector<Kernel> kernels;
  Cost cost;
  /// The values that go through memory only to save arithmetic.
  DenseSet<Value> spilled;
};
} // namespace

Candidate::Candidate(ImplicitLocOpBuilder &b, Block &body,
                     const CostModel &costs, const DenseSet<Value> &recomputed)
    : graph(b, body, recomputed) {
  // No result can overwrite an argument until the last check has passed.
  auto order = llvm::to_vector(llvm::seq<int>(graph.getAnchors().size()));
  std::stable_partition(order.begin(), order.end(), [&](int anchor) {
    return graph[anchor].isPreliminary;
  });
  kernels = groupAnchors(graph, order, costs);
  for (const Kernel &kernel : kernels) {
    SetVector<Value> moved;
    for (const Domain::Member &member : kernel.domain.members) {
      const Anchor &anchor = graph[member.anchor];
      for (Value source : anchor.getSources())
        if (!kernel.domain.findMember(graph.findAnchor(source)))
          moved.insert(source);
      if (!kernel.domain.exports(anchor))
        continue;
      moved.insert(anchor.write.tensor);
      if (anchor.isOptional)
        spilled.insert(anchor.write.tensor);
    }
    for (Value tensor : moved)
      cost.bytes += static_cast<double>(estimateBytes(tensor));
  }
}

/// An expensive value is worth keeping in a slice's scratch memory, but seldom
/// worth a full-size temporary. Which it would be shows only once the sweeps
/// are known.
static Candidate choosePlan(ImplicitLocOpBuilder &b, Block &body,
                            const CostModel &costs) {
  Candidate best(b, body, costs);
  DenseSet<Value> recomputed = best.spilled;
  bool isWorthTrying = llvm::any_of(
      recomputed, [&](Value tensor) { return costs.isCostlyToStore(tensor); });
  for (int attempt = 0; isWorthTrying && attempt < kMaxReplans; ++attempt) {
    Candidate next(b, body, costs, recomputed);
    isWorthTrying = llvm::set_union(recomputed, next.spilled);
    if (CostModel::isCheaper(next.cost, best.cost))
      best = std::move(next);
  }
  return best;
}

/// Moves each check to just after the sweeps that compute what it reads.
static void placeChecks(Block &body, const IRMapping &results) {
  auto checks = llvm::to_vector(body.getOps<rt::CheckOp>());
  for (rt::CheckOp check : llvm::reverse(checks)) {
    check.getCountMutable().assign(results.lookup(Value(check.getCount())));
    check.getValueMutable().assign(results.lookup(Value(check.getValue())));
    Operation *count = check.getCount().getDefiningOp(),
              *value = check.getValue().getDefiningOp();
    check->moveAfter(count->isBeforeInBlock(value) ? value : count);
  }
}

static void planKernels(Block &body, const CostModel &costs) {
  eraseDeadOps(body);
  Operation *terminator = body.getTerminator();
  ImplicitLocOpBuilder b(terminator->getLoc(), terminator);
  Candidate plan = choosePlan(b, body, costs);
  IRMapping results;
  for (const Kernel &kernel : plan.kernels)
    buildKernel(b, plan.graph, kernel, costs, results);
  placeChecks(body, results);
  for (OpOperand &result : terminator->getOpOperands())
    result.set(Layout::reshaped(results.lookup(getViewBase(result.get())),
                                getSizes(b, result.get()))
                   .materialize(b));
  eraseDeadOps(body);
}

namespace {
struct PlanKernelsPass
    : scull::impl::ScullPlanKernelsPassBase<PlanKernelsPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!needsPlanning(function))
      return;
    if (failed(checkNormalForm(function.front())))
      return signalPassFailure();
    planKernels(function.front(), CostModel({sliceBudget, minSlices, minRun,
                                             maxWhole, guardSizes}));
    function.setType(
        FunctionType::get(&getContext(), function.getArgumentTypes(),
                          function.front().getTerminator()->getOperandTypes()));
  }
};
} // namespace

std::unique_ptr<Pass> plan::createPlanKernelsPass(const Budget &budget) {
  return createScullPlanKernelsPass(
      {budget.sliceBytes, budget.minSlices, budget.minRunBytes,
       budget.maxWholeElements, budget.guardsSizes});
}
