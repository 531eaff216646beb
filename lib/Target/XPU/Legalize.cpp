//===- Legalize.cpp - Refuse what the device cannot compute ---------------===//

#include "Limits.h"
#include "PassSupport.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "scull/Support/DeadOps.h"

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
      (type.isInteger() && llvm::is_contained({1U, 8U, 16U, 32U, 64U},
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

namespace {
/// Makes the index arithmetic of a sweep's phases 64-bit, which the device
/// emulates, unless its range is known to fit in 32.
class IndexWidener {
public:
  explicit IndexWidener(plan::SweepOp sweep) : sweep(sweep) {}
  /// Takes the ops in order.
  void visit(Operation *op);

private:
  /// Nothing, unless `value` stays an index.
  std::optional<ConstantIntRanges> getRange(Value value);
  bool staysNarrow(Operation *op);
  Value toInt64(Value value, Operation *user);

  plan::SweepOp sweep;
  DenseMap<Value, std::optional<ConstantIntRanges>> ranges;
};
} // namespace

std::optional<ConstantIntRanges> IndexWidener::getRange(Value value) {
  if (!value.getType().isIndex())
    return std::nullopt;
  if (APInt known; matchPattern(value, m_ConstantInt(&known)))
    return known.isSignedIntN(32)
               ? std::optional(ConstantIntRanges::constant(known))
               : std::nullopt;
  int64_t size = kMaxPoints;
  if (auto offset = value.getDefiningOp<plan::SliceOffsetOp>()) {
    size = sweep.getStaticDomain()[offset.getDim()];
  } else if (auto index = value.getDefiningOp<linalg::IndexOp>()) {
    auto dims = index->getParentOp()->getAttrOfType<DenseI64ArrayAttr>(
        plan::kPhaseDimsAttr);
    if (dims && index.getDim() < dims.asArrayRef().size() &&
        static_cast<uint64_t>(dims[index.getDim()]) <
            sweep.getStaticDomain().size())
      size = sweep.getStaticDomain()[dims[index.getDim()]];
  } else {
    return ranges.lookup(value);
  }
  size = ShapedType::isDynamic(size) ? kMaxPoints
                                     : std::clamp<int64_t>(size, 1, kMaxPoints);
  return ConstantIntRanges::fromUnsigned(APInt(64, 0), APInt(64, size - 1));
}

bool IndexWidener::staysNarrow(Operation *op) {
  SmallVector<ConstantIntRanges> operands;
  for (Value operand : op->getOperands()) {
    std::optional<ConstantIntRanges> range = getRange(operand);
    if (!range)
      return false;
    operands.push_back(*range);
  }
  if (isa<arith::CmpIOp, arith::IndexCastOp>(op))
    return true;
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::DivSIOp,
           arith::RemSIOp>(op))
    return false;
  cast<InferIntRangeInterface>(op).inferResultRanges(
      operands, [&](Value result, const ConstantIntRanges &range) {
        // Upstream also allows for a wrap at 32 bits, and then knows nothing.
        if (range.smin().isSignedIntN(32) && range.smax().isSignedIntN(32) &&
            range.smin().getSExtValue() > INT32_MIN)
          ranges[result] = range;
      });
  return ranges.contains(op->getResult(0));
}

Value IndexWidener::toInt64(Value value, Operation *user) {
  if (!value.getType().isIndex())
    return value;
  // The host has 64-bit indices, and must widen them before it passes them on.
  bool isFromHost = !sweep.getRegion().isAncestor(value.getParentRegion());
  OpBuilder b(isFromHost ? sweep : user);
  return b.createOrFold<arith::IndexCastOp>(user->getLoc(), b.getI64Type(),
                                            value);
}

void IndexWidener::visit(Operation *op) {
  auto isIndex = [](Type type) { return type.isIndex(); };
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (auto read = dyn_cast<plan::ReadOp>(op)) {
    if (!read.getIndex().getType().isIndex())
      read.getIndexMutable().assign(
          arith::IndexCastOp::create(b, b.getIndexType(), read.getIndex()));
    return;
  }
  bool isCast = isa<arith::IndexCastOp, arith::IndexCastUIOp>(op);
  if (isa<arith::ConstantOp, linalg::IndexOp>(op) ||
      (!isCast && llvm::none_of(op->getOperandTypes(), isIndex) &&
       llvm::none_of(op->getResultTypes(), isIndex)) ||
      staysNarrow(op))
    return;
  for (OpOperand &operand : op->getOpOperands())
    operand.set(toInt64(operand.get(), op));
  for (Value result : op->getResults())
    if (result.getType().isIndex())
      result.setType(b.getI64Type());
  if (!isCast)
    return;
  op->getResult(0).replaceAllUsesWith(convertScalarToDtype(
      b, b.getLoc(), op->getOperand(0), op->getResult(0).getType(),
      isa<arith::IndexCastUIOp>(op)));
  op->erase();
}

/// Leaves the accumulations alone, which later passes must still recognise.
static void fold(linalg::GenericOp phase) {
  IRRewriter rewriter(phase.getContext());
  for (Operation &op : llvm::make_early_inc_range(*phase.getBody())) {
    if (plan::isAccumulation(op))
      continue;
    rewriter.setInsertionPoint(&op);
    // Poison has no spelling on the device.
    if (SmallVector<Value> folded;
        succeeded(rewriter.tryFold(&op, folded)) && !folded.empty() &&
        !folded.front().getDefiningOp<ub::PoisonOp>())
      rewriter.replaceOp(&op, folded);
  }
  eraseDeadOps(*phase.getBody());
}

static LogicalResult legalize(func::FuncOp function) {
  if (auto signature = function->getAttrOfType<TypeAttr>(rt::kSignatureAttr))
    if (auto type = dyn_cast<FunctionType>(signature.getValue()))
      for (Type tensor :
           llvm::concat<const Type>(type.getInputs(), type.getResults()))
        if (failed(checkType(tensor, function.getLoc())))
          return failure();
  for (auto sweep : getHostOps<plan::SweepOp>(function)) {
    IndexWidener widener(sweep);
    SmallVector<Operation *> ops;
    for (auto phase : sweep.getOps<linalg::GenericOp>()) {
      fold(phase);
      phase.getBody()->walk([&](Operation *op) { ops.push_back(op); });
    }
    for (Operation *op : ops) {
      if (failed(checkOp(op)))
        return failure();
      widener.visit(op);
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
