//===- PlanKernels.cpp - Group linalg ops into sweeps ---------------------===//

#include "scull/Conversion/Passes.h"

#include "Grouping.h"
#include "NormalForm.h"
#include "SweepBuilder.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/RT/IR/RT.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLPLANKERNELSPASS
#include "scull/Conversion/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

/// Where the size of a slice is not known, also builds the sweeps that take
/// over if it turns out not to fit.
static void buildKernel(ImplicitLocOpBuilder &b, const Graph &graph,
                        const Kernel &kernel, Budget budget,
                        IRMapping &results) {
  const Domain &domain = kernel.domain;
  b.setLoc(graph[domain.members.back().anchor].write.tensor.getLoc());
  Value fits =
      domain.hasUnknownSlice() ? buildFitTest(b, domain, budget) : Value();
  SweepOp sweep = buildSweep(b, graph, domain, results, fits);
  if (!kernel.splits.empty())
    sweep.setSplitsAttr(
        b.getStrArrayAttr(llvm::to_vector_of<StringRef>(kernel.splits)));
  if (!fits)
    return;
  Value otherwise =
      arith::XOrIOp::create(b, fits, arith::ConstantIntOp::create(b, 1, 1));
  budget.guessesSizes = false;
  auto anchors =
      llvm::map_to_vector(domain.members, std::mem_fn(&Domain::Member::anchor));
  for (const Kernel &part : groupAnchors(graph, anchors, budget))
    buildSweep(b, graph, part.domain, results, otherwise);
}

static void planKernels(Block &body, const Budget &budget) {
  eraseDeadOps(body);
  Operation *terminator = body.getTerminator();
  ImplicitLocOpBuilder b(terminator->getLoc(), terminator);
  Graph graph(b, body);
  IRMapping results;
  auto all = llvm::to_vector(llvm::seq<int>(graph.getAnchors().size()));
  for (const Kernel &kernel : groupAnchors(graph, all, budget))
    buildKernel(b, graph, kernel, budget, results);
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
    planKernels(function.front(), {sliceBudget, minSlices, minRun});
    function.setType(
        FunctionType::get(&getContext(), function.getArgumentTypes(),
                          function.front().getTerminator()->getOperandTypes()));
  }
};
} // namespace
