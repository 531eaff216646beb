//===- Instrumenter.h - What each instruction becomes -----------*- C++ -*-===//

#ifndef SCULL_LIB_SIMULATOR_INSTRUMENTER_H
#define SCULL_LIB_SIMULATOR_INSTRUMENTER_H

#include "Hooks.h"
#include "Shadows.h"
#include "llvm/IR/InstVisitor.h"

namespace mlir::scull::xpu::sim {

/// Roughly the time that a hook takes, in scalar steps.
constexpr int64_t kStepsPerHook = 16;

class Instrumenter : public llvm::InstVisitor<Instrumenter>, ShadowBuilder {
public:
  Instrumenter(llvm::Function &source, llvm::Function &copy, Kernel &kernel)
      : ShadowBuilder(source, copy, kernel), source(source),
        core(copy.getArg(0)) {}

  // Instrument.cpp
  llvm::Error run();
  void visitInstruction(llvm::Instruction &instruction);
  void visitPHINode(llvm::PHINode &phi);
  void visitTerminator(llvm::Instruction &terminator);

  // InstrumentArithmetic.cpp
  void visitFreezeInst(llvm::FreezeInst &freeze);
  void visitUnaryOperator(llvm::UnaryOperator &negation) { compute(negation); }
  void visitBinaryOperator(llvm::BinaryOperator &op);
  void visitCmpInst(llvm::CmpInst &compare) { compute(compare); }
  void visitCastInst(llvm::CastInst &cast);
  void visitSelectInst(llvm::SelectInst &select);
  void visitIntrinsicInst(llvm::IntrinsicInst &call);

  // InstrumentMemory.cpp
  void visitAllocaInst(llvm::AllocaInst &) {}
  void visitGetElementPtrInst(llvm::GetElementPtrInst &element);
  void visitLoadInst(llvm::LoadInst &load);
  void visitStoreInst(llvm::StoreInst &store);
  void visitMemTransferInst(llvm::MemTransferInst &transfer);
  void visitMemSetInst(llvm::MemSetInst &fill);

  // InstrumentBuiltins.cpp
  void visitCallInst(llvm::CallInst &call);

private:
  struct Counts {
    int64_t steps, scalarFlops, scalarInstructions, vectorFlops,
        vectorInstructions;
  };

  static bool isBarrier(const llvm::Instruction &instruction);
  bool checkType(Type *type);
  Value *cloneCurrent();
  void compute(llvm::Instruction &instruction, Value *alsoUndefined = nullptr);
  void checkArithmetic(llvm::BinaryOperator &op);

  template <auto Member, typename... Arguments>
  Value *callCore(Arguments... arguments) {
    counts.steps += kStepsPerHook;
    return callHook(builder, &Method<Member>::call, {core, arguments...});
  }
  void accessVector(Value *pointer, Value *stored, uint32_t form, Value *mask);
  bool callVectorMemory(llvm::CallInst &call, llvm::StringRef name);
  bool callVectorOp(llvm::CallInst &call, llvm::StringRef name);
  bool callCopyOrFence(llvm::CallInst &call, llvm::StringRef name);

  llvm::Function &source;
  Value *core;

  llvm::DenseMap<llvm::BasicBlock *, llvm::BasicBlock *> blocks;
  /// A phi has a second slot, since its old value may still be needed.
  llvm::DenseMap<Value *, int64_t> incomingSlots;
  int64_t splatSlot = 0;
  llvm::SwitchInst *resume = nullptr;
  /// Of the current block.
  Counts counts = {};
};

} // namespace mlir::scull::xpu::sim

#endif // SCULL_LIB_SIMULATOR_INSTRUMENTER_H
