//===- Registration.cpp - An XPU as a target ------------------------------===//

#include "scull/Target/XPU/Registration.h"

#include "Simulation.h"
#include "mlir/Transforms/Passes.h"
#include "scull/Conversion/Passes.h"
#include "scull/Dialect/RT/Transforms/Passes.h"
#include "scull/Support/OutputFile.h"
#include "scull/Target/Common/Passes.h"
#include "scull/Target/XPU/Emit.h"
#include "scull/Target/XPU/Passes.h"
#include "scull/Target/XPU/Summary.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace mlir::scull;

static xpu::Hardware getDevice(const TargetOptions &options) {
  return llvm::cantFail(xpu::Hardware::get(options.at(kArchOption)));
}

static void addScalarsStage(OpPassManager &passes, const TargetOptions &) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createScullExpandMathPass());
  functions.addPass(createScullXPULegalizePass());
  functions.addPass(createCSEPass());
}

static void addTilesStage(OpPassManager &passes, const TargetOptions &options) {
  const std::string &arch = options.at(kArchOption);
  passes.addNestedPass<func::FuncOp>(createScullXPUProductsPass());
  passes.addNestedPass<func::FuncOp>(createScullXPULineKernelsPass({arch}));
  passes.addPass(createScullOutlineSweepsPass());
  OpPassManager &functions = passes.nest<func::FuncOp>();
  // The second round is for the sweeps that combine partial results.
  for (int round = 0; round < 2; ++round) {
    functions.addPass(createScullXPUTilePass({arch}));
    functions.addPass(createScullXPUDistributePass({arch}));
    functions.addPass(createCSEPass());
    functions.addPass(createScullXPUReducePass({arch}));
  }
  functions.addPass(createCSEPass());
}

static void addVectorsStage(OpPassManager &passes, const TargetOptions &) {
  passes.addNestedPass<func::FuncOp>(createScullXPUVectorizePass());
}

static void addTransfersStage(OpPassManager &passes, const TargetOptions &) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createScullXPUDoubleBufferPass());
  functions.addPass(createScullXPUInsertDMAPass());
  functions.addPass(createCSEPass());
}

static void addKernelsStage(OpPassManager &passes,
                            const TargetOptions &options) {
  passes.addPass(createScullXPUOutlinePass());
  // Only the launcher is left in the functions.
  passes.addNestedPass<func::FuncOp>(createCanonicalizerPass());
  passes.addNestedPass<func::FuncOp>(createScullPlanMemoryPass());
  passes.addNestedPass<xpu::KernelOp>(
      createScullXPUAllocatePass({options.at(kArchOption)}));
}

static void addFencesStage(OpPassManager &passes, const TargetOptions &) {
  passes.addNestedPass<xpu::KernelOp>(createScullXPUPlaceFencesPass());
}

static LogicalResult report(const LoweredProgram &program, llvm::Error error) {
  return emitError(UnknownLoc::get(program.module->getContext()),
                   llvm::toString(std::move(error)));
}

static FailureOr<std::vector<SourceFile>>
printSources(const LoweredProgram &program, StringRef name) {
  auto entry =
      ModuleOp(program.module).lookupSymbol<func::FuncOp>(program.entry);
  if (!entry)
    return report(
        program, makeError("the program has no func.func @{0}", program.entry));
  return xpu::emitSources(entry, name, getDevice(program.options));
}

/// An earlier program of this name may have had more kernels.
static void removeStaleKernels(StringRef folder, StringRef prefix,
                               ArrayRef<SourceFile> files) {
  for (int64_t number =
           llvm::count_if(files,
                          [](const SourceFile &file) {
                            return StringRef(file.name).ends_with(".xpu");
                          });
       ; ++number) {
    std::string path =
        llvm::formatv("{0}/{1}_kernel{2}.xpu", folder, prefix, number);
    auto old = llvm::MemoryBuffer::getFile(path);
    if (!old || !(*old)->getBuffer().starts_with("// Written by Scull") ||
        llvm::sys::fs::remove(path))
      return;
  }
}

static LogicalResult writeSources(const LoweredProgram &program,
                                  StringRef folder, StringRef name) {
  FailureOr<std::vector<SourceFile>> files = printSources(program, name);
  if (failed(files))
    return failure();
  if (llvm::Error error = writeFiles(folder, *files))
    return report(program, std::move(error));
  removeStaleKernels(folder, xpu::getSymbolPrefix(name), *files);
  return success();
}

namespace {
struct XPUTarget : Target {
  XPUTarget() : Target("xpu") {
    simulator = "xpu-sim";
    options = {{kArchOption, "The device", {"xpu2", "xpu3"}}};
    stages = {
        {"scalars", "arithmetic that the device has", addScalarsStage},
        {"tiles", "each core's tiles, and exchanges", addTilesStage},
        {"vectors", "loops over vectors", addVectorsStage},
        {"transfers", "double-buffered DMA", addTransfersStage},
        {"kernels", "kernels, launches and their memory", addKernelsStage},
        {"fences", "kernels with fences", addFencesStage}};
    scheduleKeys = {"slice", "tile", "registers", "lanes"};
    summaryStage = "scalars";
    arenaStage = "kernels";
    emitters = {{.form = "source", .stage = "fences", .write = writeSources}};
    hasF64 = false;
    hasAdvancedOps = true;
  }

  /// A slice lives in the local memory of one cluster, where inputs take two
  /// arrays each and outputs need room too. The tile pass splits what is still
  /// too large.
  plan::Budget getBudget(const TargetOptions &chosen) const override {
    xpu::Hardware device = getDevice(chosen);
    return {.sliceBytes = device.cores * device.localBudget / 2,
            .minSlices = device.clusters,
            .minRunBytes = 512,
            .guardsSizes = false,
            .preparesWeights = true,
            .productRows = 64};
  }

  FailureOr<std::unique_ptr<Executor>>
  load(const LoweredProgram &program) const override {
    constexpr StringLiteral kName = "main";
    FailureOr<std::vector<SourceFile>> files = printSources(program, kName);
    if (failed(files))
      return failure();
    auto executor = xpu::simulate(*files, kName, program.results,
                                  getDevice(program.options));
    if (!executor)
      return report(program, executor.takeError());
    return std::move(*executor);
  }

  std::optional<TilingSummary>
  summarize(plan::SweepOp sweep, const TargetOptions &chosen) const override {
    return xpu::summarizeTiling(sweep, getDevice(chosen));
  }

  void registerDialects(DialectRegistry &registry) const override {
    registry.insert<xpu::XPUDialect>();
  }

  void registerPasses() const override { registerXPUPasses(); }
};
} // namespace

std::unique_ptr<Target> scull::createXPUTarget() {
  return std::make_unique<XPUTarget>();
}
