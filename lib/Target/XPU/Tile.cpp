//===- Tile.cpp - Give each sweep a tile that fits ------------------------===//

#include "Partition.h"
#include "PassSupport.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLXPUTILEPASS
#include "scull/Target/XPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;
using namespace mlir::scull::xpu;

/// Builds a sweep of `stage` alone, in which every dimension may be cut.
/// `globals` has a buffer in global memory for each that the stage uses.
static SweepOp isolate(ImplicitLocOpBuilder &b, const SweepInfo &info,
                       StageInfo stage, ArrayRef<Size> sizes,
                       const IRMapping &globals, Value condition) {
  auto rename = [&](int64_t dim) -> int64_t {
    return llvm::find(stage.dims, dim) - stage.dims.begin();
  };
  SmallVector<SweepOperand> inputs, outputs;
  SetVector<Value> used;
  for (OpOperand &operand : stage.op->getOpOperands()) {
    const TileBuffer *buffer = info.find(operand.get());
    bool isOutput = stage.op.isDpsInit(&operand);
    if ((isOutput || stage.op.payloadUsesValueFromOperand(&operand)) &&
        used.insert(operand.get()))
      (isOutput ? outputs : inputs)
          .push_back({globals.lookup(operand.get()),
                      llvm::map_to_vector(buffer->dims, rename),
                      isOutput ? buffer->combiner : Combiner::assign});
  }
  auto domain = llvm::map_to_vector(
      stage.dims, [&](int64_t dim) { return sizes[dim].toFoldResult(b); });
  auto sweep =
      SweepOp::create(b, domain, SmallVector<int64_t>(domain.size(), 1), inputs,
                      outputs, condition);

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(sweep.getBody());
  IRMapping values;
  values.map(used, sweep.getBody()->getArguments());
  for (Operation &op : *stage.op->getBlock()) {
    auto offset = dyn_cast<SliceOffsetOp>(op);
    if (offset && llvm::is_contained(stage.dims, offset.getDim()))
      values.map(offset.getResult(),
                 SliceOffsetOp::create(b, rename(offset.getDim())));
    else if (auto size = dyn_cast<SliceSizeOp>(op);
             size && llvm::is_contained(stage.dims, size.getDim()))
      values.map(size.getResult(),
                 SliceSizeOp::create(b, rename(size.getDim())));
    else if (isa<arith::ConstantOp>(op))
      b.clone(op, values);
  }
  auto clone = cast<linalg::GenericOp>(b.clone(*stage.op, values));
  clone->setAttr(kStageDimsAttr, b.getDenseI64ArrayAttr(
                                     llvm::map_to_vector(stage.dims, rename)));
  // What is left only gives the stage its extents.
  for (OpOperand *input : clone.getDpsInputOperands()) {
    if (input->get().getParentBlock() == sweep.getBody())
      continue;
    b.setInsertionPoint(clone);
    SmallVector<OpFoldResult> extents;
    AffineMap map = clone.getMatchingIndexingMap(input);
    for (unsigned dim : llvm::seq(map.getNumResults()))
      extents.push_back(
          SliceSizeOp::create(b, map.getDimPosition(dim)).getResult());
    input->set(memref::AllocOp::create(b, extents,
                                       getElementTypeOrSelf(input->get())));
  }
  b.setInsertionPointToEnd(sweep.getBody());
  YieldOp::create(b);
  return sweep;
}

/// Builds a sweep for each stage. Scratch becomes a temporary of full size.
static SmallVector<SweepOp> unfuse(ImplicitLocOpBuilder &b,
                                   const SweepInfo &info, ArrayRef<Size> sizes,
                                   Value condition) {
  IRMapping globals;
  for (const TileBuffer &buffer : info.buffers) {
    Value global = buffer.global;
    if (!global)
      global = allocateTemporary(
          b, llvm::map_to_vector(buffer.dims, [&](auto d) { return sizes[d]; }),
          buffer.getElementType(), condition);
    globals.map(buffer.value, global);
  }
  return llvm::map_to_vector(info.stages, [&](const StageInfo &stage) {
    return isolate(b, info, stage, sizes, globals, condition);
  });
}

static LogicalResult tile(SweepOp sweep, const Target &target) {
  FailureOr<SweepInfo> info = SweepInfo::analyze(sweep);
  if (failed(info))
    return failure();
  ImplicitLocOpBuilder b(sweep.getLoc(), sweep);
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
  } else if (info->wholeDims.empty() && info->stages.size() == 1) {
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
    FailureOr<Target> target = getTarget(arch, getOperation());
    if (failed(target))
      return signalPassFailure();
    for (SweepOp sweep : llvm::to_vector(getOperation().getOps<SweepOp>()))
      if (!sweep->hasAttr(kTilingAttr) && failed(tile(sweep, *target)))
        return signalPassFailure();
  }
};
} // namespace
