//===- Derived.cpp - Ops that are made of commoner ones -------------------===//

#include "Derived.h"

#include "Lanes.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull::lanes;

/// Converts between integers of any widths. An index has 64 bits.
static Lanes resize(Lanes x, Type type, bool isSigned) {
  Type own = x.getElementType();
  if (own == type)
    return x;
  if (own.isIndex() || type.isIndex())
    return x.convert<arith::IndexCastOp>(type);
  if (x.getWidth() > type.getIntOrFloatBitWidth())
    return x.convert<arith::TruncIOp>(type);
  return isSigned ? x.convert<arith::ExtSIOp>(type)
                  : x.convert<arith::ExtUIOp>(type);
}

/// Rounds to the nearest, and then steps to a neighbour where `mode` wants it.
/// Hardware has the modes only as a state of the thread.
static Lanes truncate(Lanes x, Type type, arith::RoundingMode mode) {
  using Mode = arith::RoundingMode;
  Lanes nearest = x.convert<arith::TruncFOp>(type);
  if (mode == Mode::to_nearest_even)
    return nearest;
  auto getSize = [&](Lanes narrow) {
    return abs(narrow.convert<arith::ExtFOp>(x.getElementType()));
  };
  auto toFloat = [&](Lanes bits) {
    return bits.convert<arith::BitcastOp>(type);
  };
  Lanes bits = nearest.toBits(), size = abs(x), rounded = getSize(nearest);
  Lanes outward = select(rounded < size, bits + 1, bits);
  if (mode == Mode::to_nearest_away) {
    Lanes isTie = (size - rounded).equals(getSize(toFloat(outward)) - size);
    return toFloat(select(isTie, outward, bits));
  }
  Lanes inward = select(rounded > size, bits - 1, bits);
  if (mode == Mode::toward_zero)
    return toFloat(inward);
  return toFloat(select(mode == Mode::upward ? x > 0 : x < 0, outward, inward));
}

/// Goes through f32, whose own rounding may land on a tie between two bf16.
template <typename ToFloat, typename ToInteger>
static Lanes convertToBF16(Lanes x) {
  ImplicitLocOpBuilder &b = *x.builder;
  Lanes wide = x.convert<ToFloat>(b.getF32Type()), bits = wide.toBits();
  Lanes isTie = (bits & 0xffff).equals(0x8000);
  Lanes tie = select(isTie, wide, 0).convert<ToInteger>(x.getElementType());
  // Of two negative integers, the one further from 0 is less as an unsigned
  // one.
  Lanes step = select(wide < 0, bits.like(-1), 1);
  Lanes exact =
      select(x > tie, bits + step, select(x < tie, bits - step, bits));
  return select(isTie, exact, bits)
      .toFloat()
      .convert<arith::TruncFOp>(b.getBF16Type());
}

/// `x` is f32 or f64.
static Lanes raise(Lanes x, Lanes power) {
  ImplicitLocOpBuilder &b = *x.builder;
  Type type = x.getElementType();
  int precision = cast<FloatType>(type).getFPMantissaWidth();
  if (APInt known; matchPattern(power.value, m_ConstantInt(&known)) &&
                   known.isSignedIntN(precision))
    return x.apply<math::PowFOp>(known.getSExtValue());
  bool isShort = !power.getElementType().isIndex() && power.getWidth() <= 32;
  power = resize(power, b.getIntegerType(isShort ? 32 : 64), /*isSigned=*/true);
  auto raiseTo = [&](Lanes exponent) {
    return x.apply<math::PowFOp>(exponent.convert<arith::SIToFPOp>(type));
  };
  if (std::cmp_less_equal(power.getWidth(), precision))
    return raiseTo(power);
  // A float would lose the low bits of a large exponent, and with them the sign
  // of the result. Both parts have the exponent's sign, so no 0 meets an
  // infinity. What the high part still loses is past all overflow.
  int64_t unit = x.pick(1 << 8, 1 << 11), largest = int64_t(1) << precision;
  Lanes isLarge = power + largest > 2 * largest;
  Lanes low = select(isLarge, power.apply<arith::RemSIOp>(unit), 0);
  return raiseTo(power - low) * raiseTo(low);
}

static Lanes raiseAnyFloat(Lanes x, Lanes power) {
  if (x.getWidth() >= 32)
    return raise(x, power);
  return raise(x.convert<arith::ExtFOp>(x.builder->getF32Type()), power)
      .convert<arith::TruncFOp>(x.getElementType());
}

/// The limit is that of the operand's own type, whatever it is computed in.
static Lanes isNormal(Lanes x) {
  APFloat least = APFloat::getSmallestNormalized(
      cast<FloatType>(x.getElementType()).getFloatSemantics());
  Lanes size = abs(x);
  return size.compare(Lanes::F::OGE, Lanes::I::uge, least.convertToDouble()) &
         (size < INFINITY);
}

/// The upper half of a product, without a type of twice the width.
static Lanes multiplyHigh(Lanes x, Lanes y, bool isSigned) {
  Type type = x.getElementType(), wide = x.builder->getI64Type();
  unsigned width = type.isIndex() ? 64 : x.getWidth();
  x = resize(x, wide, isSigned);
  y = resize(y, wide, isSigned);
  Lanes low = x * y;
  if (width <= 32)
    return resize(low >> width, type, isSigned);
  constexpr int64_t kHalf = 0xffffffff;
  Lanes x0 = x & kHalf, x1 = x >> 32, y0 = y & kHalf, y1 = y >> 32;
  Lanes first = x1 * y0 + ((x0 * y0) >> 32), second = x0 * y1 + (first & kHalf);
  Lanes high = x1 * y1 + (first >> 32) + (second >> 32);
  if (isSigned)
    high = high - (x >> 63) * y - (y >> 63) * x;
  if (width < 64)
    high = (high << (64 - width)) | (low >> width);
  return resize(high, type, isSigned);
}

/// LLVM's intrinsics take no index.
static SmallVector<Value, 2> redoIn64Bits(Lanes x, Operation *op) {
  Type type = x.getElementType();
  if (!type.isIndex())
    return {};
  Lanes wide = resize(x, x.builder->getI64Type(), /*isSigned=*/true);
  IRMapping operands;
  operands.map(x.value, wide.value);
  Value result = x.builder->clone(*op, operands)->getResult(0);
  result.setType(wide.value.getType());
  return {resize({x.builder, result}, type, /*isSigned=*/true).value};
}

void scull::expandDerived(Operation *op) {
  if (op->getNumOperands() == 0 || isa<TensorType>(op->getOperand(0).getType()))
    return;
  using Results = SmallVector<Value, 2>;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Lanes x = {&b, op->getOperand(0)};
  auto give = [](Lanes result) { return Results{result.value}; };
  auto roundsTwice = [&] {
    return getElementTypeOrSelf(op->getResult(0)).isBF16() && x.getWidth() > 24;
  };
  Results results =
      TypeSwitch<Operation *, Results>(op)
          .Case([&](arith::TruncFOp op) {
            std::optional<arith::RoundingMode> mode = op.getRoundingmode();
            return mode ? give(truncate(x, getElementTypeOrSelf(op.getType()),
                                        *mode))
                        : Results();
          })
          .Case([&](arith::SIToFPOp) {
            return roundsTwice()
                       ? give(
                             convertToBF16<arith::SIToFPOp, arith::FPToSIOp>(x))
                       : Results();
          })
          .Case([&](arith::UIToFPOp) {
            return roundsTwice()
                       ? give(
                             convertToBF16<arith::UIToFPOp, arith::FPToUIOp>(x))
                       : Results();
          })
          .Case([&](arith::AddUIExtendedOp op) {
            Lanes sum = x + Lanes{&b, op.getRhs()};
            return Results{sum.value, (sum < x).value};
          })
          .Case<arith::MulSIExtendedOp, arith::MulUIExtendedOp>([&](auto op) {
            Lanes y = {&b, op.getRhs()};
            bool isSigned = isa<arith::MulSIExtendedOp>(*op);
            return Results{(x * y).value, multiplyHigh(x, y, isSigned).value};
          })
          .Case<math::AbsIOp, math::CountLeadingZerosOp,
                math::CountTrailingZerosOp, math::CtPopOp>(
              [&](Operation *op) { return redoIn64Bits(x, op); })
          .Case([&](math::FPowIOp op) {
            return give(raiseAnyFloat(x, {&b, op.getRhs()}));
          })
          .Case([&](math::SincosOp) {
            return Results{x.build<math::SinOp>(x.value).value,
                           x.build<math::CosOp>(x.value).value};
          })
          .Case([&](math::IsNaNOp) { return give(x.differs(x)); })
          .Case([&](math::IsInfOp) { return give(abs(x).equals(INFINITY)); })
          .Case([&](math::IsFiniteOp) { return give(abs(x) < INFINITY); })
          .Case([&](math::IsNormalOp) { return give(isNormal(x)); })
          .Default([](Operation *) { return Results(); });
  if (results.empty())
    return;
  op->replaceAllUsesWith(results);
  op->erase();
}
