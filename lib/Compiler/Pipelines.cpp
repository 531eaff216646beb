//===- Pipelines.cpp - The named stages of compilation --------------------===//

#include "scull/Compiler/Pipelines.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"
#include "scull/Compiler/Plugins.h"
#include "scull/Conversion/Passes.h"
#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Dialect/Plan/Transforms/Passes.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/RT/Transforms/Passes.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Dialect/Scull/Transforms/Passes.h"
#include "scull/Planner/Passes.h"
#include "scull/Support/Text.h"
#include "scull/Target/CPU/Passes.h"
#include "scull/Target/GPU/Passes.h"
#include "scull/Target/GPU/Target.h"
#include "scull/Target/XPU/Passes.h"
#include "scull/Target/XPU/Target.h"

using namespace mlir;
using namespace mlir::scull;

static OpPassManager &onFunctions(OpPassManager &passes) {
  return passes.nest<func::FuncOp>();
}

static void addInputStage(OpPassManager &passes, const PipelineOptions &) {
  passes.addPass(createScullDifferentiatePass());
  passes.addPass(createScullInlinePass());
  OpPassManager &functions = onFunctions(passes);
  functions.addPass(createScullDecomposeExternalPass());
  functions.addPass(createScullRefineShapesPass());
}

static void addPrimitivesStage(OpPassManager &passes, const PipelineOptions &) {
  OpPassManager &functions = onFunctions(passes);
  functions.addPass(createScullDecomposePass());
  functions.addPass(createScullSimplifyPass());
}

static void addLinalgStage(OpPassManager &passes, const PipelineOptions &) {
  onFunctions(passes).addPass(createScullToLinalgPass());
}

static void addPlanner(OpPassManager &passes,
                       const ScullPlanKernelsPassOptions &budget) {
  OpPassManager &functions = onFunctions(passes);
  functions.addPass(createScullNormalizeLinalgPass());
  functions.addPass(createScullSplitDimsPass());
  functions.addPass(createScullPlanKernelsPass(budget));
}

static void addMath(OpPassManager &passes,
                    const ScullExpandMathPassOptions &options) {
  passes.addPass(createScullShareMathPass());
  onFunctions(passes).addPass(createScullExpandMathPass(options));
  passes.nest<LLVM::LLVMFuncOp>().addPass(createScullExpandMathPass(options));
}

static void addBuffersStage(OpPassManager &passes, const PipelineOptions &) {
  passes.addPass(createScullBufferizePass());
}

//===----------------------------------------------------------------------===//
// CPU
//===----------------------------------------------------------------------===//

static void addCPUPlanStage(OpPassManager &passes, const PipelineOptions &) {
  addPlanner(passes, {});
}

static void addCPUTilesStage(OpPassManager &passes,
                             const PipelineOptions &options) {
  OpPassManager &functions = onFunctions(passes);
  functions.addPass(createScullCPUSplitPhasesPass());
  functions.addPass(createScullCPUTilePass({options.isa}));
  // Not the canonicaliser, which may rewrite an accumulation past recognition.
  functions.addPass(createCSEPass());
}

static void addCPUKernelsStage(OpPassManager &passes,
                               const PipelineOptions &options) {
  onFunctions(passes).addPass(createScullCPUBlockSumsPass({options.isa}));
  passes.addPass(createScullOutlineKernelsPass());
  onFunctions(passes).addPass(createScullPlanMemoryPass());
}

static void addCPUVectorsStage(OpPassManager &passes,
                               const PipelineOptions &options) {
  OpPassManager &functions = onFunctions(passes);
  functions.addPass(createScullCPUVectorizePass({options.isa}));
  functions.addPass(createCanonicalizerPass(
      GreedyRewriteConfig()
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)));
  addMath(passes, {});
  passes.addPass(createScullCPUSplitMasksPass({options.isa}));
  onFunctions(passes).addPass(createCSEPass());
}

static void addLLVMStage(OpPassManager &passes, const PipelineOptions &) {
  passes.addPass(createScullCPUToLLVMPass());
}

//===----------------------------------------------------------------------===//
// XPU
//===----------------------------------------------------------------------===//

static void addXPUPlanStage(OpPassManager &passes,
                            const PipelineOptions &options) {
  // A slice lives in the local memory of one cluster, where inputs take two
  // arrays each and outputs need room too. The tile pass splits what is still
  // too large.
  // That pass also reports an unknown arch.
  xpu::Target target = llvm::expectedToOptional(xpu::Target::get(options.arch))
                           .value_or(xpu::Target{.clusters = 1});
  addPlanner(passes, {.sliceBudget = target.cores * target.localBudget / 2,
                      .minSlices = target.clusters,
                      .minRun = 512,
                      .guardSizes = false});
}

static void addXPUScalarsStage(OpPassManager &passes, const PipelineOptions &) {
  OpPassManager &functions = onFunctions(passes);
  functions.addPass(createScullExpandMathPass());
  functions.addPass(createScullXPULegalizePass());
  functions.addPass(createCSEPass());
}

static void addXPUTilesStage(OpPassManager &passes,
                             const PipelineOptions &options) {
  OpPassManager &functions = onFunctions(passes);
  // The second round is for the sweeps that combine partial results.
  for (int round = 0; round < 2; ++round) {
    functions.addPass(createScullXPUTilePass({options.arch}));
    functions.addPass(createScullXPUDistributePass({options.arch}));
    functions.addPass(createCSEPass());
    functions.addPass(createScullXPUReducePass({options.arch}));
  }
  functions.addPass(createCSEPass());
}

static void addXPUVectorsStage(OpPassManager &passes, const PipelineOptions &) {
  onFunctions(passes).addPass(createScullXPUVectorizePass());
}

static void addXPUTransfersStage(OpPassManager &passes,
                                 const PipelineOptions &) {
  OpPassManager &functions = onFunctions(passes);
  functions.addPass(createScullXPUDoubleBufferPass());
  functions.addPass(createScullXPUInsertDMAPass());
  functions.addPass(createCSEPass());
}

static void addXPUKernelsStage(OpPassManager &passes,
                               const PipelineOptions &options) {
  passes.addPass(createScullXPUOutlinePass());
  // Only the launcher is left in the functions.
  onFunctions(passes).addPass(createCanonicalizerPass());
  onFunctions(passes).addPass(createScullPlanMemoryPass());
  passes.nest<xpu::KernelOp>().addPass(
      createScullXPUAllocatePass({options.arch}));
}

static void addXPUFencesStage(OpPassManager &passes, const PipelineOptions &) {
  passes.nest<xpu::KernelOp>().addPass(createScullXPUPlaceFencesPass());
}

//===----------------------------------------------------------------------===//
// GPU
//===----------------------------------------------------------------------===//

static void addGPUPlanStage(OpPassManager &passes,
                            const PipelineOptions &options) {
  // A slice lives in the registers of one block, and the tile pass splits what
  // is still too large. A block gets through one as fast as another kernel
  // could be launched, so there need not be many. That pass also reports an
  // unknown arch.
  simt::Target target =
      llvm::expectedToOptional(simt::Target::get(options.arch))
          .value_or(simt::Target());
  addPlanner(passes, {.sliceBudget = 320 << 10,
                      .minSlices = 1,
                      .minRun = 128,
                      .maxWhole = target.maxThreads * simt::kMostElements,
                      .guardSizes = false});
}

static void addGPUScalarsStage(OpPassManager &passes,
                               const PipelineOptions &options) {
  addMath(passes, {.halves = StringRef(options.arch).starts_with("opencl")});
  onFunctions(passes).addPass(createCSEPass());
}

static void addGPUThreadsStage(OpPassManager &passes,
                               const PipelineOptions &options) {
  OpPassManager &functions = onFunctions(passes);
  // The second round is for the sweeps that combine partial results.
  for (int round = 0; round < 2; ++round) {
    functions.addPass(createScullGPUTilePass({options.arch}));
    functions.addPass(createScullGPUDistributePass({options.arch}));
  }
  functions.addPass(createCSEPass());
}

static void addGPUKernelsStage(OpPassManager &passes, const PipelineOptions &) {
  passes.addPass(createScullGPUOutlinePass());
  onFunctions(passes).addPass(createScullPlanMemoryPass());
  OpPassManager &kernels = passes.nest<gpu::GPUModuleOp>();
  kernels.addPass(createScullGPUNarrowIndicesPass());
  kernels.addPass(createCSEPass());
}

static void addGPUBinaryStage(OpPassManager &passes,
                              const PipelineOptions &options) {
  passes.nest<gpu::GPUModuleOp>().addPass(
      createScullGPUToLLVMPass({options.arch}));
  passes.addPass(createScullGPUSerializePass({options.arch}));
}

//===----------------------------------------------------------------------===//
// Pipelines
//===----------------------------------------------------------------------===//

ArrayRef<Stage> scull::getStages(Backend backend) {
  constexpr Stage kInput = {
      "input", "derivatives expanded, calls inlined, shapes refined",
      addInputStage};
  constexpr Stage kPrimitives = {
      "primitives", "framework ops decomposed, and the graph simplified",
      addPrimitivesStage};
  constexpr Stage kLinalg = {"linalg", "linalg on tensors", addLinalgStage};
  constexpr Stage kBuffers = {"buffers", "sweeps on memrefs", addBuffersStage};
  static constexpr std::array<Stage, 9> cpu = {{
      kInput,
      kPrimitives,
      kLinalg,
      {"plan", "sweeps and their phases", addCPUPlanStage},
      kBuffers,
      {"tiles", "parallel tasks and slices", addCPUTilesStage},
      {"kernels", "kernels, launches and the arena", addCPUKernelsStage},
      {"vectors", "loops over vectors", addCPUVectorsStage},
      {"llvm", "the LLVM dialect", addLLVMStage},
  }};
  static constexpr std::array<Stage, 11> xpu = {{
      kInput,
      kPrimitives,
      kLinalg,
      {"plan", "sweeps and their phases", addXPUPlanStage},
      kBuffers,
      {"scalars", "arithmetic that the device has", addXPUScalarsStage},
      {"tiles", "each core's tiles, and exchanges", addXPUTilesStage},
      {"vectors", "loops over vectors", addXPUVectorsStage},
      {"transfers", "double-buffered DMA", addXPUTransfersStage},
      {"kernels", "kernels, launches and their memory", addXPUKernelsStage},
      {"fences", "kernels with fences", addXPUFencesStage},
  }};
  static constexpr std::array<Stage, 10> gpu = {{
      kInput,
      kPrimitives,
      kLinalg,
      {"plan", "sweeps and their phases", addGPUPlanStage},
      kBuffers,
      {"scalars", "arithmetic that the device has", addGPUScalarsStage},
      {"threads", "launches, with the code of one thread", addGPUThreadsStage},
      {"kernels", "kernels, launches and the arena", addGPUKernelsStage},
      {"binary", "PTX or SPIR-V, and requests to run it", addGPUBinaryStage},
      {"llvm", "the host's code, in the LLVM dialect", addLLVMStage},
  }};
  return std::array<ArrayRef<Stage>, 3>{cpu, xpu,
                                        gpu}[static_cast<size_t>(backend)];
}

llvm::Expected<ArrayRef<Stage>> scull::getStagesUpTo(Backend backend,
                                                     StringRef last) {
  ArrayRef<Stage> stages = getStages(backend);
  auto names = llvm::map_to_vector(stages, std::mem_fn(&Stage::name));
  const auto *found = llvm::find(names, last);
  if (found == names.end())
    return makeError("unknown stage '{0}': the stages are {1}", last,
                     llvm::join(names, ", "));
  return stages.take_front(found - names.begin() + 1);
}

void scull::addStage(OpPassManager &passes, Backend backend, const Stage &stage,
                     const PipelineOptions &options) {
  stage.addPasses(passes, options);
  if (options.isExtended)
    addExtensions(passes, backend, stage.name);
}

void scull::registerDialects(DialectRegistry &registry) {
  registry
      .insert<ScullDialect, plan::PlanDialect, rt::RTDialect, xpu::XPUDialect,
              affine::AffineDialect, arith::ArithDialect,
              cf::ControlFlowDialect, func::FuncDialect, gpu::GPUDialect,
              NVVM::NVVMDialect, linalg::LinalgDialect, LLVM::LLVMDialect,
              math::MathDialect, memref::MemRefDialect, scf::SCFDialect,
              tensor::TensorDialect, ub::UBDialect, vector::VectorDialect>();
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  getPluginDialects().appendTo(registry);
}

namespace {
template <typename Derived>
struct StagedOptions : PassPipelineOptions<Derived> {
  using Text = mlir::detail::PassOptions::Option<std::string>;
  Text compileTo{*this, "compile-to", llvm::cl::desc("The last stage to run")};
};

struct CPUOptions : StagedOptions<CPUOptions> {
  static constexpr Backend kBackend = Backend::CPU;
  PipelineOptions get() const { return {.isa = isa}; }
  Text isa{*this, "isa", llvm::cl::init("host"),
           llvm::cl::desc("The vector unit: host, sse, avx2, avx512 or neon")};
};

struct XPUOptions : StagedOptions<XPUOptions> {
  static constexpr Backend kBackend = Backend::XPU;
  PipelineOptions get() const { return {.arch = arch}; }
  Text arch{*this, "arch", llvm::cl::init("xpu2"),
            llvm::cl::desc("The device: xpu2 or xpu3")};
};

struct GPUOptions : StagedOptions<GPUOptions> {
  static constexpr Backend kBackend = Backend::GPU;
  PipelineOptions get() const { return {.arch = arch}; }
  Text arch{
      *this, "arch", llvm::cl::init(simt::Target::kDefaultCUDA.str()),
      llvm::cl::desc("The device: sm_75 or later, opencl or opencl-warp32")};
};
} // namespace

template <typename Options>
static void registerPipeline(StringRef name, StringRef description) {
  registerPassPipeline(
      name, description,
      [](OpPassManager &passes, StringRef text,
         function_ref<LogicalResult(const Twine &)> fail) {
        Options options;
        options.compileTo = getStages(Options::kBackend).back().name.str();
        if (failed(options.parseFromString(text)))
          return failure();
        auto stages = getStagesUpTo(Options::kBackend, options.compileTo);
        if (!stages)
          return fail(llvm::toString(stages.takeError()));
        for (const Stage &stage : *stages)
          addStage(passes, Options::kBackend, stage, options.get());
        return success();
      },
      [](function_ref<void(const mlir::detail::PassOptions &)> describe) {
        describe(Options());
      });
}

void scull::registerPassesAndPipelines() {
  registerScullPasses();
  registerConversionPasses();
  registerPlannerPasses();
  registerPlanPasses();
  registerRTPasses();
  registerCPUPasses();
  registerGPUPasses();
  registerXPUPasses();
  registerPipeline<CPUOptions>("scull-cpu-pipeline",
                               "Compile to the LLVM dialect, for a CPU");
  registerPipeline<GPUOptions>(
      "scull-gpu-pipeline", "Compile to PTX or SPIR-V, and code for its host");
  registerPipeline<XPUOptions>("scull-xpu-pipeline",
                               "Compile to the xpu dialect, for a Kunlun XPU");
}
