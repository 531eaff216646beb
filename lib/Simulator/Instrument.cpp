//===- Instrument.cpp - Copy a kernel with checks and counters ------------===//
//
// The walk over its blocks, with their phis, branches and barriers. Memory and
// vectors are left to hooks, so what remains suits LLVM's fast instruction
// selector.
//
//===----------------------------------------------------------------------===//

#include "Build.h"
#include "Instrumenter.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace mlir::scull::xpu;
using namespace mlir::scull::xpu::sim;

bool Instrumenter::isBarrier(const Instruction &instruction) {
  auto *call = dyn_cast<CallInst>(&instruction);
  return call && is_contained({"sync_cluster", "sync_all"},
                              call->getCalledOperand()->getName());
}

bool Instrumenter::checkType(Type *type) {
  bool isKnown =
      type->isVectorTy()
          ? layout.getTypeSizeInBits(type) == 8 * kVectorBytes
          : type->isFloatTy() || type->isPointerTy() || type->isVoidTy() ||
                type->isLabelTy() ||
                (type->isIntegerTy() && type->getIntegerBitWidth() <= 64);
  if (type->isDoubleTy())
    refuse("double is only emulated on the card: use float, and literals such "
           "as 1.0f");
  else if (!isKnown)
    refuse("it uses a type that the card does not have");
  return refusal.empty();
}

Value *Instrumenter::cloneCurrent() {
  Instruction *clone = current->clone();
  for (Use &operand : clone->operands()) {
    if (auto *callee = dyn_cast<Function>(operand))
      operand = copy.getParent()
                    ->getOrInsertFunction(callee->getName(),
                                          callee->getFunctionType())
                    .getCallee();
    else if (auto *block = dyn_cast<BasicBlock>(operand))
      operand = blocks.at(block);
    else
      operand = get(operand).value;
  }
  clone->dropPoisonGeneratingAnnotations();
  clone->dropUnknownNonDebugMetadata();
  clone->setDebugLoc({});
  return builder.Insert(clone);
}

void Instrumenter::visitInstruction(Instruction &instruction) {
  if (isVector(&instruction) || any_of(instruction.operands(), isVector))
    return refuse("vectors have no operators or subscripts: use an intrinsic");
  refuse(Twine("the card has no '") + instruction.getOpcodeName() + "'");
}

void Instrumenter::visitPHINode(PHINode &phi) {
  Shadowed incoming = read(getSlot(incomingSlots, &phi), &phi);
  if (isVector(&phi))
    write(getSlot(slots, &phi), &phi, incoming);
  else
    define(incoming.value, incoming.undefined);
}

void Instrumenter::visitTerminator(Instruction &terminator) {
  BasicBlock *block = terminator.getParent();
  bool loops = false;
  for (BasicBlock *next : successors(block)) {
    loops |= next == block || !blocks.at(next)->empty();
    for (PHINode &phi : next->phis())
      if (checkType(phi.getType()))
        write(getSlot(incomingSlots, &phi), &phi,
              get(phi.getIncomingValueForBlock(block)));
  }
  // Small blocks are not worth charging: every loop pays at its end.
  if (!loops && counts.steps < kStepsPerHook)
    counts.steps = 0;
  for (auto [field, count] :
       {std::pair(offsetof(FrameHeader, stepsLeft),
                  -counts.steps - loops * kStepsPerHook),
        {offsetof(FrameHeader, scalarFlops), counts.scalarFlops},
        {offsetof(FrameHeader, scalarInstructions), counts.scalarInstructions},
        {offsetof(FrameHeader, vectorFlops), counts.vectorFlops},
        {offsetof(FrameHeader, vectorInstructions), counts.vectorInstructions}})
    addToField(field, builder.getInt64(count));
  if (loops)
    stopIf(builder.CreateIsNeg(loadField(offsetof(FrameHeader, stepsLeft))),
           nullptr, Site::Timeout);

  if (Instruction *last = terminator.getPrevNode(); last && isBarrier(*last)) {
    current = last;
    ConstantInt *site = addSite(Site::Barrier);
    builder.CreateRet(site);
    resume->addCase(site, blocks.at(block->getSingleSuccessor()));
  } else if (isa<ReturnInst>(terminator)) {
    builder.CreateRet(builder.getInt32(0));
  } else if (isa<UnreachableInst>(terminator)) {
    builder.CreateRet(addSite(Site::Fault, "it reaches unreachable code"));
  } else if (isa<BranchInst, SwitchInst>(terminator)) {
    if (Value *condition = terminator.getOperand(0);
        !isa<BasicBlock>(condition))
      getDefined(condition, "a branch depends on an uninitialised value");
    cloneCurrent();
  } else {
    visitInstruction(terminator);
  }
}

Error Instrumenter::run() {
  // No value may stay in a register across a barrier.
  SmallVector<Instruction *> barriers;
  for (Instruction &instruction : instructions(source))
    if (isBarrier(instruction))
      barriers.push_back(&instruction);
  for (Instruction *barrier : barriers)
    barrier->getParent()->splitBasicBlock(barrier->getNextNode());

  allocate(sizeof(FrameHeader));
  for (Argument &argument : source.args())
    if (checkType(argument.getType()))
      slots[&argument] = allocate(sizeof(uint64_t));
  splatSlot = allocate(sizeof(Vector));

  LLVMContext &context = source.getContext();
  builder.SetInsertPoint(BasicBlock::Create(context, "", &copy));
  ReversePostOrderTraversal<Function *> order(&source);
  for (BasicBlock *block : order)
    blocks[block] = BasicBlock::Create(context, "", &copy);
  resume = builder.CreateSwitch(
      builder.CreateTrunc(loadField(offsetof(FrameHeader, resume)),
                          builder.getInt32Ty()),
      blocks.at(&source.getEntryBlock()));

  for (BasicBlock *block : order) {
    builder.SetInsertPoint(blocks.at(block));
    values.clear();
    counts = {.steps = std::ssize(*block)};
    for (Instruction &instruction : *block) {
      current = &instruction;
      if (isa<FreezeInst, PHINode>(instruction) && instruction.use_empty())
        continue;
      if (checkType(instruction.getType()) &&
          all_of(instruction.operand_values(), [&](Value *operand) {
            return isa<MetadataAsValue>(operand) ||
                   checkType(operand->getType());
          }))
        visit(instruction);
      if (!refusal.empty())
        return createStringError(refusal);
    }
  }
  return Error::success();
}

Error sim::instrument(Function &flat, Module &host, StringRef symbol,
                      Kernel &kernel) {
  IRBuilder<> builder(host.getContext());
  Function *copy = Function::Create(
      llvm::FunctionType::get(builder.getInt32Ty(),
                              {builder.getPtrTy(), builder.getPtrTy()}, false),
      Function::ExternalLinkage, symbol, host);
  copy->addFnAttr(llvm::Attribute::NoUnwind);
  return Instrumenter(flat, *copy, kernel).run();
}
