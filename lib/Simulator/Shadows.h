//===- Shadows.h - Values that know their uninitialised bits ----*- C++ -*-===//
//
// Each scalar gets a shadow, whose set bits are its uninitialised ones. A value
// that outlives its block has a slot in the core's frame.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_SIMULATOR_SHADOWS_H
#define SCULL_LIB_SIMULATOR_SHADOWS_H

#include "Kernel.h"
#include "llvm/IR/IRBuilder.h"

namespace mlir::scull::xpu::sim {

// These hide the classes of MLIR that have the same names.
using llvm::Type;
using llvm::Value;

inline bool isVector(const Value *value) {
  return value->getType()->isVectorTy();
}

inline bool isZero(Value *value) {
  auto *constant = llvm::dyn_cast<llvm::Constant>(value);
  return constant && constant->isNullValue();
}

/// A scalar and its shadow, or only the address of a `Vector`.
struct Shadowed {
  Value *value, *undefined = nullptr;
};

/// Builds `copy`, one instruction of `source` at a time.
class ShadowBuilder {
protected:
  ShadowBuilder(llvm::Function &source, llvm::Function &copy, Kernel &kernel);

  void refuse(const llvm::Twine &problem);
  Type *convert(Type *type);
  Type *getShadowType(Type *type);

  // The frame.
  int64_t allocate(int64_t bytes);
  int64_t getSlot(llvm::DenseMap<Value *, int64_t> &table, Value *value);
  Value *getField(int64_t offset);
  Value *loadField(int64_t offset);
  void addToField(int64_t offset, Value *amount);
  Shadowed read(int64_t slot, Value *original);
  void write(int64_t slot, Value *original, Shadowed shadowed);

  // Values.
  Shadowed get(Value *original);
  Value *getVectorResult() { return getField(getSlot(slots, current)); }
  void define(Value *value, Value *undefined = nullptr);
  Value *either(Value *a, Value *b);
  Value *spread(Value *undefined, Type *type);
  Value *isAnyUndefined(llvm::User::op_range operands);

  // Checks.
  llvm::ConstantInt *addSite(Site::Kind kind, const char *problem = nullptr);
  void stopIf(Value *condition, const char *problem,
              Site::Kind kind = Site::Fault);
  Value *getDefined(Value *original, const char *problem);
  Value *getPointer(Value *original) {
    return getDefined(original, "an address depends on an uninitialised value");
  }
  Value *getLength(Value *original) {
    return getDefined(original, "a length depends on an uninitialised value");
  }

  llvm::Function &copy;
  Kernel &kernel;
  const llvm::DataLayout &layout;
  llvm::IRBuilder<> builder;

  llvm::Instruction *current = nullptr;
  std::string refusal;
  /// The values that need a shadow.
  llvm::DenseSet<Value *> doubtful;
  llvm::DenseMap<Value *, int64_t> slots;
  /// Of the current block.
  llvm::DenseMap<Value *, Shadowed> values;

private:
  Value *getArray(Value *variable);
  Shadowed getConstant(llvm::Constant *constant);

  Value *frame;
  llvm::DenseMap<Value *, Value *> arrays;
  llvm::DenseMap<Value *, Vector *> vectorConstants;
};

} // namespace mlir::scull::xpu::sim

#endif // SCULL_LIB_SIMULATOR_SHADOWS_H
