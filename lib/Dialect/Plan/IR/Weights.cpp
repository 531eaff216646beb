//===- Weights.cpp - Values that are the same on every call ---------------===//

#include "scull/Dialect/Plan/IR/Weights.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"
#include "scull/Dialect/RT/IR/RT.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

bool plan::isFixed(Value shaped) {
  auto type = dyn_cast<ShapedType>(shaped.getType());
  if (!type || !type.hasStaticShape())
    return false;
  if (auto argument = dyn_cast<BlockArgument>(shaped)) {
    auto function =
        dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
    return function &&
           function.getArgAttr(argument.getArgNumber(), rt::kFixedAttr);
  }
  Operation *op = shaped.getDefiningOp();
  if (isa<ViewOp, ViewLikeOpInterface>(op))
    return isFixed(op->getOperand(0)) &&
           llvm::all_of(op->getOperands().drop_front(), [](Value index) {
             return matchPattern(index, m_Constant());
           });
  if (auto sweep = dyn_cast<SweepOp>(op))
    return runsOnce(sweep);
  return isa<arith::ConstantOp, memref::GetGlobalOp, rt::KeepOp>(op);
}

bool plan::runsOnce(SweepOp sweep) {
  Value condition = sweep.getCondition();
  return condition ? isa_and_nonnull<rt::FirstOp>(condition.getDefiningOp())
                   : sweep->hasAttr(kOnceAttr);
}

static bool isUsedLater(Operation *buffer) {
  return llvm::any_of(buffer->getUsers(), [](Operation *user) {
    if (isa<ViewLikeOpInterface>(user))
      return isUsedLater(user);
    auto sweep = isa<SweepOp>(user) ? cast<SweepOp>(user)
                                    : user->getParentOfType<SweepOp>();
    return !sweep || !runsOnce(sweep);
  });
}

void plan::releaseUnneededKept(Block &entry) {
  for (auto keep : llvm::make_early_inc_range(entry.getOps<rt::KeepOp>())) {
    if (isUsedLater(keep))
      continue;
    ImplicitLocOpBuilder b(keep.getLoc(), keep);
    keep.replaceAllUsesWith(
        memref::AllocOp::create(b, cast<MemRefType>(keep.getType()))
            .getResult());
    keep.erase();
  }
}
