//===- Instrument.cpp - Copy a kernel with checks and counters ------------===//
//
// Each scalar gets a shadow, whose set bits are its uninitialised ones. Memory
// and vectors are left to hooks, so what remains suits LLVM's fast instruction
// selector.
//
//===----------------------------------------------------------------------===//

#include "Build.h"
#include "Core.h"
#include "Hooks.h"
#include "Vectors.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstVisitor.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::xpu;
using namespace mlir::scull::xpu::sim;

static constexpr unsigned kSharedAddressSpace = 2;
/// Roughly the time that a hook takes, in scalar steps.
static constexpr int64_t kStepsPerHook = 16;

static bool isVector(const Value *value) {
  return value->getType()->isVectorTy();
}

static bool isZero(Value *value) {
  auto *constant = dyn_cast<Constant>(value);
  return constant && constant->isNullValue();
}

static bool isBarrier(const Instruction &instruction) {
  auto *call = dyn_cast<CallInst>(&instruction);
  return call && is_contained({"sync_cluster", "sync_all"},
                              call->getCalledOperand()->getName());
}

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

namespace {
/// A scalar and its shadow, or only the address of a `Vector`.
struct Shadowed {
  Value *value, *undefined = nullptr;
};

class Instrumenter : public InstVisitor<Instrumenter> {
public:
  Instrumenter(Function &source, Function &copy, Kernel &kernel)
      : source(source), copy(copy), kernel(kernel),
        layout(source.getDataLayout()), builder(source.getContext()),
        core(copy.getArg(0)), frame(copy.getArg(1)) {}

  Error run();

  void visitInstruction(Instruction &instruction);
  void visitAllocaInst(AllocaInst &) {}
  void visitPHINode(PHINode &phi);
  void visitFreezeInst(FreezeInst &freeze);
  void visitUnaryOperator(UnaryOperator &negation) { compute(negation); }
  void visitBinaryOperator(BinaryOperator &op);
  void visitCmpInst(CmpInst &compare) { compute(compare); }
  void visitCastInst(CastInst &cast);
  void visitSelectInst(SelectInst &select);
  void visitGetElementPtrInst(GetElementPtrInst &element);
  void visitLoadInst(LoadInst &load);
  void visitStoreInst(StoreInst &store);
  void visitMemTransferInst(MemTransferInst &transfer);
  void visitMemSetInst(MemSetInst &fill);
  void visitIntrinsicInst(IntrinsicInst &call);
  void visitCallInst(CallInst &call);
  void visitTerminator(Instruction &terminator);

private:
  struct Counts {
    int64_t steps, scalarFlops, scalarInstructions, vectorFlops,
        vectorInstructions;
  };

  void refuse(const Twine &problem);
  bool checkType(Type *type);
  Type *convert(Type *type);
  Type *getShadowType(Type *type);

  // The frame.
  int64_t allocate(int64_t bytes);
  int64_t getSlot(DenseMap<Value *, int64_t> &table, Value *value);
  Value *getField(int64_t offset);
  Value *loadField(int64_t offset);
  void addToField(int64_t offset, Value *amount);
  Shadowed read(int64_t slot, Value *original);
  void write(int64_t slot, Value *original, Shadowed shadowed);

  // Values.
  Value *getArray(Value *variable);
  Shadowed getConstant(Constant *constant);
  Shadowed get(Value *original);
  Value *getVectorResult() { return getField(getSlot(slots, current)); }
  void define(Value *value, Value *undefined = nullptr);
  Value *either(Value *a, Value *b);
  Value *spread(Value *undefined, Type *type);
  Value *isAnyUndefined(User::op_range operands);
  Value *cloneCurrent();
  void compute(Instruction &instruction, Value *alsoUndefined = nullptr);

  // Checks.
  ConstantInt *addSite(Site::Kind kind, const char *problem = nullptr);
  void stopIf(Value *condition, const char *problem,
              Site::Kind kind = Site::Fault);
  Value *getDefined(Value *original, const char *problem);
  Value *getPointer(Value *original) {
    return getDefined(original, "an address depends on an uninitialised value");
  }
  Value *getLength(Value *original) {
    return getDefined(original, "a length depends on an uninitialised value");
  }
  void checkArithmetic(BinaryOperator &op);

  // Calls.
  template <auto Member, typename... Arguments>
  Value *callCore(Arguments... arguments) {
    counts.steps += kStepsPerHook;
    return callHook(builder, &Method<Member>::call, {core, arguments...});
  }
  void accessVector(Value *pointer, Value *stored, uint32_t form, Value *mask);
  bool callVectorMemory(CallInst &call, StringRef name);
  bool callVectorOp(CallInst &call, StringRef name);
  bool callCopyOrFence(CallInst &call, StringRef name);

  Function &source, &copy;
  Kernel &kernel;
  const DataLayout &layout;
  IRBuilder<> builder;
  Value *core, *frame;

  Instruction *current = nullptr;
  std::string refusal;
  DenseSet<Value *> doubtful;
  DenseMap<BasicBlock *, BasicBlock *> blocks;
  DenseMap<Value *, Value *> arrays;
  DenseMap<Value *, Vector *> vectorConstants;
  /// A phi has a second slot, since its old value may still be needed.
  DenseMap<Value *, int64_t> slots, incomingSlots;
  int64_t splatSlot = 0;
  SwitchInst *resume = nullptr;
  // Of the current block.
  DenseMap<Value *, Shadowed> values;
  Counts counts = {};
};
} // namespace

void Instrumenter::refuse(const Twine &problem) {
  if (!refusal.empty())
    return;
  std::string place = current ? describePlace(*current) : "";
  refusal = (Twine(place) + (place.empty() ? "" : ": ") + "kernel '" +
             kernel.name + "': " + problem)
                .str();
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

Type *Instrumenter::convert(Type *type) {
  return type->isPointerTy() ? builder.getInt64Ty() : type;
}

Type *Instrumenter::getShadowType(Type *type) {
  return builder.getIntNTy(convert(type)->getScalarSizeInBits());
}

//===----------------------------------------------------------------------===//
// The frame
//===----------------------------------------------------------------------===//

int64_t Instrumenter::allocate(int64_t bytes) {
  return std::exchange(kernel.frameBytes, kernel.frameBytes + bytes);
}

int64_t Instrumenter::getSlot(DenseMap<Value *, int64_t> &table, Value *value) {
  int64_t &slot = table[value];
  if (!slot)
    slot = allocate(isVector(value) ? sizeof(Vector) : 2 * sizeof(uint64_t));
  return slot;
}

Value *Instrumenter::getField(int64_t offset) {
  return builder.CreatePtrAdd(frame, builder.getInt64(offset));
}

Value *Instrumenter::loadField(int64_t offset) {
  return builder.CreateLoad(builder.getInt64Ty(), getField(offset));
}

void Instrumenter::addToField(int64_t offset, Value *amount) {
  if (!isZero(amount))
    builder.CreateStore(builder.CreateAdd(loadField(offset), amount),
                        getField(offset));
}

Shadowed Instrumenter::read(int64_t slot, Value *original) {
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

void Instrumenter::write(int64_t slot, Value *original, Shadowed shadowed) {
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

Value *Instrumenter::getArray(Value *variable) {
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

Shadowed Instrumenter::getConstant(Constant *constant) {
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

Shadowed Instrumenter::get(Value *original) {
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
void Instrumenter::define(Value *value, Value *undefined) {
  if (!undefined)
    undefined = Constant::getNullValue(getShadowType(current->getType()));
  values[current] = {value, undefined};
  if (current->isUsedOutsideOfBlock(current->getParent()))
    write(getSlot(slots, current), current, {value, undefined});
}

Value *Instrumenter::either(Value *a, Value *b) {
  if (isZero(a) || a == b)
    return b;
  return isZero(b) ? a : builder.CreateOr(a, b);
}

/// A shadow for `type` that is all set if any bit of `undefined` is.
Value *Instrumenter::spread(Value *undefined, Type *type) {
  if (!undefined->getType()->isIntegerTy(1))
    undefined = builder.CreateIsNotNull(undefined);
  return builder.CreateSExt(undefined, getShadowType(type));
}

Value *Instrumenter::isAnyUndefined(User::op_range operands) {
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

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

ConstantInt *Instrumenter::addSite(Site::Kind kind, const char *problem) {
  kernel.sites.push_back({kind, describePlace(*current), problem});
  return builder.getInt32(kernel.sites.size() - 1);
}

void Instrumenter::stopIf(Value *condition, const char *problem,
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

Value *Instrumenter::getDefined(Value *original, const char *problem) {
  Shadowed shadowed = get(original);
  stopIf(spread(shadowed.undefined, builder.getInt1Ty()), problem);
  return shadowed.value;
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

//===----------------------------------------------------------------------===//
// Instructions
//===----------------------------------------------------------------------===//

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

bool Instrumenter::callVectorMemory(CallInst &call, StringRef name) {
  bool stores = name.consume_front("vstore_");
  if (!stores && !name.consume_front("vload_"))
    return false;
  bool isMasked = name.ends_with("_mz") || name.ends_with("_mh");
  uint32_t form = name.starts_with("sm") ? Shared : Local;
  if (name.contains("16x32"))
    form |= HalfLanes;
  if (name.ends_with("_mz"))
    form |= ZeroesOtherLanes;
  accessVector(call.getArgOperand(0), stores ? call.getArgOperand(1) : nullptr,
               form, isMasked ? call.getArgOperand(1 + stores) : nullptr);
  return true;
}

bool Instrumenter::callVectorOp(CallInst &call, StringRef name) {
  if (!name.consume_front("vv") && !name.consume_front("sv"))
    return false;
  VectorOp op = VectorOp::find(name.split('_').first, name.contains("float"));
  if (!op.compute && !op.compare)
    return false;
  ++counts.vectorInstructions;
  counts.steps += kStepsPerHook;
  bool holds = name.ends_with("_mh"), isMasked = holds || name.ends_with("_mz");
  auto getOperand = [&](unsigned index) {
    return get(call.getArgOperand(index));
  };
  std::array<Value *, 3> operands = {};
  for (unsigned index = 0; index < call.arg_size() - isMasked; ++index) {
    auto [value, undefined] = getOperand(index);
    operands[index] = undefined ? getField(splatSlot) : value;
    if (undefined)
      callHook(builder, &splat, {operands[index], value, undefined});
  }
  if (op.compare) {
    Value *packed = callHook(builder, op.compare, {operands[0], operands[1]});
    define(builder.CreateTrunc(packed, call.getType()),
           builder.CreateTrunc(builder.CreateLShr(packed, 32), call.getType()));
    return true;
  }
  Value *zero = get(Constant::getNullValue(call.getType())).value;
  for (Value *&operand : operands)
    operand = operand ? operand : zero;
  callHook(builder, op.compute,
           {getVectorResult(), operands[0], operands[1], operands[2],
            loadField(offsetof(FrameHeader, seed))});
  if (!isMasked) {
    counts.vectorFlops += op.flopsPerLane * kLanes;
    return true;
  }
  Shadowed mask = getOperand(call.arg_size() - 1);
  Value *lanes =
      callHook(builder, &applyMask,
               {getVectorResult(), operands[2], mask.value, mask.undefined});
  if (op.flopsPerLane)
    addToField(offsetof(FrameHeader, vectorFlops),
               builder.CreateMul(lanes, builder.getInt64(op.flopsPerLane)));
  return true;
}

bool Instrumenter::callCopyOrFence(CallInst &call, StringRef name) {
  uint32_t fenced = Local | Shared | Global;
  if (name.starts_with("mfence_")) {
    fenced = name.contains("_lm") * Local | name.contains("_sm") * Shared |
             name.contains("_gm") * Global;
  } else if (name != "mfence") {
    bool isAsync = name.consume_back("_ASYNC");
    if (!is_contained({"GM2LM", "GM2SM", "LM2GM", "SM2GM"}, name))
      return false;
    Value *from = getPointer(call.getArgOperand(0));
    Value *to = getPointer(call.getArgOperand(1));
    Value *bytes = getLength(call.getArgOperand(2));
    Space near = name.contains("SM") ? Shared : Local;
    Value *space = builder.getInt32(near);
    fenced = near | Global;
    if (name.starts_with("GM"))
      callCore<&Core::copyIn>(addSite(Site::Call), from, to, bytes, space);
    else
      callCore<&Core::copyOut>(addSite(Site::Call), from, to, bytes, space);
    if (isAsync)
      return true;
  }
  callCore<&Core::fence>(builder.getInt32(fenced));
  return true;
}

void Instrumenter::visitCallInst(CallInst &call) {
  Function *callee = call.getCalledFunction();
  if (!callee)
    return refuse("inline assembly and function pointers cannot be simulated");
  StringRef name = callee->getName();
  if (name == kDeclare) {
    callCore<&Core::declare>(get(call.getArgOperand(0)).value);
    return;
  }
  if (isBarrier(call))
    return;
  if (size_t field = StringSwitch<size_t>(name)
                         .Case("core_id", offsetof(FrameHeader, coreId))
                         .Case("core_num", offsetof(FrameHeader, cores))
                         .Case("cluster_id", offsetof(FrameHeader, clusterId))
                         .Case("cluster_num", offsetof(FrameHeader, clusters))
                         .Default(0))
    return define(builder.CreateTrunc(loadField(field), call.getType()));
  // Only the headers' declarations are sure to have the right parameters.
  if (callee->getSection() != "scull.builtin" ||
      !(callCopyOrFence(call, name) || callVectorMemory(call, name) ||
        callVectorOp(call, name)))
    refuse("'" + demangle(name) + "' is not defined in the kernel's file");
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
  doubtful = findDoubtful(source);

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
