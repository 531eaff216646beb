//===- InstrumentMemory.cpp - Hand loads and stores to the core -----------===//

#include "Core.h"
#include "Instrumenter.h"

#include "llvm/ADT/MapVector.h"

using namespace llvm;
using namespace mlir::scull::xpu::sim;

void Instrumenter::visitGetElementPtrInst(GetElementPtrInst &element) {
  SmallMapVector<Value *, APInt, 4> indices;
  APInt offset(32, 0);
  if (isVector(&element) || !element.collectOffset(layout, 32, indices, offset))
    return visitInstruction(element);
  Value *address = get(element.getPointerOperand()).value;
  if (!offset.isZero())
    address =
        builder.CreateAdd(address, builder.getInt64(offset.getSExtValue()));
  for (auto [index, stride] : indices) {
    // Clang cuts a long long index to 32 bits, but global addresses are wider.
    if (auto *cut = dyn_cast<TruncInst>(index);
        cut && cut->getName().starts_with("idx") &&
        cut->getParent() == element.getParent())
      index = cut->getOperand(0);
    address = builder.CreateAdd(
        address, builder.CreateMul(
                     builder.CreateSExt(get(index).value, builder.getInt64Ty()),
                     builder.getInt64(stride.getSExtValue())));
  }
  define(address,
         spread(isAnyUndefined(element.operands()), element.getType()));
}

/// Calls `body` with a value of the unsigned type that has `bytes` bytes.
template <typename Body>
static bool withUnsigned(uint64_t bytes, Body body) {
  auto tryType = [&](auto word) {
    return sizeof(word) == bytes && (body(word), true);
  };
  return tryType(uint8_t()) || tryType(uint16_t()) || tryType(uint32_t()) ||
         tryType(uint64_t());
}

void Instrumenter::visitLoadInst(LoadInst &load) {
  Type *type = load.getType();
  if (type->isVectorTy())
    return accessVector(load.getPointerOperand(), nullptr, Local | Shared,
                        nullptr);
  ++counts.scalarInstructions;
  Value *pointer = getPointer(load.getPointerOperand());
  if (!withUnsigned(layout.getTypeStoreSize(type), [&](auto word) {
        Value *bits =
            callCore<&Core::load<decltype(word)>>(addSite(Site::Call), pointer);
        Value *undefined = loadField(offsetof(FrameHeader, undefined));
        if (type->isPointerTy())
          bits = callCore<&Core::unpackPointer>(bits);
        define(convertBits(builder, bits, convert(type)),
               convertBits(builder, undefined, getShadowType(type)));
      }))
    refuse("it loads a value of a size that the card does not have");
}

void Instrumenter::visitStoreInst(StoreInst &store) {
  Value *stored = store.getValueOperand();
  if (isVector(stored))
    return accessVector(store.getPointerOperand(), stored, Local | Shared,
                        nullptr);
  ++counts.scalarInstructions;
  Value *pointer = getPointer(store.getPointerOperand());
  Shadowed bits = get(stored);
  if (stored->getType()->isPointerTy())
    bits.value = callCore<&Core::packPointer>(bits.value);
  if (!withUnsigned(layout.getTypeStoreSize(stored->getType()), [&](auto word) {
        callCore<&Core::store<decltype(word)>>(addSite(Site::Call), pointer,
                                               bits.value, bits.undefined);
      }))
    refuse("it stores a value of a size that the card does not have");
}

void Instrumenter::visitMemTransferInst(MemTransferInst &transfer) {
  Value *to = getPointer(transfer.getRawDest());
  Value *from = getPointer(transfer.getRawSource());
  Value *bytes = getLength(transfer.getLength());
  callCore<&Core::copyBytes>(addSite(Site::Call), to, from, bytes);
}

void Instrumenter::visitMemSetInst(MemSetInst &fill) {
  Value *to = getPointer(fill.getRawDest());
  Value *bytes = getLength(fill.getLength());
  auto [value, undefined] = get(fill.getValue());
  callCore<&Core::fillBytes>(addSite(Site::Call), to, value, undefined, bytes);
}

void Instrumenter::accessVector(Value *pointer, Value *stored, uint32_t form,
                                Value *mask) {
  ++counts.vectorInstructions;
  Value *address = getPointer(pointer);
  Shadowed lanes = get(mask ? mask : builder.getInt32(-1));
  Type *wide = builder.getInt64Ty();
  Value *packed =
      either(builder.CreateZExt(lanes.value, wide),
             builder.CreateShl(builder.CreateZExt(lanes.undefined, wide), 32));
  if (stored)
    callCore<&Core::storeVector>(addSite(Site::Call), address,
                                 get(stored).value, builder.getInt32(form),
                                 packed);
  else
    callCore<&Core::loadVector>(addSite(Site::Call), address, getVectorResult(),
                                builder.getInt32(form), packed);
}
