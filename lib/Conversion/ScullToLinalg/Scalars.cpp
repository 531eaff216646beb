//===- Scalars.cpp - One element of each pointwise op ---------------------===//

#include "Scalars.h"

#include "Signs.h"
#include "Threefry.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "scull/Dialect/Plan/IR/RareSums.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;

static Value constant(ImplicitLocOpBuilder &b, Type type, double value) {
  if (type.isInteger())
    return arith::ConstantIntOp::create(b, type, static_cast<int64_t>(value));
  return arith::ConstantOp::create(b, b.getFloatAttr(type, value));
}

static Value compare(ImplicitLocOpBuilder &b, Predicate predicate, Value x,
                     Value y, bool isUnsigned = false) {
  using F = arith::CmpFPredicate;
  using I = arith::CmpIPredicate;
  constexpr std::array floats = {F::OEQ, F::UNE, F::OLT,
                                 F::OLE, F::OGT, F::OGE};
  constexpr std::array integers = {I::eq,  I::ne,  I::slt,
                                   I::sle, I::sgt, I::sge};
  constexpr std::array naturals = {I::eq,  I::ne,  I::ult,
                                   I::ule, I::ugt, I::uge};
  auto index = static_cast<size_t>(predicate);
  if (x.getType().isInteger())
    return arith::CmpIOp::create(b, (isUnsigned ? naturals : integers)[index],
                                 x, y);
  return arith::CmpFOp::create(b, floats[index], x, y);
}

static Value buildSelect(ImplicitLocOpBuilder &b, Value mask, Value x,
                         Value y) {
  return arith::SelectOp::create(b, mask, x, y);
}

static Value buildSign(ImplicitLocOpBuilder &b, Value x) {
  Type type = x.getType();
  Value zero = constant(b, type, 0), one = constant(b, type, 1);
  if (type.isInteger())
    return arith::MaxSIOp::create(b, arith::MinSIOp::create(b, x, one),
                                  constant(b, type, -1));
  Value hasSign = arith::CmpFOp::create(b, arith::CmpFPredicate::ONE, x, zero);
  return buildSelect(b, hasSign, math::CopySignOp::create(b, one, x), x);
}

static Value saturate(ImplicitLocOpBuilder &b, Value x, IntegerType type) {
  unsigned width = type.getWidth();
  Value highest =
      arith::ConstantIntOp::create(b, type, APInt::getSignedMaxValue(width));
  Value lowest =
      arith::ConstantIntOp::create(b, type, APInt::getSignedMinValue(width));
  double limit = std::ldexp(1.0, static_cast<int>(width) - 1);
  Value above = compare(b, Predicate::ge, x, constant(b, x.getType(), limit));
  Value below = compare(b, Predicate::le, x, constant(b, x.getType(), -limit));
  Value inside = compare(b, Predicate::lt, math::AbsFOp::create(b, x),
                         constant(b, x.getType(), limit));
  Value safe = buildSelect(b, inside, x, constant(b, x.getType(), 0));
  Value truncated = arith::FPToSIOp::create(b, type, safe);
  return buildSelect(b, above, highest,
                     buildSelect(b, below, lowest, truncated));
}

static Value saturateUnsigned(ImplicitLocOpBuilder &b, Value x, Type type) {
  Value zero = constant(b, x.getType(), 0);
  Value limit =
      constant(b, x.getType(),
               std::ldexp(1.0, static_cast<int>(type.getIntOrFloatBitWidth())));
  Value safe = buildSelect(b, compare(b, Predicate::gt, x, zero), x, zero);
  Value above = compare(b, Predicate::ge, safe, limit);
  Value truncated =
      arith::FPToUIOp::create(b, type, buildSelect(b, above, zero, safe));
  return buildSelect(b, above, constant(b, type, -1), truncated);
}

/// Folds the low bits of a large integer into one. What is left is exact in
/// f32, and rounds from there to 16 bits as `x` itself would.
static Value roundToOdd(ImplicitLocOpBuilder &b, Value x, bool isUnsigned) {
  constexpr unsigned kExactBits = 24, kDroppedBits = 13;
  unsigned digits = x.getType().getIntOrFloatBitWidth() - (isUnsigned ? 0 : 1);
  if (digits <= kExactBits)
    return x;
  auto integer = [&](int64_t value) -> Value {
    return arith::ConstantIntOp::create(b, x.getType(), value);
  };
  Value low = integer(0),
        magnitude = isUnsigned ? x : math::AbsIOp::create(b, x);
  for (unsigned bits = kExactBits, dropped = kDroppedBits; bits < digits;
       bits += kDroppedBits, dropped += kDroppedBits) {
    Value isLarge = arith::CmpIOp::create(
        b, arith::CmpIPredicate::uge, magnitude, integer(int64_t(1) << bits));
    low = buildSelect(b, isLarge, integer((int64_t(1) << dropped) - 1), low);
  }
  Value sticky =
      arith::AddIOp::create(b, arith::AndIOp::create(b, x, low), low);
  Value kept = arith::XOrIOp::create(b, low, integer(-1));
  return arith::AndIOp::create(b, arith::OrIOp::create(b, x, sticky), kept);
}

Value scull::buildScalarCast(ImplicitLocOpBuilder &b, Value value, Type type,
                             bool isValueUnsigned) {
  bool toUnsigned = isUnsigned(type);
  type = getSignless(type);
  Type from = value.getType();
  if (from == type)
    return value;
  if (type.isInteger(1))
    return compare(b, Predicate::ne, value, constant(b, from, 0));
  if (from.isInteger(1))
    return buildSelect(b, value, constant(b, type, 1), constant(b, type, 0));
  bool widens = from.getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth();
  if (auto integer = dyn_cast<IntegerType>(type)) {
    if (!from.isInteger())
      return toUnsigned ? saturateUnsigned(b, value, integer)
                        : saturate(b, value, integer);
    if (widens && isValueUnsigned)
      return arith::ExtUIOp::create(b, type, value);
    if (widens)
      return arith::ExtSIOp::create(b, type, value);
    return arith::TruncIOp::create(b, type, value);
  }
  if (from.isInteger()) {
    Type wide = getComputeType(type);
    if (wide != type)
      value = roundToOdd(b, value, isValueUnsigned);
    if (isValueUnsigned)
      return buildScalarCast(b, arith::UIToFPOp::create(b, wide, value), type);
    return buildScalarCast(b, arith::SIToFPOp::create(b, wide, value), type);
  }
  if (widens)
    return arith::ExtFOp::create(b, type, value);
  return arith::TruncFOp::create(b, type, value);
}

/// Whether rounding `tensor` to `type` is known to change nothing.
static bool isRounded(Value tensor, Type type) {
  Operation *op = tensor.getDefiningOp();
  while (isa_and_nonnull<BroadcastToOp, ExpandDimsOp, ReshapeOp, SameShapeOp,
                         StopGradientOp, TransposeOp, WindowOp>(op))
    op = op->getOperand(0).getDefiningOp();
  Type own = getElementTypeOrSelf(tensor);
  if (auto cast = dyn_cast_if_present<CastOp>(op))
    return own == type ||
           (own.isF32() && getElementTypeOrSelf(cast.getX()) == type);
  return own == type &&
         (!op || isa<ConstantOp>(op) || !op->hasTrait<CommonRules>());
}

static Value convert(ImplicitLocOpBuilder &b, CastOp op, Value x) {
  Type from = getElementTypeOrSelf(op.getX()),
       to = op.getType().getElementType();
  auto roundTo = [&](Type type) {
    if (!isRounded(op.getX(), type))
      x = buildScalarCast(b, x, type, isUnsigned(from));
    x = buildScalarCast(b, x, getComputeType(type));
  };
  if (from != to)
    roundTo(from);
  roundTo(to);
  return x;
}

static Value keepExponent(ImplicitLocOpBuilder &b, Value x) {
  auto type = cast<FloatType>(x.getType());
  IntegerType bits = b.getIntegerType(type.getWidth());
  Value exponent = arith::ConstantIntOp::create(
      b, bits, APFloat::getInf(type.getFloatSemantics()).bitcastToAPInt());
  return arith::BitcastOp::create(
      b, type,
      arith::AndIOp::create(b, arith::BitcastOp::create(b, bits, x), exponent));
}

/// A count that is too large for arith, or negative, shifts every bit out.
template <typename Op>
static Value shift(ImplicitLocOpBuilder &b, Value x, Value count) {
  Type type = x.getType();
  Value most = constant(b, type, type.getIntOrFloatBitWidth() - 1);
  Value shifted = Op::create(b, x, arith::MinUIOp::create(b, count, most));
  if constexpr (std::is_same_v<Op, arith::ShRSIOp>)
    return shifted;
  Value fits = compare(b, Predicate::le, count, most, /*isUnsigned=*/true);
  return buildSelect(b, fits, shifted, constant(b, type, 0));
}

template <typename FloatOp, typename IntegerOp = FloatOp>
static auto lowerTo(ImplicitLocOpBuilder &b, ValueRange operands) {
  return [&b, operands](Operation *) -> Value {
    Type type = operands.back().getType();
    if (type.isInteger())
      return IntegerOp::create(b, TypeRange(type), operands);
    return FloatOp::create(b, TypeRange(type), operands);
  };
}

/// Gives null for an op that is the same as for signed integers.
static Value buildUnsignedOp(ImplicitLocOpBuilder &b, Operation *op,
                             ValueRange args) {
  Value x = args.front();
  return TypeSwitch<Operation *, Value>(op)
      .Case<MaximumOp>(lowerTo<arith::MaxUIOp>(b, args))
      .Case<MinimumOp>(lowerTo<arith::MinUIOp>(b, args))
      .Case<QuotientOp>(lowerTo<arith::DivUIOp>(b, args))
      .Case([&](ShiftRightOp) { return shift<arith::ShRUIOp>(b, x, args[1]); })
      .Case([&](ThreefryOp) { return buildThreefry(b, x, args[1]); })
      .Case([&](AbsOp) { return x; })
      .Case([&](SignOp) {
        return arith::MinUIOp::create(b, x, constant(b, x.getType(), 1));
      })
      .Case([&](CompareOp comparison) {
        return compare(b, comparison.getPredicate(), x, args[1],
                       /*isUnsigned=*/true);
      })
      .Default(Value());
}

Value scull::buildScalarOp(ImplicitLocOpBuilder &b, Operation *op,
                           ValueRange args) {
  Value x = args.front();
  Type type = x.getType();
  if (isUnsigned(op->getOperand(0).getType()))
    if (Value result = buildUnsignedOp(b, op, args))
      return result;
  auto divideOneBy = [&](Value divisor) -> Value {
    return arith::DivFOp::create(b, constant(b, type, 1), divisor);
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case<AddOp>(lowerTo<arith::AddFOp, arith::AddIOp>(b, args))
      .Case<SubOp>(lowerTo<arith::SubFOp, arith::SubIOp>(b, args))
      .Case<MulOp>(lowerTo<arith::MulFOp, arith::MulIOp>(b, args))
      .Case<DivOp>(lowerTo<arith::DivFOp>(b, args))
      .Case<PowOp>(lowerTo<math::PowFOp>(b, args))
      .Case<MaximumOp>(lowerTo<arith::MaximumFOp, arith::MaxSIOp>(b, args))
      .Case<MinimumOp>(lowerTo<arith::MinimumFOp, arith::MinSIOp>(b, args))
      .Case<AndOp>(lowerTo<arith::AndIOp>(b, args))
      .Case<OrOp>(lowerTo<arith::OrIOp>(b, args))
      .Case<XorOp>(lowerTo<arith::XOrIOp>(b, args))
      // scull-expand-math guards a quotient, as the op's meaning has it.
      .Case<QuotientOp>(lowerTo<arith::DivSIOp>(b, args))
      .Case<ResidueOp>(lowerTo<arith::RemFOp>(b, args))
      .Case<Atan2Op>(lowerTo<math::Atan2Op>(b, args))
      .Case([&](ShiftLeftOp) { return shift<arith::ShLIOp>(b, x, args[1]); })
      .Case([&](ShiftRightOp) { return shift<arith::ShRSIOp>(b, x, args[1]); })
      .Case<AbsOp>(lowerTo<math::AbsFOp, math::AbsIOp>(b, args))
      .Case<FloorOp>(lowerTo<math::FloorOp>(b, args))
      .Case<SqrtOp>(lowerTo<math::SqrtOp>(b, args))
      .Case<ExpOp>(lowerTo<math::ExpOp>(b, args))
      .Case<Expm1Op>(lowerTo<math::ExpM1Op>(b, args))
      .Case<LogOp>(lowerTo<math::LogOp>(b, args))
      .Case<Log2Op>(lowerTo<math::Log2Op>(b, args))
      .Case<Log10Op>(lowerTo<math::Log10Op>(b, args))
      .Case<CopySignOp>(lowerTo<math::CopySignOp>(b, args))
      .Case<Log1pOp>(lowerTo<math::Log1pOp>(b, args))
      .Case<TanhOp>(lowerTo<math::TanhOp>(b, args))
      .Case<ErfOp>(lowerTo<math::ErfOp>(b, args))
      .Case<SinOp>(lowerTo<math::SinOp>(b, args))
      .Case<CosOp>(lowerTo<math::CosOp>(b, args))
      .Case([&](SelectOp choice) {
        auto lowered = arith::SelectOp::create(b, x, args[1], args[2]);
        if (choice.getUnlikely())
          lowered->setAttr(plan::kUnlikelyAttr, b.getUnitAttr());
        return lowered;
      })
      .Case([&](BinadeOp) { return keepExponent(b, x); })
      .Case<RetypeOp, StopGradientOp>([&](Operation *) { return x; })
      .Case([&](SignOp) { return buildSign(b, x); })
      .Case([&](RsqrtOp) { return divideOneBy(math::SqrtOp::create(b, x)); })
      .Case([&](NotOp) {
        return arith::XOrIOp::create(b, x, constant(b, type, -1));
      })
      .Case([&](NegOp) -> Value {
        if (type.isInteger())
          return arith::SubIOp::create(b, constant(b, type, 0), x);
        return arith::NegFOp::create(b, x);
      })
      .Case([&](SigmoidOp) {
        // exp(-|x|) cannot overflow, and keeps the lower tail's precision.
        Value one = constant(b, type, 1);
        Value small = math::ExpOp::create(
            b, arith::NegFOp::create(b, math::AbsFOp::create(b, x)));
        Value negative = compare(b, Predicate::lt, x, constant(b, type, 0));
        Value numerator = buildSelect(b, negative, small, one);
        return arith::DivFOp::create(b, numerator,
                                     arith::AddFOp::create(b, one, small));
      })
      .Case([&](CompareOp comparison) {
        return compare(b, comparison.getPredicate(), x, args[1]);
      })
      .Case([&](CastOp cast) { return convert(b, cast, x); })
      .Default(Value());
}
