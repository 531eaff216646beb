//===- NarrowIndices.cpp - Compute indices in 32 bits where they fit ------===//

#include "scull/Target/GPU/Passes.h"

#include "mlir/Analysis/DataFlow/IntegerRangeAnalysis.h"
#include "mlir/Analysis/DataFlow/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLGPUNARROWINDICESPASS
#include "scull/Target/GPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

/// Such a value means the same in 32 bits, whether it is read as signed or not.
static bool isSmallIndex(DataFlowSolver &solver, Value value) {
  const auto *state =
      solver.lookupState<dataflow::IntegerValueRangeLattice>(value);
  return value.getType().isIndex() && state &&
         !state->getValue().isUninitialized() &&
         state->getValue().getValue().umax().ule(INT32_MAX);
}

static bool canNarrow(DataFlowSolver &solver, Operation *op) {
  auto isSmall = [&](Value value) { return isSmallIndex(solver, value); };
  if (isa<arith::CmpIOp>(op))
    return llvm::all_of(op->getOperands(), isSmall);
  return isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::DivSIOp,
             arith::DivUIOp, arith::RemSIOp, arith::RemUIOp, arith::AndIOp,
             arith::MinSIOp, arith::MinUIOp, arith::MaxSIOp, arith::MaxUIOp>(
             op) &&
         llvm::all_of(op->getOperands(), isSmall) && isSmall(op->getResult(0));
}

static void narrow(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Type word = b.getI32Type();
  for (OpOperand &operand : op->getOpOperands()) {
    auto widened = operand.get().getDefiningOp<arith::IndexCastUIOp>();
    operand.set(
        widened && widened.getIn().getType() == word
            ? widened.getIn()
            : b.createOrFold<arith::IndexCastUIOp>(word, operand.get()));
  }
  Value result = op->getResult(0);
  if (!result.getType().isIndex())
    return;
  result.setType(word);
  b.setInsertionPointAfter(op);
  auto index = arith::IndexCastUIOp::create(b, b.getIndexType(), result);
  result.replaceAllUsesExcept(index, index);
}

namespace {
struct NarrowIndicesPass
    : scull::impl::ScullGPUNarrowIndicesPassBase<NarrowIndicesPass> {
  void runOnOperation() override {
    DataFlowSolver solver;
    dataflow::loadBaselineAnalyses(solver);
    solver.load<dataflow::IntegerRangeAnalysis>();
    if (failed(solver.initializeAndRun(getOperation())))
      return signalPassFailure();
    SmallVector<Operation *> ops;
    getOperation()->walk([&](Operation *op) {
      if (canNarrow(solver, op))
        ops.push_back(op);
    });
    llvm::for_each(ops, narrow);
  }
};
} // namespace
