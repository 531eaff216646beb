//===- Tile.cpp - Give each sweep a tile that fits ------------------------===//

#include "Partition.h"
#include "PassSupport.h"
#include "scull/Dialect/Plan/IR/Schedule.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLXPUTILEPASS
#include "scull/Target/XPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;
using namespace mlir::scull::xpu;

static LogicalResult tile(SweepOp sweep, const Hardware &target) {
  FailureOr<SweepInfo> info = SweepInfo::analyze(sweep);
  if (failed(info))
    return failure();
  ImplicitLocOpBuilder b(sweep.getLoc(), sweep);
  if (hasTargetSchedule(sweep)) {
    FailureOr<Tiling> tiling = followSchedule(*info, target);
    if (succeeded(tiling))
      sweep->setAttr(kTilingAttr, tiling->toAttr(b));
    return tiling;
  }
  SmallVector<Size> sizes = toSizes(b, sweep.getDomain());
  Value condition = sweep.getCondition();
  auto restrict = [&](Value more) {
    return sweep.getCondition()
               ? b.createOrFold<arith::AndIOp>(sweep.getCondition(), more)
               : more;
  };

  std::optional<Tiling> tiling = chooseTiling(*info, target);
  if (tiling) {
    sweep->setAttr(kTilingAttr, tiling->toAttr(b));
    if (llvm::all_of(info->wholeDims,
                     [&](int64_t dim) { return sizes[dim].isStatic(); }))
      return success();
    Size group = Partition(*info, *tiling, sizes, target).groupSize;
    condition =
        restrict(compare(b, arith::CmpIPredicate::sgt, group, target.cores));
    sweep.getConditionMutable().assign(
        restrict(compare(b, arith::CmpIPredicate::sle, group, target.cores)));
  } else if (info->wholeDims.empty() && info->phases.size() == 1) {
    return sweep.emitOpError("has too many operands for the ")
           << target.localBudget << " bytes of a core's local memory";
  }

  for (SweepOp part : unfuse(b, *info, sizes, condition))
    if (failed(tile(part, target)))
      return failure();
  if (!tiling)
    sweep.erase();
  return success();
}

namespace {
struct TilePass : scull::impl::ScullXPUTilePassBase<TilePass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Hardware> target = getHardware(arch, getOperation());
    if (failed(target))
      return signalPassFailure();
    for (SweepOp sweep : getHostOps<SweepOp>(getOperation()))
      if (!sweep->hasAttr(kTilingAttr) && failed(tile(sweep, *target)))
        return signalPassFailure();
  }
};
} // namespace
