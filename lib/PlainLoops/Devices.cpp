//===- Devices.cpp - What targets add to upstream's ops -------------------===//

#include "Lowering.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plain;

//===----------------------------------------------------------------------===//
// GPUs
//===----------------------------------------------------------------------===//

static Value buildShuffle(ImplicitLocOpBuilder &b, gpu::ShuffleOp op) {
  Type type = op.getValue().getType(), index = b.getIndexType(),
       bits = b.getIntegerType(type.getIntOrFloatBitWidth());
  Value offer = arith::IndexCastOp::create(
      b, index, b.createOrFold<arith::BitcastOp>(bits, op.getValue()));
  Value difference = arith::IndexCastOp::create(b, index, op.getOffset());
  Value taken = Host::call(b, "shuffle", {offer, difference}, index);
  return b.createOrFold<arith::BitcastOp>(
      type, arith::IndexCastOp::create(b, bits, taken));
}

/// A launch has one dimension.
static void expandThreadOp(Operation *op, SymbolTable &symbols) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  using Results = std::optional<SmallVector<Value>>;
  Results results =
      TypeSwitch<Operation *, Results>(op)
          .Case<gpu::BlockIdOp, gpu::ThreadIdOp>([&](auto id) -> Results {
            StringRef name = isa<gpu::BlockIdOp>(*id) ? "block" : "thread";
            return {{id.getDimension() == gpu::Dimension::x
                         ? Host::call(b, name, {}, b.getIndexType())
                         : Size(0).toValue(b)}};
          })
          .Case([&](gpu::BarrierOp) {
            Host::call(b, "barrier", {});
            return SmallVector<Value>();
          })
          .Case([&](gpu::ShuffleOp op) -> Results {
            return {
                {buildShuffle(b, op), arith::ConstantIntOp::create(b, 1, 1)}};
          })
          .Case([&](gpu::ReturnOp) {
            func::ReturnOp::create(b);
            return SmallVector<Value>();
          })
          .Case([&](memref::AllocOp alloc) -> Results {
            // Blocks run in turn, so all can have the same shared memory.
            OpBuilder detached(b.getContext());
            StringAttr name = symbols.insert(memref::GlobalOp::create(
                detached, b.getLoc(), "shared", b.getStringAttr("private"),
                alloc.getType(), b.getUnitAttr(), /*constant=*/false,
                b.getI64IntegerAttr(64)));
            return {{memref::GetGlobalOp::create(b, alloc.getType(), name)}};
          })
          .Default(std::nullopt);
  if (results)
    op->replaceAllUsesWith(*results);
  if (results ||
      (isa<gpu::GPUDialect>(op->getDialect()) && isOpTriviallyDead(op)))
    op->erase();
}

/// A fiber starts with no arguments, so they go through globals.
static void expandLaunch(Operation *launch, gpu::GPUFuncOp kernel,
                         ValueRange arguments, Value blocks, Value threads,
                         SymbolTable &symbols) {
  ImplicitLocOpBuilder b(launch->getLoc(), launch);
  OpBuilder detached(b.getContext());
  auto function =
      func::FuncOp::create(b.getLoc(), "thread", b.getFunctionType({}, {}));
  symbols.insert(function);
  auto body =
      ImplicitLocOpBuilder::atBlockEnd(b.getLoc(), function.addEntryBlock());
  LLVMTypeConverter converter(b.getContext());
  IRMapping values;
  for (auto [argument, own] :
       llvm::zip_equal(arguments, kernel.getArguments())) {
    Type type = converter.convertType(argument.getType());
    auto global = LLVM::GlobalOp::create(
        detached, b.getLoc(), type, /*isConstant=*/false,
        LLVM::Linkage::Internal, "argument", Attribute());
    symbols.insert(global);
    Value stored =
        UnrealizedConversionCastOp::create(b, type, argument).getResult(0);
    LLVM::StoreOp::create(b, stored, LLVM::AddressOfOp::create(b, global));
    Value loaded = LLVM::LoadOp::create(
        body, type, LLVM::AddressOfOp::create(body, global));
    values.map(own,
               UnrealizedConversionCastOp::create(body, own.getType(), loaded)
                   .getResult(0));
  }
  for (Operation &op : kernel.front())
    body.clone(op, values);
  function.walk([&](Operation *op) { expandThreadOp(op, symbols); });
  Value address = func::ConstantOp::create(b, function.getFunctionType(),
                                           function.getName());
  Host::call(b, "launch", {address, blocks, threads});
  launch->erase();
}

void plain::expandLaunches(ModuleOp module) {
  SmallVector<Operation *> launches;
  module.walk([&](Operation *op) {
    if (isa<gpu::LaunchOp, gpu::LaunchFuncOp>(op))
      launches.push_back(op);
  });
  AttrTypeReplacer oneMemory;
  oneMemory.addReplacement([](MemRefType type) {
    return MemRefType(MemRefType::Builder(type).setMemorySpace({}));
  });
  oneMemory.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                         /*replaceLocs=*/false,
                                         /*replaceTypes=*/true);
  SymbolTable symbols(module);
  for (Operation *op : launches) {
    if (auto call = dyn_cast<gpu::LaunchFuncOp>(op)) {
      expandLaunch(op,
                   cast<gpu::GPUFuncOp>(
                       SymbolTable::lookupSymbolIn(module, call.getKernel())),
                   call.getKernelOperands(), call.getGridSizeX(),
                   call.getBlockSizeX(), symbols);
      continue;
    }
    auto launch = cast<gpu::LaunchOp>(op);
    SmallVector<Value> arguments;
    OwningOpRef<gpu::GPUFuncOp> kernel =
        outlineKernelFunc(launch, "kernel", arguments);
    expandLaunch(op, *kernel, arguments, launch.getGridSizeX(),
                 launch.getBlockSizeX(), symbols);
  }
  for (auto kernels :
       llvm::make_early_inc_range(module.getOps<gpu::GPUModuleOp>())) {
    for (Operation &op : llvm::make_early_inc_range(*kernels.getBody()))
      if (!isa<gpu::GPUFuncOp>(op))
        op.moveBefore(kernels);
    kernels.erase();
  }
}

//===----------------------------------------------------------------------===//
// CPUs
//===----------------------------------------------------------------------===//

/// The attribute has the loop along the columns, the input and a panel's width.
/// The input's strides lead to the start of a panel, whose columns are dense.
void plain::unpackPanels(ModuleOp module) {
  module.walk([](linalg::GenericOp op) {
    auto panels = op->getAttrOfType<DenseI64ArrayAttr>("cpu.panels");
    if (!panels)
      return;
    OpOperand &input = op->getOpOperand(panels[1]);
    ImplicitLocOpBuilder b(op.getLoc(), op);
    auto layout = memref::ExtractStridedMetadataOp::create(b, input.get());
    Value all = memref::ReinterpretCastOp::create(
        b, layout.getBaseBuffer(), b.getIndexAttr(0),
        toFoldResults(b, Size(INT64_MAX / 16)), toFoldResults(b, Size(1)));
    b.setInsertionPointToStart(op.getBody());
    Size flat(b, layout.getOffset());
    for (auto [index, stride] :
         llvm::zip_equal(op.getMatchingIndexingMap(&input).getResults(),
                         layout.getStrides())) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      Size at =
          loop
              ? Size(b,
                     linalg::IndexOp::create(b, loop.getPosition()).getResult())
              : 0;
      Size column =
          loop && loop.getPosition() == panels[0] ? at % panels[2] : 0;
      flat = flat + (at - column) * Size(b, stride) + column;
    }
    op.getMatchingBlockArgument(&input).replaceAllUsesWith(
        loadFlat(b, all, flat));
  });
}
