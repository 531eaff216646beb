//===- PlanKernels.cpp - Group linalg ops into sweeps ---------------------===//

#include "scull/Conversion/Passes.h"

#include "Grouping.h"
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

static bool isNormal(linalg::GenericOp op) {
  if (op.getNumResults() != 1 || failed(matchUpdate(op, 0)))
    return false;
  Operation *init = op.getOutputs().front().getDefiningOp();
  bool reduces = matchUpdate(op, 0)->combiner != Combiner::assign;
  return (reduces ? isa_and_nonnull<linalg::FillOp>(init)
                  : isa_and_nonnull<tensor::EmptyOp>(init)) &&
         hasPlainIndexing(op);
}

static LogicalResult checkNormalForm(Block &body) {
  auto isComputed = [](Value tensor) {
    return getViewBase(tensor).getDefiningOp<linalg::GenericOp>() != nullptr;
  };
  for (Operation &op : body) {
    bool normal =
        llvm::none_of(op.getOperandTypes(), llvm::IsaPred<TensorType>) ||
        isa<ViewOp, linalg::FillOp, tensor::DimOp>(op);
    if (auto generic = dyn_cast<linalg::GenericOp>(op))
      normal = isNormal(generic);
    if (isa<func::ReturnOp>(op))
      normal = llvm::all_of(op.getOperands(), isComputed);
    if (!normal)
      return op.emitOpError("cannot be planned: run scull-normalize-linalg "
                            "first");
  }
  return success();
}

static void planKernels(Block &body, const Budget &budget) {
  eraseDeadOps(body);
  Operation *terminator = body.getTerminator();
  ImplicitLocOpBuilder b(terminator->getLoc(), terminator);
  Graph graph(b, body);
  IRMapping results;
  for (Kernel &kernel : groupAnchors(graph, budget)) {
    b.setLoc(graph[kernel.domain.members.back().anchor].write.tensor.getLoc());
    SweepOp sweep = buildSweep(b, graph, std::move(kernel.domain), results);
    if (!kernel.splits.empty())
      sweep.setSplitsAttr(
          b.getStrArrayAttr(llvm::to_vector_of<StringRef>(kernel.splits)));
  }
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
