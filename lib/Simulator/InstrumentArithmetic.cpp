//===- InstrumentArithmetic.cpp - Shadow and check scalar operations ------===//

#include "Instrumenter.h"

#include "llvm/Analysis/VectorUtils.h"

#include <cmath>

using namespace llvm;
using namespace mlir::scull::xpu::sim;

/// For an op whose whole result depends on every bit of its operands.
void Instrumenter::compute(Instruction &instruction, Value *alsoUndefined) {
  auto *call = dyn_cast<CallInst>(&instruction);
  User::op_range operands = call ? call->args() : instruction.operands();
  if (isVector(&instruction) || any_of(operands, isVector))
    return visitInstruction(instruction);
  counts.scalarInstructions += instruction.getType()->isFloatTy() ||
                               any_of(operands, [](Value *operand) {
                                 return operand->getType()->isFloatTy();
                               });
  Value *undefined = isAnyUndefined(operands);
  if (alsoUndefined)
    undefined = either(undefined, alsoUndefined);
  define(cloneCurrent(), spread(undefined, instruction.getType()));
}

/// Uninitialised operands overflow by chance, so those are let through.
void Instrumenter::checkArithmetic(BinaryOperator &op) {
  Value *a = get(op.getOperand(0)).value, *b = get(op.getOperand(1)).value;
  Type *type = op.getType();
  unsigned width = type->getIntegerBitWidth();
  auto stopIfDefined = [&](Value *condition, const char *problem) {
    if (isZero(condition))
      return;
    if (Value *undefined = isAnyUndefined(op.operands()); !isZero(undefined))
      condition = builder.CreateAnd(condition, builder.CreateNot(undefined));
    stopIf(condition, problem);
  };
  if (op.isIntDivRem()) {
    getDefined(op.getOperand(1), "a divisor depends on an uninitialised value");
    stopIf(builder.CreateIsNull(b), "integer division by zero");
    if (op.getOpcode() == Instruction::UDiv ||
        op.getOpcode() == Instruction::URem)
      return;
    Value *negates = builder.CreateICmpEQ(b, Constant::getAllOnesValue(type));
    if (!isZero(negates))
      stopIf(builder.CreateAnd(
                 negates, builder.CreateICmpEQ(
                              a, builder.getInt(APInt::getSignMask(width)))),
             "signed integer overflow");
  } else if (op.isShift()) {
    stopIfDefined(builder.CreateICmpUGE(b, ConstantInt::get(type, width)),
                  "a shift count is negative or too large");
  } else if (isa<OverflowingBinaryOperator>(op) && op.hasNoSignedWrap()) {
    Intrinsic::ID checked =
        op.getOpcode() == Instruction::Add   ? Intrinsic::sadd_with_overflow
        : op.getOpcode() == Instruction::Sub ? Intrinsic::ssub_with_overflow
                                             : Intrinsic::smul_with_overflow;
    stopIfDefined(builder.CreateExtractValue(
                      builder.CreateBinaryIntrinsic(checked, a, b), 1),
                  "signed integer overflow");
  }
}

void Instrumenter::visitFreezeInst(FreezeInst &freeze) {
  if (isVector(&freeze))
    return;
  auto [value, undefined] = get(freeze.getOperand(0));
  define(value, undefined);
}

void Instrumenter::visitBinaryOperator(BinaryOperator &op) {
  if (!op.getType()->isIntegerTy()) {
    counts.scalarFlops +=
        is_contained({Instruction::FAdd, Instruction::FSub, Instruction::FMul},
                     op.getOpcode());
    return compute(op);
  }
  checkArithmetic(op);
  if (!doubtful.contains(&op) || !(op.isBitwiseLogicOp() || op.isShift()))
    return compute(op);
  Shadowed a = get(op.getOperand(0)), b = get(op.getOperand(1));
  if (op.isShift()) {
    Value *count = builder.CreateAnd(
        b.value, NextPowerOf2(op.getType()->getIntegerBitWidth() - 1) - 1);
    return define(
        builder.CreateBinOp(op.getOpcode(), a.value, count),
        either(builder.CreateBinOp(op.getOpcode(), a.undefined, count),
               spread(b.undefined, op.getType())));
  }
  // A known 0 decides an `and`, and a known 1 an `or`.
  Value *undefined = either(a.undefined, b.undefined);
  if (op.getOpcode() != Instruction::Xor)
    for (Shadowed side : {a, b})
      undefined = builder.CreateAnd(
          undefined,
          either(side.undefined, op.getOpcode() == Instruction::And
                                     ? side.value
                                     : builder.CreateNot(side.value)));
  define(cloneCurrent(), undefined);
}

void Instrumenter::visitCastInst(CastInst &cast) {
  Value *operand = cast.getOperand(0);
  if (isVector(&cast) || isVector(operand)) {
    if (!isa<BitCastInst>(cast))
      visitInstruction(cast);
    return;
  }
  Type *type = cast.getType();
  auto [value, undefined] = get(operand);
  switch (cast.getOpcode()) {
  case Instruction::BitCast:
    return define(builder.CreateBitCast(value, type), undefined);
  case Instruction::AddrSpaceCast:
    return define(value, undefined);
  case Instruction::IntToPtr:
    return refuse("it makes an address from an integer");
  case Instruction::PtrToInt:
  case Instruction::Trunc:
  case Instruction::ZExt:
  case Instruction::SExt:
    return define(builder.CreateIntCast(value, type, isa<SExtInst>(cast)),
                  builder.CreateIntCast(undefined, type, isa<SExtInst>(cast)));
  case Instruction::FPToSI:
  case Instruction::FPToUI: {
    // C++ gives no result out of range, which matters only if it is used.
    bool isSigned = isa<FPToSIInst>(cast);
    float end = std::ldexp(1.0f, type->getIntegerBitWidth() - isSigned);
    float below =
        isSigned ? std::min(-end - 1, std::nextafter(-end, -INFINITY)) : -1;
    Type *real = value->getType();
    return compute(
        cast, either(builder.CreateFCmpULE(value, ConstantFP::get(real, below)),
                     builder.CreateFCmpUGE(value, ConstantFP::get(real, end))));
  }
  default:
    return compute(cast);
  }
}

void Instrumenter::visitSelectInst(SelectInst &select) {
  if (isVector(select.getCondition()))
    return visitInstruction(select);
  Shadowed a = get(select.getTrueValue()), b = get(select.getFalseValue());
  if (isVector(&select)) {
    Value *first = getDefined(select.getCondition(),
                              "a branch depends on an uninitialised value");
    return write(getSlot(slots, &select), &select,
                 {builder.CreateSelect(first, a.value, b.value)});
  }
  Shadowed first = get(select.getCondition());
  Value *chosen =
      a.undefined == b.undefined
          ? a.undefined
          : builder.CreateSelect(first.value, a.undefined, b.undefined);
  define(builder.CreateSelect(first.value, a.value, b.value),
         either(chosen, spread(first.undefined, select.getType())));
}

void Instrumenter::visitIntrinsicInst(IntrinsicInst &call) {
  if (call.isAssumeLikeIntrinsic() && call.use_empty())
    return;
  if (!isTriviallyVectorizable(call.getIntrinsicID()))
    return refuse("the card has no '" + call.getCalledOperand()->getName() +
                  "'");
  if (call.getIntrinsicID() == Intrinsic::fma)
    counts.scalarFlops += 2;
  compute(call);
}
