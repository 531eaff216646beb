//===- Registration.cpp - GPUs as targets ---------------------------------===//

#include "scull/Target/GPU/Registration.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/RT/Transforms/Passes.h"
#include "scull/Support/OutputFile.h"
#include "scull/Target/CPU/Passes.h"
#include "scull/Target/Common/MathPasses.h"
#include "scull/Target/Common/Passes.h"
#include "scull/Target/GPU/Hardware.h"
#include "scull/Target/GPU/Passes.h"

using namespace mlir;
using namespace mlir::scull;
using simt::Api;

static simt::Hardware getDevice(const TargetOptions &options) {
  return llvm::cantFail(simt::Hardware::get(options.at(kArchOption)));
}

static void addScalarsStage(OpPassManager &passes,
                            const TargetOptions &options) {
  addMathPasses(passes, {.halves = getDevice(options).api == Api::OpenCL});
  passes.addNestedPass<func::FuncOp>(createCSEPass());
}

static void addThreadsStage(OpPassManager &passes,
                            const TargetOptions &options) {
  passes.addPass(createScullOutlineSweepsPass());
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createScullGPULineKernelsPass());
  // The second round is for the sweeps that combine partial results.
  for (int round = 0; round < 2; ++round) {
    functions.addPass(createScullGPUTilePass({options.at(kArchOption)}));
    functions.addPass(createScullGPUDistributePass({options.at(kArchOption)}));
  }
  functions.addPass(createCSEPass());
}

static void addKernelsStage(OpPassManager &passes, const TargetOptions &) {
  passes.addPass(createScullGPUOutlinePass());
  passes.addNestedPass<func::FuncOp>(createScullPlanMemoryPass());
  OpPassManager &kernels = passes.nest<gpu::GPUModuleOp>();
  kernels.addPass(createScullGPUNarrowIndicesPass());
  kernels.addPass(createCSEPass());
}

static void addBinaryStage(OpPassManager &passes,
                           const TargetOptions &options) {
  passes.addNestedPass<gpu::GPUModuleOp>(
      createScullGPUToLLVMPass({options.at(kArchOption)}));
  passes.addPass(createScullGPUSerializePass({options.at(kArchOption)}));
}

static void addLLVMStage(OpPassManager &passes, const TargetOptions &) {
  passes.addPass(createScullCPUToLLVMPass());
}

static LogicalResult writeKernels(const LoweredProgram &program, StringRef path,
                                  StringRef) {
  ModuleOp module = program.module;
  Location nowhere = UnknownLoc::get(module.getContext());
  auto all = module.getOps<rt::DeviceCodeOp>();
  if (all.empty())
    return emitError(nowhere, "the program is past the binary stage");
  if (llvm::Error error =
          deliverFiles(SourceFile{path.str(), (*all.begin()).getImage().str()}))
    return emitError(nowhere, llvm::toString(std::move(error)));
  return success();
}

namespace {
struct GPUTarget : Target {
  GPUTarget(StringRef name, Api api) : Target(name) {
    family = "gpu";
    options = {{kArchOption, "The oldest device to run on",
                simt::Hardware::getArchs(api)}};
    stages = {
        {"scalars", "arithmetic that the device has", addScalarsStage},
        {"threads", "launches, with the code of one thread", addThreadsStage},
        {"kernels", "kernels, launches and the arena", addKernelsStage},
        {"binary", "PTX or SPIR-V, and requests to run it", addBinaryStage},
        {"llvm", "the host's code, in the LLVM dialect", addLLVMStage}};
    scheduleKeys = {"slice", "tile", "registers"};
    summaryStage = "scalars";
    arenaStage = "kernels";
    allowsDonation = true;
    hasAdvancedOps = true;
  }

  /// A slice lives in the registers of one block, and the tile pass splits what
  /// is still too large. A block gets through one as fast as another kernel
  /// could be launched, so there need not be many.
  plan::Budget getBudget(const TargetOptions &chosen) const override {
    return {.sliceBytes = 320 << 10,
            .minSlices = 1,
            .minRunBytes = 128,
            .maxWholeElements =
                getDevice(chosen).maxThreads * simt::kMostElements,
            .guardsSizes = false,
            .preparesWeights = true,
            .productRows = 64};
  }

  std::optional<TilingSummary>
  summarize(plan::SweepOp sweep, const TargetOptions &chosen) const override {
    return simt::summarizeTiling(sweep, getDevice(chosen));
  }

  void registerDialects(DialectRegistry &registry) const override {
    registry.insert<gpu::GPUDialect, NVVM::NVVMDialect>();
    registerGPUDialectTranslation(registry);
    registerNVVMDialectTranslation(registry);
  }

  void registerPasses() const override { registerGPUPasses(); }
};
} // namespace

std::unique_ptr<Target> scull::createCUDATarget() {
  auto target = std::make_unique<GPUTarget>("cuda", Api::CUDA);
  target->runtimeDevice = kDLCUDA;
  target->emitters = {{.form = "ptx",
                       .extension = ".ptx",
                       .stage = "binary",
                       .isAssembly = true,
                       .write = writeKernels}};
  return target;
}

std::unique_ptr<Target> scull::createOpenCLTarget() {
  auto target = std::make_unique<GPUTarget>("opencl", Api::OpenCL);
  target->runtimeDevice = kDLOpenCL;
  target->emitters = {{.form = "spirv",
                       .extension = ".spv",
                       .stage = "binary",
                       .write = writeKernels}};
  // For the generator of SPIR-V.
  target->forks = true;
  return target;
}
