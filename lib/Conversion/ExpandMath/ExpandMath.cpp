//===- ExpandMath.cpp - Expand what LLVM would call a library for ---------===//

#include "scull/Conversion/Passes.h"

#include "Derived.h"
#include "Functions.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLEXPANDMATHPASS
#include "scull/Conversion/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::lanes;

static bool isNarrowFloat(Type type) {
  return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(type));
}

static Lanes widen(Lanes x, Type type) {
  ImplicitLocOpBuilder &b = *x.builder;
  if (x.getElementType().isBF16())
    x = (x.toBits().convert<arith::ExtUIOp>(b.getI32Type()) << 16).toFloat();
  else if (x.getElementType().isF16())
    x = x.convert<arith::ExtFOp>(b.getF32Type());
  return type.isF64() ? x.convert<arith::ExtFOp>(type) : x;
}

/// Rounds f64 to f32, to the odd neighbour where it is inexact, so that
/// rounding again to 16 bits gives what rounding once would.
static Lanes roundToOdd(Lanes x) {
  Lanes nearest = x.convert<arith::TruncFOp>(x.builder->getF32Type());
  Lanes back = abs(nearest.convert<arith::ExtFOp>(x.getElementType()));
  Lanes bits = nearest.toBits();
  bits = select(back > abs(x), bits - 1, bits);
  return select(back.differs(abs(x)), bits | 1, bits).toFloat();
}

static Lanes narrow(Lanes x, Type type) {
  if (x.getElementType().isF64())
    x = roundToOdd(x);
  if (type.isF16())
    return x.convert<arith::TruncFOp>(type);
  constexpr int kQuietNaN = 0x7fc0;
  Lanes bits = x.toBits();
  Lanes nearestEven = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  return select(x.equals(x), nearestEven, kQuietNaN)
      .convert<arith::TruncIOp>(x.builder->getI16Type())
      .convert<arith::BitcastOp>(type);
}

static Lanes widenBits(Lanes half) {
  ImplicitLocOpBuilder &b = *half.builder;
  Lanes bits = half.toBits().convert<arith::ExtUIOp>(b.getI32Type());
  Lanes size = bits & 0x7fff, moved = size << 13;
  Lanes tiny =
      (size.convert<arith::SIToFPOp>(b.getF32Type()) * 0x1p-24).toBits();
  Lanes large = select(size > 0x7bff, moved | 0x7f800000, moved + (112 << 23));
  return (select(size < 0x400, tiny, large) | ((bits & 0x8000) << 16))
      .toFloat();
}

static Lanes narrowBits(Lanes x) {
  ImplicitLocOpBuilder &b = *x.builder;
  Lanes size = abs(x).toBits();
  // Beside 0.5, the last bit of an f32 is that of a subnormal f16.
  Lanes tiny = (abs(x) + 0.5).toBits() - 0x3f000000;
  Lanes usual = (size - (112 << 23) + 0xfff + ((size >> 13) & 1)) >> 13;
  Lanes bits = select(size < 0x38800000, tiny, usual);
  bits = select(size < 0x477ff000, bits, 0x7c00);
  bits = select(x.equals(x), bits, 0x7e00) | ((x.toBits() >> 16) & 0x8000);
  return bits.convert<arith::TruncIOp>(b.getI16Type())
      .convert<arith::BitcastOp>(b.getF16Type());
}

/// Replaces a conversion between f16 and f32 by arithmetic on their bits.
static void expandHalf(Operation *op) {
  if (!isa<arith::ExtFOp, arith::TruncFOp>(op))
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Lanes x = {&b, op->getOperand(0)};
  if (!x.getElementType().isF16() &&
      !getElementTypeOrSelf(op->getResult(0)).isF16())
    return;
  op->getResult(0).replaceAllUsesWith(
      (isa<arith::ExtFOp>(op) ? widenBits(x) : narrowBits(x)).value);
  op->erase();
}

/// Makes a quotient that would trap, by 0 or with overflow, one by 1.
static void guardDivisor(ImplicitLocOpBuilder &b, Operation *op) {
  Lanes x = {&b, op->getOperand(0)}, y = {&b, op->getOperand(1)};
  if (APInt known; matchPattern(y.value, m_ConstantInt(&known)) &&
                   known.isStrictlyPositive())
    return;
  Lanes traps = y.equals(0);
  if (isa<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp,
          arith::FloorDivSIOp>(op)) {
    Lanes isLowest = x.differs(0) & (x + x).equals(0);
    traps = traps | (y.equals(-1) & isLowest);
  }
  op->setOperand(1, select(traps, y.like(1), y).value);
}

static void expand(Operation *op);

/// Redoes arithmetic on 16-bit floats, which hand-written linalg may have, in
/// f32 with one rounding at the end.
static Lanes computeInF32(ImplicitLocOpBuilder &b, Operation *op) {
  IRMapping operands;
  for (Value operand : op->getOperands())
    if (isNarrowFloat(operand.getType()))
      operands.map(operand, widen({&b, operand}, b.getF32Type()).value);
  Operation *wide = b.clone(*op, operands);
  Lanes result = {&b, wide->getResult(0)};
  Type type = result.getElementType();
  if (!isNarrowFloat(type))
    return result;
  result.value.setType(result.withElements(b.getF32Type()));
  result = narrow(result, type);
  expand(wide);
  return result;
}

static std::optional<Lanes> buildExpansion(ImplicitLocOpBuilder &b,
                                           Operation *op) {
  Lanes x = {&b, op->getOperand(0)};
  Type type = getElementTypeOrSelf(op->getResult(0));
  if (isa<arith::ExtFOp>(op) && isNarrowFloat(x.getElementType()))
    return widen(x, type);
  if (isa<arith::TruncFOp>(op) && isNarrowFloat(type))
    return narrow(x, type);
  if ((isNarrowFloat(type) || isNarrowFloat(x.getElementType())) &&
      !isa<arith::BitcastOp, arith::SelectOp>(op))
    return computeInF32(b, op);
  if (!type.isF32() && !type.isF64())
    return std::nullopt;
  return TypeSwitch<Operation *, std::optional<Lanes>>(op)
      .Case([&](math::ExpOp) { return exp(x); })
      .Case([&](math::ExpM1Op) { return expm1(x); })
      .Case([&](math::TanhOp) { return tanh(x); })
      .Case([&](math::ErfOp) { return erf(x); })
      .Case([&](math::LogOp) { return log(x); })
      .Case([&](math::Log1pOp) { return log1p(x); })
      .Case([&](math::SinOp) { return sin(x); })
      .Case([&](math::CosOp) { return cos(x); })
      .Case([&](math::PowFOp op) { return pow(x, {&b, op.getRhs()}); })
      .Case([&](math::Atan2Op op) { return atan2(x, {&b, op.getRhs()}); })
      .Case([&](arith::RemFOp op) { return fmod(x, {&b, op.getRhs()}); })
      .Default(std::nullopt);
}

static void expand(Operation *op) {
  if (!isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
      op->getNumOperands() == 0 || op->getNumResults() != 1 ||
      isa<TensorType>(op->getResult(0).getType()))
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
          arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op))
    return guardDivisor(b, op);
  if (std::optional<Lanes> expansion = buildExpansion(b, op)) {
    op->getResult(0).replaceAllUsesWith(expansion->value);
    op->erase();
  }
}

namespace {
struct ExpandMathPass : scull::impl::ScullExpandMathPassBase<ExpandMathPass> {
  using Base::Base;

  void runOnOperation() override {
    getOperation()->walk(expandDerived);
    getOperation()->walk(expand);
    if (halves)
      getOperation()->walk(expandHalf);
  }
};
} // namespace
