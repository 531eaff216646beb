//===- Legalize.cpp - Refuse what the device cannot compute ---------------===//

#include "PassSupport.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLXPULEGALIZEPASS
#include "scull/Target/XPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

static LogicalResult checkType(Type type, Location loc) {
  type = getElementTypeOrSelf(type);
  if (type.isIndex() || type.isF32() || type.isF16() || type.isBF16() ||
      (type.isSignlessInteger() &&
       llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                          type.getIntOrFloatBitWidth())))
    return success();
  return emitError(loc, "the XPU does not support ")
         << type << (type.isF64() ? ": use f32, or the cpu target" : "");
}

static LogicalResult checkOp(Operation *op) {
  for (Type type :
       llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()))
    if (failed(checkType(type, op->getLoc())))
      return failure();
  bool isSupported =
      isa<arith::ArithDialect>(op->getDialect())
          ? !isa<arith::RemFOp, arith::AddUIExtendedOp, arith::MulSIExtendedOp,
                 arith::MulUIExtendedOp, arith::ScalingExtFOp,
                 arith::ScalingTruncFOp>(op)
          : isa<math::AbsFOp, math::AbsIOp, math::CopySignOp, math::FloorOp,
                math::FmaOp, math::SqrtOp, linalg::IndexOp, linalg::YieldOp,
                plan::ReadOp, scf::IfOp, scf::YieldOp>(op);
  if (isSupported)
    return success();
  return emitError(op->getLoc(), "the XPU does not support '")
         << op->getName() << "'";
}

/// Whether `op` gives a position in the sweep's domain, which fits in 32 bits.
static bool isPosition(Operation *op) {
  if (isa_and_nonnull<arith::AddIOp>(op))
    return llvm::all_of(op->getOperands(), [](Value operand) {
      return isa_and_nonnull<linalg::IndexOp, plan::SliceOffsetOp>(
          operand.getDefiningOp());
    });
  return isa_and_nonnull<linalg::IndexOp, plan::SliceOffsetOp>(op);
}

static Value toInt64(Value value, Operation *user, plan::SweepOp sweep) {
  if (!value.getType().isIndex())
    return value;
  // The host has 64-bit indices, and must widen them before it passes them on.
  bool isFromHost = !sweep.getRegion().isAncestor(value.getParentRegion());
  OpBuilder b(isFromHost ? sweep : user);
  return b.createOrFold<arith::IndexCastOp>(user->getLoc(), b.getI64Type(),
                                            value);
}

static void widenIndices(Operation *op, plan::SweepOp sweep) {
  auto isIndex = [](Type type) { return type.isIndex(); };
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Type wide = b.getI64Type();
  if (auto read = dyn_cast<plan::ReadOp>(op)) {
    if (!read.getIndex().getType().isIndex())
      read.getIndexMutable().assign(
          arith::IndexCastOp::create(b, b.getIndexType(), read.getIndex()));
    return;
  }
  if (isPosition(op) || isa<arith::ConstantOp>(op) ||
      (llvm::none_of(op->getOperandTypes(), isIndex) &&
       llvm::none_of(op->getResultTypes(), isIndex) &&
       !isa<arith::IndexCastOp, arith::IndexCastUIOp>(op)))
    return;
  bool isCast = isa<arith::IndexCastOp, arith::IndexCastUIOp>(op);
  if (isCast && isPosition(op->getOperand(0).getDefiningOp()))
    return;
  for (OpOperand &operand : op->getOpOperands())
    operand.set(toInt64(operand.get(), op, sweep));
  for (Value result : op->getResults())
    if (result.getType().isIndex())
      result.setType(wide);
  if (!isCast)
    return;
  op->getResult(0).replaceAllUsesWith(convertScalarToDtype(
      b, b.getLoc(), op->getOperand(0), op->getResult(0).getType(),
      isa<arith::IndexCastUIOp>(op)));
  op->erase();
}

/// Leaves the accumulations alone, which later passes must still recognise.
static void fold(linalg::GenericOp stage) {
  IRRewriter rewriter(stage.getContext());
  for (Operation &op : llvm::make_early_inc_range(*stage.getBody())) {
    if (llvm::any_of(op.getOperands(), [&](Value operand) {
          return llvm::is_contained(stage.getRegionOutputArgs(), operand);
        }))
      continue;
    rewriter.setInsertionPoint(&op);
    // Poison has no spelling on the device.
    if (SmallVector<Value> folded;
        succeeded(rewriter.tryFold(&op, folded)) && !folded.empty() &&
        !folded.front().getDefiningOp<ub::PoisonOp>())
      rewriter.replaceOp(&op, folded);
  }
  plan::eraseDeadOps(*stage.getBody());
}

static LogicalResult legalize(func::FuncOp function) {
  if (auto signature = function->getAttrOfType<TypeAttr>(rt::kSignatureAttr))
    if (auto type = dyn_cast<FunctionType>(signature.getValue()))
      for (Type tensor :
           llvm::concat<const Type>(type.getInputs(), type.getResults()))
        if (failed(checkType(tensor, function.getLoc())))
          return failure();
  for (auto sweep : function.getOps<plan::SweepOp>()) {
    SmallVector<Operation *> ops;
    for (auto stage : sweep.getOps<linalg::GenericOp>()) {
      fold(stage);
      stage.getBody()->walk([&](Operation *op) { ops.push_back(op); });
    }
    for (Operation *op : ops) {
      if (failed(checkOp(op)))
        return failure();
      widenIndices(op, sweep);
    }
  }
  return success();
}

namespace {
struct LegalizePass : scull::impl::ScullXPULegalizePassBase<LegalizePass> {
  void runOnOperation() override {
    if (failed(legalize(getOperation())))
      signalPassFailure();
  }
};
} // namespace
