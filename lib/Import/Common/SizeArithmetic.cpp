//===- SizeArithmetic.cpp - Scull's ops on the scalars of a shape ---------===//

#include "scull/Import/Common/Knowledge.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;

/// What a division by 0 gives. No tensor has such a size, so the call fails.
constexpr int64_t kNoSize = INT64_MIN / 2;

bool importer::mayDivideByZero(Value size) {
  llvm::SetVector<Value> reached;
  reached.insert(size);
  for (size_t next = 0; next < reached.size(); ++next) {
    if (getConstantIntValue(reached[next]) == kNoSize)
      return true;
    if (Operation *op = reached[next].getDefiningOp(); op && !isa<DimOp>(op))
      reached.insert_range(op->getOperands());
  }
  return false;
}

namespace {
class ScalarBuilder {
public:
  ScalarBuilder(ImplicitLocOpBuilder &builder, ArrayRef<Value> scalars,
                DenseSet<Value> &nonNegative)
      : b(builder), scalars(scalars), x(scalars.front()), y(scalars.back()),
        nonNegative(nonNegative) {}

  Value build(Operation *op);

private:
  Value onIntegers(Operation *op);
  Value onFloats(Operation *op);
  Value convert(Type element);
  Value compare(Predicate predicate);
  Value divide(bool roundsDown, bool givesRest);

  template <typename Op, typename... Args>
  Value make(Args... args) {
    return b.createOrFold<Op>(args...);
  }
  Value index(int64_t number) { return Size(number).toValue(b); }
  bool isNonNegative(Value value) const {
    std::optional<int64_t> known = getConstantIntValue(value);
    return known ? *known >= 0 : nonNegative.contains(value);
  }
  Value note(Value value, bool holds) {
    if (holds)
      nonNegative.insert(value);
    return value;
  }

  ImplicitLocOpBuilder &b;
  ArrayRef<Value> scalars;
  Value x, y;
  DenseSet<Value> &nonNegative;
};
} // namespace

Value ScalarBuilder::convert(Type element) {
  Type from = x.getType(), word = b.getI64Type();
  // Narrower integers might wrap.
  if (element.isSignlessInteger(64) || element.isSignlessInteger(32)) {
    if (from.isIndex())
      return x;
    if (from.isInteger(1))
      return note(make<arith::IndexCastUIOp>(b.getIndexType(), x), true);
    return make<arith::IndexCastOp>(b.getIndexType(),
                                    make<arith::FPToSIOp>(word, x));
  }
  if (element.isInteger(1))
    return from.isIndex()
               ? make<arith::CmpIOp>(arith::CmpIPredicate::ne, x, index(0))
           : from == element ? x
                             : Value();
  if ((!element.isF32() && !element.isF64()) || from.isInteger(1))
    return {};
  if (from.isIndex())
    return make<arith::SIToFPOp>(element, make<arith::IndexCastOp>(word, x));
  return from == element   ? x
         : element.isF64() ? make<arith::ExtFOp>(element, x)
                           : make<arith::TruncFOp>(element, x);
}

Value ScalarBuilder::compare(Predicate predicate) {
  using Kind = arith::CmpIPredicate;
  Kind kind = std::array{Kind::eq,  Kind::ne,  Kind::slt,
                         Kind::sle, Kind::sgt, Kind::sge}[static_cast<size_t>(
      predicate)];
  // Exporters ask whether a size is -1, or below 0.
  for (auto [size, other] : {std::pair(&x, y), std::pair(&y, x)})
    if (int64_t known = getConstantIntValue(other).value_or(1);
        nonNegative.contains(*size) &&
        (known < 0 || (known == 0 && size == &x &&
                       (kind == Kind::slt || kind == Kind::sge))))
      *size = index(0);
  return make<arith::CmpIOp>(kind, x, y);
}

Value ScalarBuilder::divide(bool roundsDown, bool givesRest) {
  std::optional<int64_t> divisor = getConstantIntValue(y);
  if (divisor && *divisor <= 0)
    return {};
  Value isZero = make<arith::CmpIOp>(arith::CmpIPredicate::eq, y, index(0));
  Value safe = make<arith::SelectOp>(isZero, index(1), y);
  bool isPlain = isNonNegative(x) && isNonNegative(y);
  Value whole = isPlain      ? make<arith::DivUIOp>(x, safe)
                : roundsDown ? make<arith::FloorDivSIOp>(x, safe)
                             : make<arith::DivSIOp>(x, safe);
  Value result = givesRest
                     ? make<arith::SubIOp>(x, make<arith::MulIOp>(whole, safe))
                     : whole;
  if (divisor)
    return note(result, isPlain);
  return make<arith::SelectOp>(isZero, index(kNoSize), result);
}

Value ScalarBuilder::onIntegers(Operation *op) {
  bool both = isNonNegative(x) && isNonNegative(y),
       either = isNonNegative(x) || isNonNegative(y);
  auto larger = [&](Value u, Value v) {
    return isNonNegative(u) && getConstantIntValue(v).value_or(1) <= 0
               ? u
               : note(make<arith::MaxSIOp>(u, v), either);
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case<AddOp, ReduceSumOp>(
          [&](auto) { return note(make<arith::AddIOp>(x, y), both); })
      .Case<MulOp, ReduceProdOp>(
          [&](auto) { return note(make<arith::MulIOp>(x, y), both); })
      .Case([&](SubOp) { return make<arith::SubIOp>(x, y); })
      .Case([&](NegOp) { return make<arith::SubIOp>(index(0), x); })
      .Case<MaximumOp, ReduceMaxOp>([&](auto) {
        return getConstantIntValue(x) ? larger(y, x) : larger(x, y);
      })
      .Case<MinimumOp, ReduceMinOp>(
          [&](auto) { return note(make<arith::MinSIOp>(x, y), both); })
      .Case([&](AbsOp) {
        return both ? x
                    : note(make<arith::MaxSIOp>(
                               x, make<arith::SubIOp>(index(0), x)),
                           true);
      })
      .Case([&](ClipOp clip) {
        Value low = clip.getMin() ? larger(x, scalars[1]) : x;
        return clip.getMax() ? make<arith::MinSIOp>(low, y) : low;
      })
      .Case([&](TruncDivideOp) { return divide(false, false); })
      .Case([&](FloorDivideOp) { return divide(true, false); })
      .Case([&](FmodOp) { return divide(false, true); })
      .Case([&](RemainderOp) { return divide(true, true); })
      .Case([&](CompareOp op) { return compare(op.getPredicate()); })
      .Default(Value());
}

Value ScalarBuilder::onFloats(Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](AddOp) { return make<arith::AddFOp>(x, y); })
      .Case([&](SubOp) { return make<arith::SubFOp>(x, y); })
      .Case([&](MulOp) { return make<arith::MulFOp>(x, y); })
      .Case([&](DivOp) { return make<arith::DivFOp>(x, y); })
      .Case([&](NegOp) { return make<arith::NegFOp>(x); })
      .Case([&](MaximumOp) { return make<arith::MaximumFOp>(x, y); })
      .Case([&](MinimumOp) { return make<arith::MinimumFOp>(x, y); })
      .Case([&](FloorOp) { return make<math::FloorOp>(x); })
      .Case([&](CeilOp) { return make<math::CeilOp>(x); })
      .Case([&](SqrtOp) { return make<math::SqrtOp>(x); })
      .Case([&](PowOp) {
        APFloat exponent(0.0);
        matchPattern(y, m_ConstantFloat(&exponent));
        return exponent.isExactlyValue(0.5) ? make<math::SqrtOp>(x)
               : exponent.isExactlyValue(2) ? make<arith::MulFOp>(x, x)
                                            : Value();
      })
      .Case([&](ClipOp clip) {
        Value low = clip.getMin() ? make<arith::MaximumFOp>(x, scalars[1]) : x;
        return clip.getMax() ? make<arith::MinimumFOp>(low, y) : low;
      })
      .Default(Value());
}

Value ScalarBuilder::build(Operation *op) {
  if (isa<FromIndexOp, CastOp>(op))
    return convert(getElementTypeOrSelf(op->getResult(0)));
  if (isa<SelectOp>(op))
    return note(make<arith::SelectOp>(x, scalars[1], y),
                y.getType().isIndex() && isNonNegative(scalars[1]) &&
                    isNonNegative(y));
  if (x.getType().isIndex())
    return onIntegers(op);
  if (!x.getType().isInteger(1))
    return onFloats(op);
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](AndOp) { return make<arith::AndIOp>(x, y); })
      .Case([&](OrOp) { return make<arith::OrIOp>(x, y); })
      .Case([&](XorOp) { return make<arith::XOrIOp>(x, y); })
      .Case([&](NotOp) {
        return make<arith::XOrIOp>(
            x, arith::ConstantIntOp::create(b, 1, 1).getResult());
      })
      .Default(Value());
}

Value importer::buildSizeArithmetic(ImplicitLocOpBuilder &builder,
                                    Operation *op, ArrayRef<Value> scalars,
                                    DenseSet<Value> &nonNegative) {
  return ScalarBuilder(builder, scalars, nonNegative).build(op);
}
