//===- VectorUnit.cpp - What the vector unit can compute ------------------===//

#include "VectorUnit.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;
using plan::Combiner;

constexpr uint32_t kSignBit = 0x80000000;

static bool isVector(Value value) { return isa<VectorType>(value.getType()); }

bool VectorUnit::supports(Operation *op) {
  if (op->getNumResults() != 1)
    return false;
  Type type = op->getResult(0).getType();
  if (isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op))
    return type.isInteger(1) || fitsLane(type);
  if (isa<arith::CmpFOp>(op))
    return op->getOperand(0).getType().isF32();
  if (isa<arith::ShLIOp, arith::ShRUIOp>(op))
    return fitsLane(type) && matchPattern(op->getOperand(1), m_Constant());
  return fitsLane(type) &&
         isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp,
             arith::MaximumFOp, arith::MinimumFOp, arith::AddIOp, arith::SubIOp,
             arith::SelectOp, arith::BitcastOp, math::AbsFOp, math::CopySignOp,
             math::FmaOp>(op);
}

bool VectorUnit::supports(Combiner combiner, Type element) {
  return fitsLane(element) &&
         llvm::is_contained({Combiner::assign, Combiner::addf, Combiner::addi,
                             Combiner::mulf, Combiner::maximumf,
                             Combiner::minimumf},
                            combiner);
}

Value VectorUnit::constant(TypedAttr value) {
  OpBuilder before(invariants);
  return arith::ConstantOp::create(before, b.getLoc(), value);
}

Value VectorUnit::integer(uint32_t bits) {
  return constant(b.getI32IntegerAttr(static_cast<int32_t>(bits)));
}

Value VectorUnit::toVector(Value value) {
  if (isVector(value))
    return value;
  Value &splat = splats[value];
  if (!splat) {
    OpBuilder before(invariants);
    splat = VSplatOp::create(before, b.getLoc(), value);
  }
  return splat;
}

Value VectorUnit::bitcast(Value value, Type element) {
  if (isVector(value))
    return b.createOrFold<arith::BitcastOp>(VectorType::get(kLanes, element),
                                            value);
  OpBuilder before(invariants);
  return before.createOrFold<arith::BitcastOp>(b.getLoc(), element, value);
}

Value VectorUnit::binary(Operator kind, Value x, Value y) {
  if (kind == Operator::Sub && !isVector(y)) {
    ImplicitLocOpBuilder before(b.getLoc(), invariants);
    y = y.getType().isF32() ? before.createOrFold<arith::NegFOp>(y)
                            : before.createOrFold<arith::SubIOp>(integer(0), y);
    kind = Operator::Add;
  } else if (kind == Operator::Sub && isVector(x) &&
             getElementTypeOrSelf(x).isInteger()) {
    y = VBinaryOp::create(b, kind, integer(0), y);
    kind = Operator::Add;
  }
  if (!isVector(y))
    std::swap(x, y);
  return VBinaryOp::create(b, kind, x, toVector(y));
}

Value VectorUnit::bitwise(Operator kind, Value x, Value y) {
  x = bitcast(x, b.getI32Type());
  return bitcast(binary(kind, x, bitcast(y, b.getI32Type())), b.getF32Type());
}

Value VectorUnit::select(Value mask, Value x, Value y) {
  x = toVector(x);
  return VSelectOp::create(b, mask, x, toVector(y));
}

/// Uses only the relations that NaN fails.
Value VectorUnit::compare(arith::CmpFPredicate predicate, Value x, Value y) {
  using P = arith::CmpFPredicate;
  x = toVector(x);
  y = toVector(y);
  auto holds = [&](Relation relation, Value lhs, Value rhs) -> Value {
    return VCompareOp::create(b, relation, lhs, rhs);
  };
  auto eitherWay = [&](Relation relation) -> Value {
    Value forward = holds(relation, x, y);
    return arith::OrIOp::create(b, forward, holds(relation, y, x));
  };
  switch (predicate) {
  case P::AlwaysFalse:
    return integer(0);
  case P::OEQ:
    return holds(Relation::Eq, x, y);
  case P::OLT:
    return holds(Relation::Lt, x, y);
  case P::OLE:
    return holds(Relation::Le, x, y);
  case P::OGT:
    return holds(Relation::Lt, y, x);
  case P::OGE:
    return holds(Relation::Le, y, x);
  case P::ONE:
    return eitherWay(Relation::Lt);
  case P::ORD:
    return eitherWay(Relation::Le);
  default:
    P opposite = P::AlwaysFalse;
    for (auto [unordered, ordered] : {std::pair(P::UNE, P::OEQ),
                                      {P::UGE, P::OLT},
                                      {P::UGT, P::OLE},
                                      {P::ULE, P::OGT},
                                      {P::ULT, P::OGE},
                                      {P::UEQ, P::ONE},
                                      {P::UNO, P::ORD}})
      if (unordered == predicate)
        opposite = ordered;
    return arith::XOrIOp::create(b, compare(opposite, x, y),
                                 integer(kAllLanes));
  }
}

/// The device's own max and min promise nothing for NaN or for zeros.
Value VectorUnit::extreme(bool isMaximum, Value x, Value y) {
  using P = arith::CmpFPredicate;
  Value result = select(compare(isMaximum ? P::OGT : P::OLT, x, y), x, y);
  Value tie = bitwise(isMaximum ? Operator::And : Operator::Or, x, y);
  result = select(compare(P::OEQ, x, y), tie, result);
  return select(compare(P::OEQ, x, x), result, x);
}

Value VectorUnit::combine(Combiner combiner, Value x, Value y) {
  if (combiner == Combiner::maximumf || combiner == Combiner::minimumf)
    return extreme(combiner == Combiner::maximumf, x, y);
  return binary(combiner == Combiner::mulf ? Operator::Mul : Operator::Add, x,
                y);
}

Value VectorUnit::build(Operation *op, ArrayRef<Value> operands) {
  Value x = operands.front(), y = operands.back();
  Type type = op->getResult(0).getType();
  if (type.isInteger(1) && !isa<arith::CmpFOp>(op))
    return b
        .create(b.getLoc(), op->getName().getIdentifier(), operands,
                b.getI32Type())
        ->getResult(0);
  auto as = [&](Operator kind) {
    return [=, this](Operation *) { return binary(kind, x, y); };
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case<arith::AddFOp, arith::AddIOp>(as(Operator::Add))
      .Case<arith::SubFOp, arith::SubIOp>(as(Operator::Sub))
      .Case<arith::MulFOp>(as(Operator::Mul))
      .Case<arith::AndIOp>(as(Operator::And))
      .Case<arith::OrIOp>(as(Operator::Or))
      .Case<arith::XOrIOp>(as(Operator::Xor))
      .Case<arith::ShLIOp>(as(Operator::Sll))
      .Case<arith::ShRUIOp>(as(Operator::Srl))
      .Case([&](arith::MaximumFOp) { return extreme(true, x, y); })
      .Case([&](arith::MinimumFOp) { return extreme(false, x, y); })
      .Case([&](arith::BitcastOp) { return bitcast(x, type); })
      .Case([&](arith::SelectOp) { return select(x, operands[1], y); })
      .Case([&](arith::CmpFOp op) { return compare(op.getPredicate(), x, y); })
      .Case([&](arith::NegFOp) {
        return bitwise(Operator::Xor, integer(kSignBit), x);
      })
      .Case([&](math::AbsFOp) {
        return bitwise(Operator::And, integer(~kSignBit), x);
      })
      .Case([&](math::CopySignOp) {
        Value magnitude = bitwise(Operator::And, integer(~kSignBit), x);
        return bitwise(Operator::Or, magnitude,
                       bitwise(Operator::And, integer(kSignBit), y));
      })
      .Case([&](math::FmaOp) {
        auto vectors = llvm::map_to_vector(
            operands, [&](Value operand) { return toVector(operand); });
        return VMacOp::create(b, vectors[0], vectors[1], vectors[2]);
      });
}
