//===- InsertDMA.cpp - Turn copies into transfers -------------------------===//

#include "PassSupport.h"
#include "scull/Support/Loops.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLXPUINSERTDMAPASS
#include "scull/Target/XPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

static LogicalResult lower(memref::CopyOp copy) {
  ImplicitLocOpBuilder b(copy.getLoc(), copy);
  View from = View::of(b, copy.getSource()), to = View::of(b, copy.getTarget());
  std::optional<Space> source = getSpace(from.getBaseType()),
                       target = getSpace(to.getBaseType());
  if (!isFlat(from.getBaseType()) || !isFlat(to.getBaseType()) || !source ||
      !target || (source == Space::Global) == (target == Space::Global))
    return copy.emitOpError(
        "must join a part of a flat buffer in global memory "
        "with one in local or shared memory");

  // An extent that is 0 or 1 only decides whether anything is copied.
  Size isNeeded = 1;
  for (Size &size : from.sizes)
    if (getKnownBound(size.toFoldResult(b)) == 1)
      isNeeded = isNeeded * std::exchange(size, 1);

  // The dimensions from `loops` on are one run at both ends.
  Size run = 1;
  size_t loops = from.sizes.size();
  for (; loops > 0; --loops) {
    size_t dim = loops - 1;
    if (!from.sizes[dim].is(1) &&
        !(from.strides[dim].isSameAs(run) && to.strides[dim].isSameAs(run)))
      break;
    run = run * from.sizes[dim];
  }

  SmallVector<Size> indices;
  std::function<void()> buildTransfers = [&] {
    if (indices.size() < loops)
      return buildLoop(b, 0, from.sizes[indices.size()], 1, [&](Size index) {
        indices.push_back(index);
        buildTransfers();
      });
    Value count = run.toValue(b), fromIndex = from.locate(indices).toValue(b);
    DMAOp::create(b, count, from.base, fromIndex, to.base,
                  to.locate(indices).toValue(b));
  };
  buildIf(b, compare(b, arith::CmpIPredicate::sgt, isNeeded * run, 0),
          buildTransfers);
  copy.erase();
  return success();
}

namespace {
struct InsertDMAPass : scull::impl::ScullXPUInsertDMAPassBase<InsertDMAPass> {
  void runOnOperation() override {
    for (memref::CopyOp copy : collectOnDevice<memref::CopyOp>(getOperation()))
      if (failed(lower(copy)))
        return signalPassFailure();
  }
};
} // namespace
