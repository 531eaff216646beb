//===- Outline.cpp - Turn launches into a module of kernels ---------------===//

#include "scull/Target/GPU/Passes.h"

#include "Tiling.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scull/Support/HostOps.h"
#include "scull/Support/Location.h"
#include "scull/Target/Common/Outliner.h"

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

/// Constants start in the host's memory.
static void upload(memref::GetGlobalOp constant) {
  ImplicitLocOpBuilder b(constant.getLoc(), constant->getNextNode());
  auto copy = rt::UploadOp::create(b, constant.getType(), constant);
  constant.getResult().replaceAllUsesExcept(copy, copy);
}

/// The host of a GPU runs no kernels, and its code is lowered last.
static WalkResult refuseHostWork(Operation *op) {
  auto function = dyn_cast<LLVM::LLVMFuncOp>(op);
  if (isa<rt::TasksOp, rt::LaunchOp>(op) ||
      (function && function.getLinkage() != LLVM::Linkage::Internal))
    return op->emitOpError("cannot run on a GPU");
  return success();
}

namespace {
class LaunchOutliner : public Outliner {
public:
  using Outliner::Outliner;

private:
  bool isParallel(Operation *op) const override {
    return isa<gpu::LaunchOp>(op);
  }

  OwningOpRef<Operation *> buildKernel(Operation *op, ArrayRef<Value> arguments,
                                       int64_t number) override {
    SmallVector<std::string> name = {"kernel_" + std::to_string(number)};
    llvm::append_range(name, nameFirstOps(op->getLoc()));
    SmallVector<Value> operands(arguments);
    return outlineKernelFunc(cast<gpu::LaunchOp>(op), llvm::join(name, "_"),
                             operands)
        .getOperation();
  }

  void buildLaunch(ImplicitLocOpBuilder &b, Operation *op, Operation *kernel,
                   ArrayRef<Value> arguments) override {
    auto launch = cast<gpu::LaunchOp>(op);
    gpu::LaunchFuncOp::create(
        b, cast<gpu::GPUFuncOp>(kernel), launch.getGridSizeOperandValues(),
        launch.getBlockSizeOperandValues(), Value(), arguments);
  }
};

struct OutlinePass : scull::impl::ScullGPUOutlinePassBase<OutlinePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!module.getOps<gpu::GPUModuleOp>().empty() ||
        !module.getOps<rt::DeviceCodeOp>().empty() ||
        module.lookupSymbol(rt::kDeviceCodeSymbol))
      return;
    if (module.walk<WalkOrder::PreOrder>(refuseHostWork).wasInterrupted())
      return signalPassFailure();
    IRRewriter b(&getContext());
    auto kernels = gpu::GPUModuleOp::create(b, module.getLoc(), "kernels");
    SymbolTable(module).insert(kernels);
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                    b.getUnitAttr());
    // These are from scull-share-math.
    for (auto shared :
         llvm::make_early_inc_range(module.getOps<LLVM::LLVMFuncOp>()))
      shared->moveBefore(kernels.getBody(), kernels.getBody()->end());
    // What nothing needs would otherwise become an argument.
    for (auto function : module.getOps<func::FuncOp>())
      (void)runRegionDCE(b, function->getRegions());
    if (failed(LaunchOutliner(kernels).run(module)))
      return signalPassFailure();
    for (auto function : module.getOps<func::FuncOp>())
      llvm::for_each(getHostOps<memref::GetGlobalOp>(function), upload);
    SymbolTable symbols(kernels);
    for (auto kernel : kernels.getOps<gpu::GPUFuncOp>())
      declareSharedMemory(kernel, symbols);
  }
};
} // namespace
