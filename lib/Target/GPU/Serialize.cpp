//===- Serialize.cpp - Replace the kernels by their PTX or SPIR-V ---------===//

#include "scull/Target/GPU/Passes.h"

#include "SPIRVIntegers.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/ChildProcess.h"
#include "scull/Support/Machine.h"
#include "scull/Target/GPU/Hardware.h"
#include "llvm/Support/TargetSelect.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLGPUSERIALIZEPASS
#include "scull/Target/GPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::simt;

static llvm::Expected<std::string> generate(llvm::Module &module, Api api,
                                            StringRef arch) {
  [[maybe_unused]] static bool initialized = [] {
    for (auto initialize :
         {LLVMInitializeNVPTXTargetInfo, LLVMInitializeNVPTXTarget,
          LLVMInitializeNVPTXTargetMC, LLVMInitializeNVPTXAsmPrinter,
          LLVMInitializeSPIRVTargetInfo, LLVMInitializeSPIRVTarget,
          LLVMInitializeSPIRVTargetMC, LLVMInitializeSPIRVAsmPrinter})
      initialize();
    return true;
  }();
  bool isCUDA = api == Api::CUDA;
  auto machine = createMachine(
      llvm::Triple(isCUDA             ? "nvptx64-nvidia-cuda"
                   : arch == "opencl" ? "spirv64v1.2-unknown-unknown"
                                      : "spirv64v1.3-unknown-unknown"),
      isCUDA ? arch : "", "");
  if (!machine)
    return machine.takeError();
  // LLVM would make intrinsics of plain arithmetic, which drivers then lack.
  if (!isCUDA)
    (*machine)->setOptLevel(llvm::CodeGenOptLevel::None);
  // The driver optimises again, and SPIR-V lacks some of what instcombine
  // makes.
  if (llvm::Error error = runFunctionPasses(
          module, **machine,
          isCUDA ? "early-cse,instcombine<no-verify-fixpoint>,simplifycfg"
                 : "instsimplify,early-cse,adce"))
    return error;
  if (isCUDA)
    return emitFile(module, **machine, llvm::CodeGenFileType::AssemblyFile);
  rewriteIntegersForSPIRV(module);
  // LLVM's SPIR-V generator keeps the labels of blocks in a static table, and
  // gives a later module stale ones: llvm-project#160613.
  ChildProcess generator([&] {
    return emitFile(module, **machine, llvm::CodeGenFileType::ObjectFile);
  });
  return generator.finish();
}

static StringRef spell(Api api) { return api == Api::CUDA ? "cuda" : "opencl"; }

static LogicalResult toDispatch(gpu::LaunchFuncOp launch) {
  std::optional<int64_t> threads = getConstantIntValue(launch.getBlockSizeX());
  SmallVector<Value> arguments = launch.getKernelOperands();
  for (Value &argument : arguments)
    if (auto cast = argument.getDefiningOp<memref::MemorySpaceCastOp>())
      argument = cast.getSource();
  if (!threads)
    return launch.emitOpError("must have a constant number of threads");
  ImplicitLocOpBuilder b(launch.getLoc(), launch);
  rt::DispatchOp::create(b, launch.getKernelName().getValue(),
                         launch.getGridSizeX(), *threads, arguments);
  launch.erase();
  return success();
}

namespace {
struct SerializePass : scull::impl::ScullGPUSerializePassBase<SerializePass> {
  using Base::Base;

  LogicalResult serialize(gpu::GPUModuleOp kernels, Api api) {
    for (auto kernel : kernels.getOps<LLVM::LLVMFuncOp>())
      if (!kernel.isExternal() &&
          kernel.getLinkage() != LLVM::Linkage::Internal &&
          (kernel.getCConv() == LLVM::CConv::SPIR_KERNEL) !=
              (api == Api::OpenCL))
        return emitError(kernels.getLoc(),
                         "the kernels are already lowered for another target");
    llvm::LLVMContext context;
    std::unique_ptr<llvm::Module> module =
        translateModuleToLLVMIR(kernels, context, "scull");
    if (!module)
      return failure();
    llvm::Expected<std::string> image = generate(*module, api, arch);
    if (!image)
      return emitError(kernels.getLoc(), llvm::toString(image.takeError()));
    ImplicitLocOpBuilder b(kernels.getLoc(), kernels);
    rt::DeviceCodeOp::create(b, spell(api), *image);
    kernels.erase();
    return success();
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<Hardware> target = Hardware::get(arch, module.getLoc());
    if (failed(target) || module
                              .walk([](gpu::LaunchFuncOp launch) {
                                return WalkResult(toDispatch(launch));
                              })
                              .wasInterrupted())
      return signalPassFailure();
    for (auto code : module.getOps<rt::DeviceCodeOp>())
      if (code.getApi() != spell(target->api)) {
        emitError(code.getLoc(), "the kernels are already compiled for ")
            << code.getApi();
        return signalPassFailure();
      }
    for (auto kernels :
         llvm::make_early_inc_range(module.getOps<gpu::GPUModuleOp>()))
      if (failed(serialize(kernels, target->api)))
        return signalPassFailure();
    module->removeAttr(gpu::GPUDialect::getContainerModuleAttrName());
    module.walk([](memref::MemorySpaceCastOp cast) {
      if (cast->use_empty())
        cast.erase();
    });
  }
};
} // namespace
