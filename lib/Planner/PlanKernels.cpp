//===- PlanKernels.cpp - Group linalg ops into sweeps ---------------------===//

#include "scull/Planner/Passes.h"

#include "Grouping.h"
#include "Halos.h"
#include "LineOps.h"
#include "NormalForm.h"
#include "Preparation.h"
#include "Recompute.h"
#include "Remarks.h"
#include "Schedules.h"
#include "SweepBuilder.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Lines.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/DeadOps.h"
#include "scull/Support/Loops.h"
#include "llvm/ADT/SetOperations.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLPLANKERNELSPASS
#include "scull/Planner/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

/// Where the size of a slice is not known, also builds the sweeps that take
/// over if it turns out not to fit. Those could not follow a schedule.
static SweepOp buildKernel(ImplicitLocOpBuilder &b, const Graph &graph,
                           const Kernel &kernel, const CostModel &costs,
                           IRMapping &results, Value condition = {}) {
  const Domain &domain = kernel.domain;
  b.setLoc(graph[domain.members.back().anchor].write.tensor.getLoc());
  Value fits =
      costs.getBudget().guardsSizes && domain.isGuessed && !domain.schedule
          ? buildFitTest(b, domain, costs)
          : Value();
  SweepOp sweep =
      buildSweep(b, graph, domain, results, conjoin(b, condition, fits));
  if (!fits)
    return sweep;
  Value otherwise =
      arith::XOrIOp::create(b, fits, arith::ConstantIntOp::create(b, 1, 1));
  auto anchors =
      llvm::map_to_vector(domain.members, std::mem_fn(&Domain::Member::anchor));
  otherwise = conjoin(b, condition, otherwise);
  CostModel stricter =
      domain.isBold ? costs.withoutBoldness() : costs.withoutGuesses();
  for (const Kernel &part : groupAnchors(graph, anchors, stricter))
    buildKernel(b, graph, part, stricter, results, otherwise);
  return sweep;
}

static Cost estimateCost(const Graph &graph, const Domain &domain) {
  Cost cost;
  DenseSet<Value> moved;
  auto move = [&](Value tensor) {
    if (moved.insert(tensor).second)
      cost.bytes += static_cast<double>(estimateBytes(tensor));
  };
  // The members of one level share what is inlined into them.
  DenseSet<std::pair<Operation *, int>> computed;
  for (const Domain::Member &member : domain.members) {
    const Anchor &anchor = graph[member.anchor];
    for (Value source : anchor.getSources())
      if (!domain.findMember(graph.findAnchor(source)))
        move(source);
    if (domain.exports(anchor))
      move(anchor.write.tensor);
    double elements = 1;
    for (Size size : anchor.sizes)
      elements *= static_cast<double>(size.getStaticOr(kGuessedSize));
    if (anchor.isProduct) {
      cost.flops += 2 * elements;
      continue;
    }
    for (linalg::GenericOp op : anchor.computed)
      if (computed.insert({op.getOperation(), member.level}).second)
        cost.instructions +=
            elements * static_cast<double>(estimateArithmetic(op));
  }
  return cost;
}

namespace {
/// One way to run a function, and what it costs.
struct Candidate {
  Candidate(ImplicitLocOpBuilder &b, Block &body, const CostModel &costs,
            const DenseSet<Value> &recomputed = {});

  Graph graph;
  std::vector<Kernel> kernels;
  double time = 0, bytes = 0;
  /// The values that go through memory only to save arithmetic.
  DenseSet<Value> spilled;
};
} // namespace

Candidate::Candidate(ImplicitLocOpBuilder &b, Block &body,
                     const CostModel &costs, const DenseSet<Value> &recomputed)
    : graph(b, body, recomputed, costs.getBudget().productRows > 0) {
  // No result can overwrite an argument until the last check has passed.
  auto order = llvm::to_vector(llvm::seq<int>(graph.getAnchors().size()));
  std::stable_partition(order.begin(), order.end(), [&](int anchor) {
    return graph[anchor].isPreliminary;
  });
  kernels = groupAnchors(graph, order, costs);
  for (const Kernel &kernel : kernels) {
    Cost cost = estimateCost(graph, kernel.domain);
    time += CostModel::estimateTime(cost);
    bytes += cost.bytes;
    for (const Domain::Member &member : kernel.domain.members)
      if (const Anchor &anchor = graph[member.anchor];
          anchor.isOptional && kernel.domain.exports(anchor))
        spilled.insert(anchor.write.tensor);
  }
}

/// An expensive value is worth keeping in a slice's scratch memory, but seldom
/// worth a full-size temporary. Which it would be shows only once the sweeps
/// are known. The first plan repeats no expensive value and a later one must be
/// faster, so a deep model never recomputes its earlier layers.
static Candidate choosePlan(ImplicitLocOpBuilder &b, Block &body,
                            const CostModel &costs) {
  Candidate best(b, body, costs);
  DenseSet<Value> recomputed = best.spilled;
  bool isWorthTrying = llvm::any_of(
      recomputed, [&](Value tensor) { return costs.isCostlyToStore(tensor); });
  for (int attempt = 0; isWorthTrying && attempt < kMaxReplans; ++attempt) {
    Candidate next(b, body, costs, recomputed);
    isWorthTrying = llvm::set_union(recomputed, next.spilled);
    if (next.time < best.time)
      best = std::move(next);
  }
  return best;
}

/// Changes `body` so that wide values are computed again where they are read,
/// as far as that moves fewer bytes.
static Candidate planWithoutWideValues(ImplicitLocOpBuilder &b, Block &body,
                                       const CostModel &costs) {
  Candidate best = choosePlan(b, body, costs);
  // A round that gains nothing may still prepare for the next.
  std::optional<Candidate> trial;
  SmallVector<Replaced> sinceBest;
  for (int round = 0; round < kMaxReplans; ++round) {
    const Candidate &last = trial ? *trial : best;
    auto replaced = recomputeWideValues(last.graph, last.kernels, costs);
    if (replaced.empty())
      break;
    llvm::append_range(sinceBest, replaced);
    trial = choosePlan(b, body, costs);
    if (trial->bytes < best.bytes) {
      best = *std::exchange(trial, std::nullopt);
      sinceBest.clear();
    }
  }
  for (auto [operand, value] : llvm::reverse(sinceBest))
    operand->set(value);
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

/// Lets each of `sweeps` absorb what it can. Gives for each the index of the
/// one that now does its work.
static SmallVector<size_t> absorbSteps(ArrayRef<SweepOp> sweeps,
                                       const CostModel &costs) {
  DenseMap<Operation *, size_t> absorberOf;
  SmallVector<size_t> owners(sweeps.size());
  for (size_t index : llvm::reverse(llvm::seq(sweeps.size()))) {
    owners[index] = absorberOf.lookup_or(sweeps[index], index);
    if (owners[index] == index)
      for (SweepOp step : absorbWithHalos(sweeps[index], costs))
        absorberOf[step] = index;
  }
  return owners;
}

/// Tells each sweep that is left why it was not merged with earlier ones.
static void noteSplits(ArrayRef<Kernel> kernels, ArrayRef<SweepOp> sweeps,
                       ArrayRef<size_t> owners) {
  SmallVector<size_t> numbers;
  size_t count = 0;
  for (auto [index, owner] : llvm::enumerate(owners))
    numbers.push_back(std::exchange(count, count + (owner == index)));
  SmallVector<llvm::MapVector<size_t, StringRef>, 0> reasons(kernels.size());
  for (auto [kernel, owner] : llvm::zip_equal(kernels, owners))
    for (const auto &[earlier, reason] : kernel.splits)
      if (auto [first, last] = std::minmax(owners[earlier], owner);
          first != last)
        reasons[last].try_emplace(numbers[first], reason);
  for (auto [index, own] : llvm::enumerate(reasons)) {
    SweepOp sweep = sweeps[index];
    Builder builder(sweep);
    SmallVector<Attribute> splits;
    for (auto [number, reason] : own)
      splits.push_back(
          builder.getStringAttr("kernel " + Twine(number) + ": " + reason));
    if (splits.empty() && numbers[index] > 0)
      splits.push_back(builder.getStringAttr(
          "earlier kernels: it shares no tensor with them"));
    if (!splits.empty())
      sweep.setSplitsAttr(builder.getArrayAttr(splits));
  }
}

static void planKernels(Block &body, const CostModel &costs) {
  eraseDeadOps(body);
  Operation *terminator = body.getTerminator();
  ImplicitLocOpBuilder b(terminator->getLoc(), terminator);
  Candidate plan = planWithoutWideValues(b, body, costs);
  IRMapping results;
  auto sweeps = llvm::map_to_vector(plan.kernels, [&](const Kernel &kernel) {
    return buildKernel(b, plan.graph, kernel, costs, results);
  });
  placeChecks(body, results);
  for (OpOperand &result : terminator->getOpOperands())
    result.set(
        Layout::reshaped(results.lookupOrDefault(getViewBase(result.get())),
                         getSizes(b, result.get()))
            .materialize(b));
  connectLineOps(body, results);
  SmallVector<size_t> owners = absorbSteps(sweeps, costs);
  noteSplits(plan.kernels, sweeps, owners);
  remarkOnFusions(plan.graph, plan.kernels, owners, results);
  placeLineOps(body);
}

/// Only a generic becomes a part of a sweep.
static LogicalResult checkScheduledOps(Block &body) {
  for (Operation &op : body)
    if (op.hasAttr(kScheduleAttr) && !isa<linalg::GenericOp>(op))
      return refuseSweepless(getUnmarkedLoc(&op))
             << (isLineOp(&op)
                     ? "a scatter, scan or sort is a kernel of its own"
                     : "its result is a view or a constant");
  return success();
}

namespace {
struct PlanKernelsPass
    : scull::impl::ScullPlanKernelsPassBase<PlanKernelsPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!needsPlanning(function))
      return;
    if (failed(checkNormalForm(function.front())) ||
        failed(carrySchedules(function)) ||
        failed(checkScheduledOps(function.front())))
      return signalPassFailure();
    CostModel costs({sliceBudget, minSlices, minRun, maxWhole, guardSizes,
                     prepareWeights, productRows, cachedBytes});
    auto planBlock = [&](Block &body) { planKernels(body, costs); };
    if (prepareWeights)
      planWithPreparation(function, planBlock);
    else
      planBlock(function.front());
    function.setType(
        FunctionType::get(&getContext(), function.getArgumentTypes(),
                          function.front().getTerminator()->getOperandTypes()));
  }
};
} // namespace

std::unique_ptr<Pass> plan::createPlanKernelsPass(const Budget &budget) {
  return createScullPlanKernelsPass(
      {budget.sliceBytes, budget.minSlices, budget.minRunBytes,
       budget.maxWholeElements, budget.guardsSizes, budget.preparesWeights,
       budget.productRows, budget.cachedBytes});
}
