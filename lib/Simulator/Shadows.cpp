//===- Shadows.cpp - Values that know their uninitialised bits ------------===//

#include "Shadows.h"

#include "Hooks.h"
#include "Vectors.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace mlir::scull::xpu::sim;

static constexpr unsigned kSharedAddressSpace = 2;

/// The innermost line that is not in the simulator's headers, and the kernel's
/// own line if that is another.
static std::string describePlace(const Instruction &instruction) {
  std::string place;
  for (const DILocation *at = instruction.getDebugLoc(); at;
       at = at->getInlinedAt()) {
    if (at->getFilename().contains("xpu/kernel/") ||
        (!place.empty() && at->getInlinedAt()))
      continue;
    place +=
        (Twine(place.empty() ? "" : ", called from ") +
         sys::path::filename(at->getFilename()) + ":" + Twine(at->getLine()))
            .str();
  }
  return place;
}

/// The values that need a shadow. Most index arithmetic needs none.
static DenseSet<Value *> findDoubtful(Function &function) {
  SetVector<Value *> found;
  for (Instruction &instruction : instructions(function))
    if (isa<LoadInst, FreezeInst, FPToSIInst, FPToUIInst>(instruction) ||
        any_of(instruction.operands(), [](Value *operand) {
          return isVector(operand) || isa<UndefValue>(operand);
        }))
      found.insert(&instruction);
  for (size_t next = 0; next < found.size(); ++next)
    found.insert_range(found[next]->users());
  return {found.begin(), found.end()};
}

ShadowBuilder::ShadowBuilder(Function &source, Function &copy, Kernel &kernel)
    : copy(copy), kernel(kernel), layout(source.getDataLayout()),
      builder(source.getContext()), doubtful(findDoubtful(source)),
      frame(copy.getArg(1)) {}

void ShadowBuilder::refuse(const Twine &problem) {
  if (!refusal.empty())
    return;
  std::string place = current ? describePlace(*current) : "";
  refusal = (Twine(place) + (place.empty() ? "" : ": ") + "kernel '" +
             kernel.name + "': " + problem)
                .str();
}

Type *ShadowBuilder::convert(Type *type) {
  return type->isPointerTy() ? builder.getInt64Ty() : type;
}

Type *ShadowBuilder::getShadowType(Type *type) {
  return builder.getIntNTy(convert(type)->getScalarSizeInBits());
}

//===----------------------------------------------------------------------===//
// The frame
//===----------------------------------------------------------------------===//

int64_t ShadowBuilder::allocate(int64_t bytes) {
  return std::exchange(kernel.frameBytes, kernel.frameBytes + bytes);
}

int64_t ShadowBuilder::getSlot(DenseMap<Value *, int64_t> &table,
                               Value *value) {
  int64_t &slot = table[value];
  if (!slot)
    slot = allocate(isVector(value) ? sizeof(Vector) : 2 * sizeof(uint64_t));
  return slot;
}

Value *ShadowBuilder::getField(int64_t offset) {
  return builder.CreatePtrAdd(frame, builder.getInt64(offset));
}

Value *ShadowBuilder::loadField(int64_t offset) {
  return builder.CreateLoad(builder.getInt64Ty(), getField(offset));
}

void ShadowBuilder::addToField(int64_t offset, Value *amount) {
  if (!isZero(amount))
    builder.CreateStore(builder.CreateAdd(loadField(offset), amount),
                        getField(offset));
}

Shadowed ShadowBuilder::read(int64_t slot, Value *original) {
  if (isVector(original))
    return {getField(slot)};
  Type *shadow = getShadowType(original->getType());
  Shadowed result = {
      builder.CreateLoad(convert(original->getType()), getField(slot)),
      Constant::getNullValue(shadow)};
  if (doubtful.contains(original))
    result.undefined =
        builder.CreateLoad(shadow, getField(slot + sizeof(uint64_t)));
  return result;
}

void ShadowBuilder::write(int64_t slot, Value *original, Shadowed shadowed) {
  if (isVector(original)) {
    callHook(builder, &copyVector, {getField(slot), shadowed.value});
    return;
  }
  builder.CreateStore(shadowed.value, getField(slot));
  if (doubtful.contains(original))
    builder.CreateStore(shadowed.undefined, getField(slot + sizeof(uint64_t)));
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

Value *ShadowBuilder::getArray(Value *variable) {
  Value *&pointer = arrays[variable];
  if (pointer)
    return pointer;
  pointer = builder.getInt64(
      Pointer::get(Pointer::ToArray, kernel.arrays.size()).bits);
  Array &array = kernel.arrays.emplace_back();
  array.alignment = variable->getPointerAlignment(layout).value();
  if (auto *local = dyn_cast<AllocaInst>(variable)) {
    array.name = local->getName().split('.').first;
    array.space = Local;
    array.bytes = local->getAllocationSize(layout)->getFixedValue();
    array.start = kernel.localStorage;
    kernel.localStorage += array.bytes;
    return pointer;
  }
  auto *global = cast<GlobalVariable>(variable);
  std::string name = demangle(global->getName());
  array.name = name.substr(name.find_last_of(":.") + 1);
  array.bytes = layout.getTypeAllocSize(global->getValueType());
  if (global->getAddressSpace() == kSharedAddressSpace) {
    array.space = Shared;
    array.start = kernel.sharedBytes;
    kernel.sharedBytes += alignTo(array.bytes, kVectorBytes);
    return pointer;
  }
  array.space = ReadOnly;
  array.start = kernel.tables.size();
  if (!global->isConstant() || !global->hasInitializer())
    refuse("the card has no global or static variables, such as '" +
           array.name + "'");
  for (int64_t at = 0; at < array.bytes && refusal.empty(); ++at) {
    Constant *byte = ConstantFoldLoadFromConst(
        global->getInitializer(), builder.getInt8Ty(), APInt(32, at), layout);
    if (!isa_and_present<ConstantInt, UndefValue>(byte))
      refuse("the constant '" + array.name + "' holds an address");
    auto *known = dyn_cast_if_present<ConstantInt>(byte);
    kernel.tables.push_back(known ? known->getZExtValue() : 0);
  }
  return pointer;
}

Shadowed ShadowBuilder::getConstant(Constant *constant) {
  Type *type = constant->getType();
  if (type->isVectorTy()) {
    Vector *&vector = vectorConstants[constant];
    if (!vector) {
      vector = &kernel.vectorConstants.emplace_back();
      for (int lane = 0; lane < kLanes; ++lane) {
        auto *known =
            dyn_cast_if_present<ConstantInt>(ConstantFoldLoadFromConst(
                constant, builder.getInt32Ty(), APInt(32, 4 * lane), layout));
        vector->bits[lane] = known ? known->getZExtValue() : 0;
        vector->undefined[lane] = known ? 0 : ~0u;
      }
    }
    return {getAddress(builder, vector)};
  }
  Shadowed zero = {Constant::getNullValue(convert(type)),
                   Constant::getNullValue(getShadowType(type))};
  if (isa<UndefValue>(constant))
    return {zero.value, Constant::getAllOnesValue(getShadowType(type))};
  if (isa<ConstantInt, ConstantFP>(constant))
    return {constant, zero.undefined};
  if (constant->isNullValue())
    return zero;
  APInt offset(32, 0);
  if (type->isPointerTy())
    if (auto *global = dyn_cast<GlobalVariable>(
            constant->stripAndAccumulateConstantOffsets(layout, offset, true)))
      return {builder.CreateAdd(getArray(global),
                                builder.getInt64(offset.getSExtValue())),
              zero.undefined};
  refuse("it uses the address of a function, or mixes addresses and integers");
  return zero;
}

Shadowed ShadowBuilder::get(Value *original) {
  if (auto *constant = dyn_cast<Constant>(original))
    return getConstant(constant);
  if (isa<AllocaInst>(original))
    return {getArray(original), builder.getInt64(0)};
  if (isVector(original) && isa<BitCastInst>(original))
    return get(cast<BitCastInst>(original)->getOperand(0));
  if (isVector(original) && isa<FreezeInst>(original))
    return getConstant(PoisonValue::get(original->getType()));
  if (isVector(original))
    return read(getSlot(slots, original), original);
  auto [known, isNew] = values.try_emplace(original);
  if (isNew)
    known->second = read(getSlot(slots, original), original);
  return known->second;
}

/// Gives the current instruction its scalar result.
void ShadowBuilder::define(Value *value, Value *undefined) {
  if (!undefined)
    undefined = Constant::getNullValue(getShadowType(current->getType()));
  values[current] = {value, undefined};
  if (current->isUsedOutsideOfBlock(current->getParent()))
    write(getSlot(slots, current), current, {value, undefined});
}

Value *ShadowBuilder::either(Value *a, Value *b) {
  if (isZero(a) || a == b)
    return b;
  return isZero(b) ? a : builder.CreateOr(a, b);
}

/// A shadow for `type` that is all set if any bit of `undefined` is.
Value *ShadowBuilder::spread(Value *undefined, Type *type) {
  if (!undefined->getType()->isIntegerTy(1))
    undefined = builder.CreateIsNotNull(undefined);
  return builder.CreateSExt(undefined, getShadowType(type));
}

Value *ShadowBuilder::isAnyUndefined(User::op_range operands) {
  Value *bits = builder.getFalse();
  for (Value *operand : operands) {
    Value *next = get(operand).undefined;
    Type *wider =
        std::max(bits->getType(), next->getType(), [](auto a, auto b) {
          return a->getScalarSizeInBits() < b->getScalarSizeInBits();
        });
    bits = either(builder.CreateZExt(bits, wider),
                  builder.CreateZExt(next, wider));
  }
  return spread(bits, builder.getInt1Ty());
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

ConstantInt *ShadowBuilder::addSite(Site::Kind kind, const char *problem) {
  kernel.sites.push_back({kind, describePlace(*current), problem});
  return builder.getInt32(kernel.sites.size() - 1);
}

void ShadowBuilder::stopIf(Value *condition, const char *problem,
                           Site::Kind kind) {
  if (isZero(condition))
    return;
  LLVMContext &context = builder.getContext();
  auto *stop = BasicBlock::Create(context, "", &copy);
  auto *next = BasicBlock::Create(context, "", &copy,
                                  builder.GetInsertBlock()->getNextNode());
  builder.CreateCondBr(condition, stop, next);
  ReturnInst::Create(context, addSite(kind, problem), stop);
  builder.SetInsertPoint(next);
}

Value *ShadowBuilder::getDefined(Value *original, const char *problem) {
  Shadowed shadowed = get(original);
  stopIf(spread(shadowed.undefined, builder.getInt1Ty()), problem);
  return shadowed.value;
}
