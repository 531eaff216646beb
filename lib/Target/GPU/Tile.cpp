//===- Tile.cpp - Give each sweep a tiling that fits ----------------------===//

#include "scull/Target/GPU/Passes.h"

#include "Tiling.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Dialect/Plan/IR/Schedule.h"
#include "scull/Support/HostOps.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLGPUTILEPASS
#include "scull/Target/GPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;
using namespace mlir::scull::simt;

/// The longest slices of unknown length that a warp takes, and a block.
constexpr std::array<int64_t, 2> kCapacities = {256, 4096};

/// Builds a tiled copy of the sweep for each range of the length of `dim`.
/// Gives the condition under which none of them runs.
static Value buildVersions(ImplicitLocOpBuilder &b, const SweepInfo &info,
                           SmallVector<Size> sizes, int64_t dim,
                           const Hardware &target) {
  SweepOp sweep = info.sweep;
  Value rest = sweep.getCondition();
  Size length = sizes[dim];
  for (int64_t capacity : kCapacities) {
    sizes[dim] = capacity;
    std::optional<Tiling> tiling = Tiling::choose(info, sizes, target);
    if (!tiling)
      break;
    Value fits = conjoin(
        b, rest, compare(b, arith::CmpIPredicate::sle, length, capacity));
    rest = conjoin(b, rest,
                   compare(b, arith::CmpIPredicate::sgt, length, capacity));
    auto copy = cast<SweepOp>(b.clone(*sweep));
    copy.getConditionMutable().assign(fits);
    copy->setAttr(kTilingAttr, tiling->toAttr(b));
  }
  return rest;
}

static LogicalResult tile(SweepOp sweep, const Hardware &target) {
  FailureOr<SweepInfo> info = SweepInfo::analyze(sweep);
  if (failed(info))
    return failure();
  ImplicitLocOpBuilder b(sweep.getLoc(), sweep);
  SmallVector<Size> sizes = toSizes(b, sweep.getDomain());
  if (hasTargetSchedule(sweep)) {
    FailureOr<Tiling> tiling = Tiling::follow(*info, sizes, target);
    if (succeeded(tiling))
      sweep->setAttr(kTilingAttr, tiling->toAttr(b));
    return tiling;
  }
  if (std::optional<Tiling> tiling = Tiling::choose(*info, sizes, target)) {
    sweep->setAttr(kTilingAttr, tiling->toAttr(b));
    return success();
  }
  auto unknown = llvm::filter_to_vector(
      info->wholeDims, [&](int64_t dim) { return !sizes[dim].isStatic(); });
  Value rest = unknown.size() == 1 && !info->product
                   ? buildVersions(b, *info, sizes, unknown.front(), target)
                   : sweep.getCondition();
  for (SweepOp part : unfuse(b, *info, sizes, rest))
    if (failed(tile(part, target)))
      return failure();
  sweep.erase();
  return success();
}

namespace {
struct TilePass : scull::impl::ScullGPUTilePassBase<TilePass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Hardware> target = Hardware::get(arch, getOperation().getLoc());
    if (failed(target))
      return signalPassFailure();
    for (SweepOp sweep : getHostOps<SweepOp>(getOperation()))
      if (!sweep->hasAttr(kTilingAttr) && failed(tile(sweep, *target)))
        return signalPassFailure();
  }
};
} // namespace
