//===- Pipelines.cpp - The named stages of compilation --------------------===//

#include "scull/Compiler/Pipelines.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"
#include "scull/Conversion/Passes.h"
#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Dialect/Plan/Transforms/Passes.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/RT/Transforms/Passes.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Dialect/Scull/Transforms/Passes.h"
#include "scull/Support/OutputFile.h"
#include "scull/Support/Text.h"
#include "scull/Target/CPU/Passes.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace mlir::scull;

static OpPassManager &onFunctions(OpPassManager &passes) {
  return passes.nest<func::FuncOp>();
}

static void addInputStage(OpPassManager &passes, const PipelineOptions &) {
  passes.addPass(createScullDifferentiatePass());
  passes.addPass(createScullInlinePass());
  onFunctions(passes).addPass(createScullRefineShapesPass());
}

static void addPrimitivesStage(OpPassManager &passes, const PipelineOptions &) {
  OpPassManager &functions = onFunctions(passes);
  functions.addPass(createScullDecomposePass());
  functions.addPass(createScullSimplifyPass());
}

static void addLinalgStage(OpPassManager &passes, const PipelineOptions &) {
  onFunctions(passes).addPass(createScullToLinalgPass());
}

static void addPlanStage(OpPassManager &passes, const PipelineOptions &) {
  OpPassManager &functions = onFunctions(passes);
  functions.addPass(createScullNormalizeLinalgPass());
  functions.addPass(createScullSplitDimsPass());
  functions.addPass(createScullPlanKernelsPass());
}

static void addBuffersStage(OpPassManager &passes, const PipelineOptions &) {
  passes.addPass(createScullBufferizePass());
}

static void addTilesStage(OpPassManager &passes,
                          const PipelineOptions &options) {
  OpPassManager &functions = onFunctions(passes);
  functions.addPass(createScullCPUTilePass({options.isa}));
  // Not the canonicaliser, which may rewrite an accumulation past recognition.
  functions.addPass(createCSEPass());
}

static void addKernelsStage(OpPassManager &passes,
                            const PipelineOptions &options) {
  onFunctions(passes).addPass(createScullCPUBlockSumsPass({options.isa}));
  passes.addPass(createScullOutlineKernelsPass());
  onFunctions(passes).addPass(createScullPlanMemoryPass());
}

static void addVectorsStage(OpPassManager &passes,
                            const PipelineOptions &options) {
  OpPassManager &functions = onFunctions(passes);
  functions.addPass(createScullCPUVectorizePass({options.isa}));
  functions.addPass(createCanonicalizerPass(
      GreedyRewriteConfig()
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)));
  functions.addPass(createScullExpandMathPass());
  functions.addPass(createCSEPass());
}

static void addLLVMStage(OpPassManager &passes, const PipelineOptions &) {
  passes.addPass(createScullCPUToLLVMPass());
}

ArrayRef<Stage> scull::getCPUStages() {
  static constexpr std::array<Stage, 9> stages = {{
      {"input", "derivatives expanded, calls inlined, shapes refined",
       addInputStage},
      {"primitives", "framework ops decomposed, and the graph simplified",
       addPrimitivesStage},
      {"linalg", "linalg on tensors", addLinalgStage},
      {"plan", "sweeps and their stages", addPlanStage},
      {"buffers", "sweeps on memrefs", addBuffersStage},
      {"tiles", "parallel tasks and slices", addTilesStage},
      {"kernels", "kernels, launches and the arena", addKernelsStage},
      {"vectors", "loops over vectors", addVectorsStage},
      {"llvm", "the LLVM dialect", addLLVMStage},
  }};
  return stages;
}

llvm::Expected<ArrayRef<Stage>> scull::getCPUStagesUpTo(StringRef last) {
  auto names = llvm::map_to_vector(getCPUStages(), std::mem_fn(&Stage::name));
  const auto *found = llvm::find(names, last);
  if (found == names.end())
    return makeError("unknown stage '{0}': the stages are {1}", last,
                     llvm::join(names, ", "));
  return getCPUStages().take_front(found - names.begin() + 1);
}

static llvm::Error dump(ModuleOp module, StringRef folder, const Stage &stage) {
  if (std::error_code code = llvm::sys::fs::create_directories(folder))
    return makeError("cannot write '{0}': {1}", folder, code.message());
  llvm::Expected<OutputFile> file = OutputFile::create(
      llvm::formatv("{0}/{1}-{2}.mlir", folder, &stage - getCPUStages().data(),
                    stage.name)
          .str());
  if (!file)
    return file.takeError();
  std::string text;
  llvm::raw_string_ostream(text) << module << '\n';
  if (llvm::Error error = file->write({text}))
    return error;
  return file->commit();
}

LogicalResult scull::runStages(ModuleOp module, ArrayRef<Stage> stages,
                               const PipelineOptions &options) {
  StringRef folder = std::getenv("SCULL_DUMP_DIR");
  for (const Stage &stage : stages) {
    PassManager passes(module.getContext());
    passes.enableVerifier(!StringRef(std::getenv("SCULL_VERIFY_EACH")).empty());
    stage.addPasses(passes, options);
    if (failed(passes.run(module)))
      return failure();
    if (!folder.empty())
      if (llvm::Error error = dump(module, folder, stage))
        return emitError(UnknownLoc::get(module.getContext()),
                         llvm::toString(std::move(error)));
  }
  return success();
}

void scull::registerDialects(DialectRegistry &registry) {
  registry.insert<ScullDialect, plan::PlanDialect, rt::RTDialect,
                  affine::AffineDialect, arith::ArithDialect,
                  cf::ControlFlowDialect, func::FuncDialect,
                  linalg::LinalgDialect, LLVM::LLVMDialect, math::MathDialect,
                  memref::MemRefDialect, scf::SCFDialect, tensor::TensorDialect,
                  ub::UBDialect, vector::VectorDialect>();
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
}

namespace {
struct CPUPipelineOptions : PassPipelineOptions<CPUPipelineOptions> {
  Option<std::string> isa{
      *this, "isa", llvm::cl::init("host"),
      llvm::cl::desc("The vector unit: host, sse, avx2, avx512 or neon")};
  Option<std::string> compileTo{*this, "compile-to", llvm::cl::init("llvm"),
                                llvm::cl::desc("The last stage to run")};
};
} // namespace

void scull::registerPassesAndPipelines() {
  registerScullPasses();
  registerConversionPasses();
  registerPlanPasses();
  registerRTPasses();
  registerCPUPasses();
  registerPassPipeline(
      "scull-cpu-pipeline", "Compile to the LLVM dialect, for a CPU",
      [](OpPassManager &passes, StringRef text,
         function_ref<LogicalResult(const Twine &)> fail) {
        CPUPipelineOptions options;
        if (failed(options.parseFromString(text)))
          return failure();
        auto stages = getCPUStagesUpTo(options.compileTo);
        if (!stages)
          return fail(llvm::toString(stages.takeError()));
        for (const Stage &stage : *stages)
          stage.addPasses(passes, {options.isa});
        return success();
      },
      [](function_ref<void(const mlir::detail::PassOptions &)> describe) {
        describe(CPUPipelineOptions());
      });
}
