//===- SPIRVIntegers.cpp - Integer ops that OpenCL gets wrong -------------===//

#include "SPIRVIntegers.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using llvm::Instruction;
using llvm::IRBuilder;
using llvm::Value;

/// SPIR-V has no arithmetic on booleans.
static Value *redoIn32Bits(IRBuilder<> &b, Instruction &op) {
  auto widen = [&](unsigned operand, bool isSigned) {
    return b.CreateSelect(op.getOperand(operand), b.getInt32(isSigned ? -1 : 1),
                          b.getInt32(0));
  };
  auto compare = [&](llvm::CmpInst::Predicate predicate) {
    bool isSigned = llvm::CmpInst::isSigned(predicate);
    Value *x = widen(0, isSigned);
    return b.CreateICmp(predicate, x, widen(1, isSigned));
  };
  if (auto *comparison = llvm::dyn_cast<llvm::ICmpInst>(&op))
    return comparison->isRelational() ? compare(comparison->getPredicate())
                                      : nullptr;
  if (auto *extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&op))
    return b.CreateSelect(compare(extreme->getPredicate()), op.getOperand(0),
                          op.getOperand(1));
  auto *binary = llvm::dyn_cast<llvm::BinaryOperator>(&op);
  if (!binary || binary->isBitwiseLogicOp())
    return nullptr;
  // The lowest bit is the same for either sign.
  Value *x = widen(0, /*isSigned=*/false);
  Value *result =
      b.CreateBinOp(binary->getOpcode(), x, widen(1, /*isSigned=*/false));
  return b.CreateIsNotNull(b.CreateAnd(result, 1));
}

/// The generator mixes up the types where an integer is narrowed, and then
/// widened to a third.
static Value *extendNarrowed(IRBuilder<> &b, Instruction &op) {
  auto *narrow = llvm::dyn_cast<llvm::TruncInst>(op.getOperand(0));
  if (!narrow || narrow->getSrcTy() == op.getType())
    return nullptr;
  Value *whole = narrow->getOperand(0);
  unsigned unused = whole->getType()->getScalarSizeInBits() -
                    narrow->getType()->getScalarSizeInBits();
  bool isSigned = llvm::isa<llvm::SExtInst>(op);
  whole = b.CreateShl(whole, unused);
  whole = isSigned ? b.CreateAShr(whole, unused) : b.CreateLShr(whole, unused);
  return b.CreateIntCast(whole, op.getType(), isSigned);
}

static Value *rewrite(Instruction &op) {
  if (op.getNumOperands() == 0)
    return nullptr;
  IRBuilder<> b(&op);
  Value *x = op.getOperand(0);
  bool isBoolean = x->getType()->isIntegerTy(1);
  // A driver may take OpenCL's abs to be positive even for the least integer.
  if (auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(&op);
      call && call->getIntrinsicID() == llvm::Intrinsic::abs) {
    if (isBoolean)
      return x;
    Value *isNegative = b.CreateIsNeg(x);
    return b.CreateSelect(isNegative, b.CreateNeg(x), x);
  }
  if (llvm::isa<llvm::SExtInst, llvm::ZExtInst>(op))
    return extendNarrowed(b, op);
  if (llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(op) &&
      op.getType()->isIntegerTy(1))
    return b.CreateIsNotNull(b.CreateFPToSI(x, b.getInt32Ty()));
  if (llvm::isa<llvm::SIToFPInst>(op) && isBoolean)
    return b.CreateSelect(x, llvm::ConstantFP::get(op.getType(), -1),
                          llvm::ConstantFP::get(op.getType(), 0));
  return isBoolean ? redoIn32Bits(b, op) : nullptr;
}

void mlir::scull::simt::rewriteIntegersForSPIRV(llvm::Module &module) {
  for (llvm::Function &function : module)
    for (Instruction &op :
         llvm::make_early_inc_range(llvm::instructions(function)))
      if (llvm::Value *result = rewrite(op)) {
        op.replaceAllUsesWith(result);
        op.eraseFromParent();
      }
}
