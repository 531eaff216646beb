//===- DoubleBuffer.cpp - Load the next tile while this one is computed ---===//

#include "PassSupport.h"
#include "mlir/Analysis/SliceAnalysis.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLXPUDOUBLEBUFFERPASS
#include "scull/Target/XPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

/// Builds `loads` as they would be at `step` of `loop`, with the arrays that
/// `values` maps theirs to.
static void cloneAtStep(ImplicitLocOpBuilder &b, scf::ForOp loop,
                        ArrayRef<memref::CopyOp> loads, Value step,
                        IRMapping values, StringRef prefix) {
  BackwardSliceOptions options;
  options.inclusive = options.omitBlockArguments = true;
  options.filter = [&](Operation *op) {
    return op->getParentOp() == loop && !isa<ArrayOp>(op);
  };
  SetVector<Operation *> slice;
  for (memref::CopyOp load : loads)
    (void)getBackwardSlice(load.getOperation(), &slice, options);
  values.map(loop.getInductionVar(), step);
  for (Operation *op : slice) {
    Operation *clone = b.clone(*op, values);
    if (auto name = clone->getAttrOfType<StringAttr>(kNameAttr))
      clone->setAttr(kNameAttr, b.getStringAttr(prefix + name.strref()));
    if (SmallVector<Value> folded; clone->getNumResults() == 1 &&
                                   succeeded(b.tryFold(clone, folded)) &&
                                   !folded.empty())
      values.map(op->getResult(0), folded.front());
  }
}

static void doubleBuffer(scf::ForOp loop) {
  auto arrays = llvm::filter_to_vector(loop.getOps<ArrayOp>(),
                                       std::mem_fn(&ArrayOp::getStreamed));
  if (arrays.empty() || !matchPattern(loop.getLowerBound(), m_Zero()) ||
      !matchPattern(loop.getStep(), m_One()))
    return;
  auto loads =
      llvm::filter_to_vector(loop.getOps<memref::CopyOp>(), [&](auto copy) {
        return getSpace(copy.getSource().getType()) == Space::Global &&
               llvm::is_contained(arrays,
                                  getBase(copy.getTarget()).getDefiningOp());
      });

  ImplicitLocOpBuilder before(loop.getLoc(), loop);
  auto b = ImplicitLocOpBuilder::atBlockBegin(loop.getLoc(), loop.getBody());
  IRMapping first, next, now;
  for (ArrayOp array : arrays) {
    Value even = ArrayOp::create(before, array.getType(), array.getName());
    Value odd = ArrayOp::create(before, array.getType(), array.getName());
    auto turn = AlternateOp::create(b, loop.getInductionVar(), even, odd);
    first.map(array.getResult(), even);
    next.map(array.getResult(), turn.getNext());
    now.map(array.getResult(), turn.getNow());
  }
  auto prefetch = [&](ImplicitLocOpBuilder &at, Size step,
                      const IRMapping &targets, StringRef prefix) {
    Value hasStep = compare(at, arith::CmpIPredicate::slt, step,
                            Size(at, loop.getUpperBound()));
    Value index = step.toValue(at);
    buildIf(at, hasStep,
            [&] { cloneAtStep(at, loop, loads, index, targets, prefix); });
  };
  if (!loads.empty()) {
    prefetch(before, 0, first, "first_");
    prefetch(b, Size(b, loop.getInductionVar()) + 1, next, "next_");
  }
  for (memref::CopyOp load : loads)
    load.erase();
  for (ArrayOp array : arrays) {
    array.replaceAllUsesWith(now.lookup(array.getResult()));
    array.erase();
  }
}

namespace {
struct DoubleBufferPass
    : scull::impl::ScullXPUDoubleBufferPassBase<DoubleBufferPass> {
  void runOnOperation() override {
    for (scf::ForOp loop : collectOnDevice<scf::ForOp>(getOperation()))
      doubleBuffer(loop);
  }
};
} // namespace
