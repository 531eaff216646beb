//===- Outline.cpp - Turn launches into a module of kernels ---------------===//

#include "scull/Target/GPU/Passes.h"

#include "Tiling.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scull/Support/Location.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLGPUOUTLINEPASS
#include "scull/Target/GPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;
using namespace mlir::scull::simt;

/// Only OpenCL's kernels could take shared memory as arguments. PoCL gives each
/// block its own copy only if the name starts with the kernel's, as clang's do.
static void declareSharedMemory(gpu::GPUFuncOp kernel, SymbolTable &symbols) {
  for (auto alloc :
       llvm::make_early_inc_range(kernel.getOps<memref::AllocOp>())) {
    ImplicitLocOpBuilder b(alloc.getLoc(), kernel.getContext());
    auto global = memref::GlobalOp::create(
        b, (kernel.getName() + ".shared").str(), b.getStringAttr("private"),
        alloc.getType(), b.getUnitAttr(),
        /*constant=*/false, b.getI64IntegerAttr(kAccessBytes));
    StringAttr name = symbols.insert(global);
    b.setInsertionPoint(alloc);
    alloc->replaceAllUsesWith(
        memref::GetGlobalOp::create(b, alloc.getType(), name));
    alloc.erase();
  }
}

static void outline(gpu::LaunchOp launch, SymbolTable &symbols, size_t number) {
  (void)sinkOperationsIntoLaunchOp(launch, llvm::IsaPred<arith::ConstantOp>);
  SmallVector<Value> operands;
  SmallVector<std::string> name = {"kernel_" + std::to_string(number)};
  llvm::append_range(name, nameFirstOps(launch.getLoc()));
  gpu::GPUFuncOp kernel =
      outlineKernelFunc(launch, llvm::join(name, "_"), operands);
  symbols.insert(kernel);
  declareSharedMemory(kernel, symbols);
  ImplicitLocOpBuilder b(launch.getLoc(), launch);
  // No buffer that a kernel writes overlaps another, since a GPU's results
  // never overwrite its arguments. PTX then reads through the read-only cache.
  for (BlockArgument argument : kernel.getArguments()) {
    if (!isa<MemRefType>(argument.getType()))
      continue;
    kernel.setArgAttr(argument.getArgNumber(), "llvm.noalias", b.getUnitAttr());
    if (llvm::all_of(argument.getUsers(),
                     llvm::IsaPred<memref::LoadOp, vector::LoadOp>))
      kernel.setArgAttr(argument.getArgNumber(), "llvm.readonly",
                        b.getUnitAttr());
  }
  gpu::LaunchFuncOp::create(b, kernel, launch.getGridSizeOperandValues(),
                            launch.getBlockSizeOperandValues(), Value(),
                            operands);
  launch.erase();
}

static WalkResult refuseOtherTargets(Operation *op) {
  // These are from scull-share-math.
  if (auto function = dyn_cast<LLVM::LLVMFuncOp>(op);
      isa<LLVM::CallOp, LLVM::ExtractValueOp>(op) ||
      (function && function.getLinkage() == LLVM::Linkage::Internal))
    return WalkResult::skip();
  if (!isa<rt::TasksOp, rt::LaunchOp>(op) &&
      !llvm::is_contained({"llvm", "xpu"}, op->getName().getDialectNamespace()))
    return success();
  return emitError(op->getLoc(),
                   "the program is already lowered for another target");
}

namespace {
struct OutlinePass : scull::impl::ScullGPUOutlinePassBase<OutlinePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!module.getOps<gpu::GPUModuleOp>().empty() ||
        !module.getOps<rt::DeviceCodeOp>().empty() ||
        module.lookupSymbol(rt::kDeviceCodeSymbol))
      return;
    if (module.walk<WalkOrder::PreOrder>(refuseOtherTargets).wasInterrupted())
      return signalPassFailure();
    IRRewriter b(&getContext());
    auto kernels = gpu::GPUModuleOp::create(b, module.getLoc(), "kernels");
    SymbolTable(module).insert(kernels);
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                    b.getUnitAttr());
    SymbolTable symbols(kernels);
    for (auto shared :
         llvm::make_early_inc_range(module.getOps<LLVM::LLVMFuncOp>())) {
      shared->remove();
      symbols.insert(shared);
    }
    size_t count = 0;
    for (auto function : module.getOps<func::FuncOp>()) {
      // What nothing needs would otherwise become an argument.
      (void)runRegionDCE(b, function->getRegions());
      for (auto launch :
           llvm::make_early_inc_range(function.getOps<gpu::LaunchOp>()))
        outline(launch, symbols, count++);
    }
  }
};
} // namespace
