//===- Arithmetic.cpp - Scalar ops that upstream's lowering spoils --------===//

#include "Lowering.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plain;

Value plain::convert(ImplicitLocOpBuilder &b, Value value, Type type) {
  return convertScalarToDtype(b, b.getLoc(), value, type, false);
}

/// LLVM takes a rounding mode for a promise about the thread, and the C library
/// lacks the conversions from f64 to 16 bits.
static void roundOnHost(arith::TruncFOp op) {
  std::optional<arith::RoundingMode> mode = op.getRoundingmode();
  auto type = dyn_cast<FloatType>(op.getType());
  if (!type || (!mode && (type.isF32() || op.getIn().getType().isF32())))
    return;
  constexpr std::array kModes = {
      APFloat::rmNearestTiesToEven, APFloat::rmTowardNegative,
      APFloat::rmTowardPositive, APFloat::rmTowardZero,
      APFloat::rmNearestTiesToAway};
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Value> arguments = {
      convert(b, op.getIn(), b.getF64Type()),
      Size(APFloat::SemanticsToEnum(type.getFloatSemantics())).toValue(b),
      Size(static_cast<int64_t>(kModes[mode ? static_cast<size_t>(*mode) : 0]))
          .toValue(b)};
  Value rounded = Host::call(b, "round", arguments, b.getF64Type());
  op.replaceAllUsesWith(convert(b, convert(b, rounded, b.getF32Type()), type));
  op.erase();
}

/// Upstream multiplies, and so loses more the larger the exponent is.
static void raiseInF64(math::FPowIOp op) {
  if (!isa<FloatType>(op.getType()))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value x = convert(b, op.getLhs(), b.getF64Type());
  Value n = convert(b, op.getRhs(), b.getI64Type());
  Value power = math::PowFOp::create(b, math::AbsFOp::create(b, x),
                                     convert(b, n, b.getF64Type()));
  Value isOdd = arith::TruncIOp::create(b, b.getI1Type(), n);
  power = arith::SelectOp::create(b, isOdd,
                                  math::CopySignOp::create(b, power, x), power);
  op.replaceAllUsesWith(convert(b, power, op.getType()));
  op.erase();
}

/// A division whose result is undefined, and may be unused, ends an x86
/// process.
static void avoidTrap(Operation *op) {
  bool isSigned = isa<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp,
                      arith::FloorDivSIOp>(op);
  if (!isSigned && !isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(op))
    return;
  auto type = dyn_cast<IntegerType>(op->getResult(0).getType());
  if (!type)
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  auto constant = [&](const APInt &value) -> Value {
    return arith::ConstantOp::create(b, b.getIntegerAttr(type, value));
  };
  auto operandIs = [&](unsigned operand, const APInt &value) -> Value {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                                 op->getOperand(operand), constant(value));
  };
  unsigned width = type.getWidth();
  Value traps = operandIs(1, APInt::getZero(width));
  if (isSigned) {
    Value isLeast = operandIs(0, APInt::getSignedMinValue(width));
    traps = arith::OrIOp::create(
        b, traps,
        arith::AndIOp::create(b, isLeast,
                              operandIs(1, APInt::getAllOnes(width))));
  }
  op->setOperand(1, arith::SelectOp::create(b, traps, constant(APInt(width, 1)),
                                            op->getOperand(1)));
}

void plain::mendArithmetic(ModuleOp module) {
  module.walk(raiseInF64);
  module.walk(roundOnHost);
  module.walk(avoidTrap);
}
