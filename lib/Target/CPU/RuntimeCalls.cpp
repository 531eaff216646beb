//===- RuntimeCalls.cpp - The calling convention of CPU code --------------===//
//
// Arguments travel as an array of 64-bit words. An index is one word. A buffer
// is its address, then whichever of its offset, sizes and strides its type
// leaves open, except that the strides of a dense buffer are recomputed.
//
//===----------------------------------------------------------------------===//

#include "RuntimeCalls.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/Size.h"

using namespace mlir;
using namespace mlir::scull;

/// The offset, sizes and strides of `type`, and whether each takes a word.
static SmallVector<std::pair<int64_t, bool>> getFields(MemRefType type) {
  auto [strides, offset] = type.getStridesAndOffset();
  SmallVector<std::pair<int64_t, bool>> fields;
  fields.emplace_back(offset, ShapedType::isDynamic(offset));
  for (int64_t size : type.getShape())
    fields.emplace_back(size, ShapedType::isDynamic(size));
  for (int64_t stride : strides)
    fields.emplace_back(stride, ShapedType::isDynamic(stride) &&
                                    !type.getLayout().isIdentity());
  return fields;
}

static int64_t getKeptBytes(rt::KeepOp op) {
  auto type = cast<MemRefType>(op.getType());
  return roundUp(type.getNumElements() * getElementBytes(type), rt::kAlignment)
      .getStatic();
}

namespace {
class CallLowering {
public:
  CallLowering(ModuleOp module, const LLVMTypeConverter &converter)
      : module(module), symbols(module), converter(converter),
        b(module.getLoc(), module.getContext()),
        pointer(LLVM::LLVMPointerType::get(module.getContext())) {}

  void lowerKernel(func::FuncOp kernel);
  void lowerEntry(func::FuncOp entry);
  /// Defines a `ScullDeviceCode`, once the entry functions are lowered.
  void lowerDeviceCode(rt::DeviceCodeOp op);

private:
  /// Loads `arguments` from `words`, and drops the old signature's arguments.
  void unpackArguments(func::FuncOp function, ValueRange arguments,
                       Value words);
  Value makeBuffer(MemRefType type, Value address, Size offset,
                   ArrayRef<Size> sizes, ArrayRef<Size> strides = {});
  /// Stores `values` in the entry function's array of words.
  Value pack(ValueRange values);
  Value packAddresses(ValueRange buffers) {
    return pack(llvm::map_to_vector(buffers, [&](Value buffer) -> Value {
      return memref::ExtractAlignedPointerAsIndexOp::create(b, buffer);
    }));
  }
  void lower(Operation *op);

  Value call(StringRef name, ValueRange arguments, Type result = {});
  Value toWord(Value value);
  Value getWordAddress(Value words, size_t index) {
    return LLVM::GEPOp::create(b, pointer, b.getI64Type(), words,
                               LLVM::GEPArg(static_cast<int32_t>(index)));
  }
  Value getString(StringRef text);

  ModuleOp module;
  SymbolTable symbols;
  const LLVMTypeConverter &converter;
  ImplicitLocOpBuilder b;
  Type pointer;
  Value frame, outgoing;
  size_t outgoingWords = 0;
  /// The memory of all kept buffers, and how much of it has been handed out.
  Value kept;
  int64_t keptBytes = 0;
  int64_t dispatches = 0;
  /// As in `ScullDeviceCode`.
  std::string fixedMarks;
};
} // namespace

Value CallLowering::toWord(Value value) {
  return arith::IndexCastOp::create(b, b.getI64Type(), value);
}

Value CallLowering::call(StringRef name, ValueRange arguments, Type result) {
  std::string symbol = ("scullRt" + name).str();
  auto callee = symbols.lookup<LLVM::LLVMFuncOp>(symbol);
  if (!callee) {
    OpBuilder detached(b.getContext());
    callee = LLVM::LLVMFuncOp::create(
        detached, module.getLoc(), symbol,
        LLVM::LLVMFunctionType::get(result ? result
                                           : b.getType<LLVM::LLVMVoidType>(),
                                    llvm::to_vector(arguments.getTypes())));
    symbols.insert(callee);
  }
  return LLVM::CallOp::create(b, callee, arguments).getResult();
}

Value CallLowering::getString(StringRef text) {
  OpBuilder detached(b.getContext());
  auto global = LLVM::GlobalOp::create(
      detached, b.getLoc(),
      LLVM::LLVMArrayType::get(b.getI8Type(), text.size() + 1),
      /*isConstant=*/true, LLVM::Linkage::Private, "message",
      b.getStringAttr(text + Twine('\0')));
  symbols.insert(global);
  return LLVM::AddressOfOp::create(b, global);
}

Value CallLowering::makeBuffer(MemRefType type, Value address, Size offset,
                               ArrayRef<Size> sizes, ArrayRef<Size> strides) {
  auto baseType = MemRefType::get({}, type.getElementType());
  Value descriptor = MemRefDescriptor::fromStaticShape(b, b.getLoc(), converter,
                                                       baseType, address);
  Value base =
      UnrealizedConversionCastOp::create(b, baseType, descriptor).getResult(0);
  // The op's verifier wants a value wherever the type has a `?`.
  SmallVector<Size> all = {offset};
  llvm::append_range(all, sizes);
  llvm::append_range(all, type.getLayout().isIdentity()
                              ? getDenseStrides(sizes)
                              : llvm::to_vector(strides));
  SmallVector<OpFoldResult> fields;
  for (auto [field, size] : llvm::zip_equal(getFields(type), all))
    fields.push_back(ShapedType::isDynamic(field.first)
                         ? OpFoldResult(size.toValue(b))
                         : b.getIndexAttr(field.first));
  return memref::ReinterpretCastOp::create(
      b, type, base, fields.front(), ArrayRef(fields).slice(1, sizes.size()),
      ArrayRef(fields).take_back(sizes.size()));
}

void CallLowering::unpackArguments(func::FuncOp function, ValueRange arguments,
                                   Value words) {
  size_t next = 0;
  auto read = [&](Type type) -> Value {
    return LLVM::LoadOp::create(b, type, getWordAddress(words, next++));
  };
  auto readIndex = [&]() -> Value {
    return arith::IndexCastOp::create(b, b.getIndexType(),
                                      read(b.getI64Type()));
  };
  for (Value argument : arguments) {
    auto type = dyn_cast<MemRefType>(argument.getType());
    if (!type) {
      argument.replaceAllUsesWith(readIndex());
      continue;
    }
    Value address = read(pointer);
    SmallVector<Size> fields;
    for (auto [known, isPassed] : getFields(type))
      fields.push_back(isPassed ? Size(b, readIndex()) : known);
    argument.replaceAllUsesWith(
        makeBuffer(type, address, fields.front(),
                   ArrayRef(fields).slice(1, type.getRank()),
                   ArrayRef(fields).take_back(type.getRank())));
  }
  function.front().eraseArguments(0, function.getNumArguments());
  function.setType(b.getFunctionType(function.front().getArgumentTypes(), {}));
}

Value CallLowering::pack(ValueRange values) {
  SmallVector<Value> words;
  for (Value value : values) {
    auto type = dyn_cast<MemRefType>(value.getType());
    if (!type) {
      words.push_back(value);
      continue;
    }
    words.push_back(memref::ExtractAlignedPointerAsIndexOp::create(b, value));
    auto metadata = memref::ExtractStridedMetadataOp::create(b, value);
    for (auto [field, result] :
         llvm::zip_equal(getFields(type), metadata.getResults().drop_front()))
      if (field.second)
        words.push_back(result);
  }
  for (auto [index, word] : llvm::enumerate(words))
    LLVM::StoreOp::create(b, toWord(word), getWordAddress(outgoing, index));
  outgoingWords = std::max(outgoingWords, words.size());
  return outgoing;
}

void CallLowering::lower(Operation *op) {
  b.setInsertionPoint(op);
  b.setLoc(op->getLoc());
  auto word = [&](Size size) { return toWord(size.toValue(b)); };
  Value result;
  if (auto request = dyn_cast<rt::ResultOp>(op)) {
    SmallVector<Size> sizes = toSizes(
        b, getMixedValues(request.getType().getShape(), request.getSizes(), b));
    Value shape = pack(
        llvm::map_to_vector(sizes, [&](Size size) { return size.toValue(b); }));
    Value index = word(static_cast<int64_t>(request.getIndex()));
    result =
        makeBuffer(request.getType(),
                   call("Result", {frame, index, shape}, pointer), 0, sizes);
  } else if (auto arena = dyn_cast<rt::ArenaOp>(op)) {
    Size bytes(b, arena.getBytes());
    result = makeBuffer(arena.getType(),
                        call("Arena", {frame, word(bytes)}, pointer), 0, bytes);
  } else if (auto keep = dyn_cast<rt::KeepOp>(op)) {
    auto type = cast<MemRefType>(keep.getType());
    Value address =
        LLVM::GEPOp::create(b, pointer, b.getI8Type(), kept, word(keptBytes));
    keptBytes += getKeptBytes(keep);
    result =
        makeBuffer(type, address, 0, llvm::to_vector_of<Size>(type.getShape()));
  } else if (isa<rt::FirstOp>(op)) {
    result = arith::TruncIOp::create(b, b.getI1Type(),
                                     call("IsFirst", frame, b.getI64Type()));
  } else if (auto launch = dyn_cast<rt::LaunchOp>(op)) {
    Value kernel = LLVM::AddressOfOp::create(b, pointer, launch.getKernel());
    Value cycles =
        launch.getCycles() ? toWord(launch.getCycles()) : word(INT64_MAX);
    call("Launch",
         {frame, kernel, pack(launch.getArguments()), toWord(launch.getTasks()),
          cycles, toWord(launch.getScratch())});
  } else if (auto dispatch = dyn_cast<rt::DispatchOp>(op)) {
    std::string kinds;
    for (Type type : dispatch.getArguments().getTypes())
      kinds += isa<MemRefType>(type) ? 'p' : 'i';
    call("Dispatch",
         {frame, word(dispatches++), getString(dispatch.getKernel()),
          getString(kinds), pack(dispatch.getArguments()),
          toWord(dispatch.getBlocks()),
          word(static_cast<int64_t>(dispatch.getThreads()))});
  } else if (auto upload = dyn_cast<rt::UploadOp>(op)) {
    auto type = cast<MemRefType>(upload.getType());
    Value bytes = word(type.getNumElements() * getElementBytes(type));
    result = makeBuffer(
        type, call("Upload", {frame, pack(upload.getSource()), bytes}, pointer),
        0, llvm::to_vector_of<Size>(type.getShape()));
  } else if (auto mark = dyn_cast<rt::MarkOp>(op)) {
    call("Mark", word(mark.getKernelAttr().getInt()));
  } else if (isa<rt::TestOp, rt::AliveOp>(op)) {
    Value mask = isa<rt::TestOp>(op) ? packAddresses(op->getOperands())
                                     : LLVM::ZeroOp::create(b, pointer);
    result = arith::TruncIOp::create(
        b, b.getI1Type(), call("Test", {frame, mask}, b.getI64Type()));
  } else if (auto copy = dyn_cast<rt::CopyOp>(op)) {
    call("Copy", {frame, packAddresses({copy.getSource(), copy.getTarget()}),
                  toWord(copy.getBytes())});
  } else if (auto check = dyn_cast<rt::CheckOp>(op)) {
    call("Check",
         {frame, getString(check.getMessage()), pack(check->getOperands())});
  } else {
    auto require = cast<rt::RequireOp>(op);
    Value holds =
        arith::ExtUIOp::create(b, b.getI64Type(), require.getCondition());
    call("Require", {frame, holds, getString(require.getMessage()),
                     pack(require.getValues())});
  }
  if (result)
    op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

void CallLowering::lowerKernel(func::FuncOp kernel) {
  Block &body = kernel.front();
  SmallVector<Value> old(body.getArguments());
  b.setLoc(kernel.getLoc());
  b.setInsertionPointToStart(&body);
  Value words = body.addArgument(pointer, b.getLoc());
  old[0].replaceAllUsesWith(body.addArgument(b.getIndexType(), b.getLoc()));
  old[1].replaceAllUsesWith(makeBuffer(cast<MemRefType>(old[1].getType()),
                                       body.addArgument(pointer, b.getLoc()), 0,
                                       {Size(0)}));
  unpackArguments(kernel, ArrayRef(old).drop_front(2), words);
  kernel->setAttr("llvm.linkage", LLVM::LinkageAttr::get(
                                      b.getContext(), LLVM::Linkage::Internal));
}

void CallLowering::lowerEntry(func::FuncOp entry) {
  Block &body = entry.front();
  SmallVector<Value> old(body.getArguments());
  b.setLoc(entry.getLoc());
  b.setInsertionPointToStart(&body);
  SmallVector<int64_t> fixed;
  for (unsigned index : llvm::seq(entry.getNumArguments()))
    if (entry.removeArgAttr(index, rt::kFixedAttr))
      fixed.push_back(index);
  fixedMarks.assign(entry.getNumArguments(), '-');
  for (int64_t index : fixed)
    if (cast<ShapedType>(old[index].getType()).hasStaticShape())
      fixedMarks[index] = 'f';
  if (!fixed.empty())
    entry->setAttr(rt::kFixedAttr, b.getDenseI64ArrayAttr(fixed));
  frame = body.addArgument(pointer, b.getLoc());
  unpackArguments(entry, old, body.addArgument(pointer, b.getLoc()));
  auto capacity = LLVM::ConstantOp::create(b, b.getI64IntegerAttr(0));
  outgoing = LLVM::AllocaOp::create(b, pointer, b.getI64Type(), capacity);
  outgoingWords = 1;
  std::optional<int64_t> allKept;
  entry.walk([&](rt::KeepOp keep) {
    allKept = allKept.value_or(0) + getKeptBytes(keep);
  });
  if (allKept)
    kept = call("Keep", {frame, toWord(Size(*allKept).toValue(b))}, pointer);
  keptBytes = 0;
  entry.walk([&](Operation *op) {
    if (isa<rt::RTDialect>(op->getDialect()))
      lower(op);
  });
  capacity.setValueAttr(
      b.getI64IntegerAttr(static_cast<int64_t>(outgoingWords)));
}

void CallLowering::lowerDeviceCode(rt::DeviceCodeOp op) {
  b.setLoc(op.getLoc());
  b.setInsertionPoint(op);
  auto open = LLVM::LLVMFuncOp::create(
      b, op.getApi() == "cuda" ? "scullRtCuda" : "scullRtOpenCL",
      LLVM::LLVMFunctionType::get(pointer, {}));
  Type word = b.getI64Type();
  auto type = LLVM::LLVMStructType::getLiteral(
      b.getContext(), {pointer, pointer, word, word, word, pointer, pointer});
  auto code = LLVM::GlobalOp::create(b, type, /*isConstant=*/false,
                                     LLVM::Linkage::External,
                                     rt::kDeviceCodeSymbol, Attribute());
  b.createBlock(&code.getInitializerRegion());
  Value record = LLVM::ZeroOp::create(b, type);
  std::array<Value, 6> fields = {
      LLVM::AddressOfOp::create(b, open),
      getString(op.getImage()),
      LLVM::ConstantOp::create(b, word, std::ssize(op.getImage())),
      LLVM::ConstantOp::create(b, word, dispatches),
      LLVM::ConstantOp::create(b, word, keptBytes),
      getString(fixedMarks)};
  for (auto [index, field] : llvm::enumerate(fields))
    record =
        LLVM::InsertValueOp::create(b, record, field, ArrayRef<int64_t>(index));
  LLVM::ReturnOp::create(b, record);
  op.erase();
}

LogicalResult cpu::lowerRuntimeCalls(ModuleOp module,
                                     const LLVMTypeConverter &converter) {
  bool hasDevice = !module.getOps<rt::DeviceCodeOp>().empty();
  WalkResult walk = module.walk([&](Operation *op) -> WalkResult {
    if (!isa<rt::DispatchOp, rt::UploadOp>(op) || hasDevice)
      return success();
    return op->emitOpError("needs an rt.device_code in its module");
  });
  if (walk.wasInterrupted())
    return failure();
  auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
  for (func::FuncOp function : functions) {
    if (!rt::isLowered(function) || function->hasAttr(rt::kSweepAttr) ||
        function.isExternal())
      return function.emitOpError("is neither an entry function on buffers nor "
                                  "a kernel: run the earlier stages first");
    if (function->hasAttr(rt::kSignatureAttr)) {
      function->setAttr(rt::kEntryNameAttr, function.getNameAttr());
      function.setName(rt::getEntrySymbol(function.getName()));
    }
  }
  CallLowering lowering(module, converter);
  for (func::FuncOp function : functions) {
    if (function->hasAttr(rt::kKernelAttr))
      lowering.lowerKernel(function);
    else
      lowering.lowerEntry(function);
  }
  for (auto code :
       llvm::make_early_inc_range(module.getOps<rt::DeviceCodeOp>()))
    lowering.lowerDeviceCode(code);
  return success();
}
