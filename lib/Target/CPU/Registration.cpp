//===- Registration.cpp - A CPU as a target -------------------------------===//

#include "scull/Target/CPU/Registration.h"

#include "Tile.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"
#include "scull/Dialect/RT/Transforms/Passes.h"
#include "scull/Target/CPU/Passes.h"
#include "scull/Target/Common/MathPasses.h"
#include "scull/Target/Common/Passes.h"

using namespace mlir;
using namespace mlir::scull;

/// 0 for "auto".
static unsigned getCores(const TargetOptions &options) {
  unsigned cores = 0;
  llvm::to_integer(options.at(kCoresOption), cores);
  return cores;
}

static void addTilesStage(OpPassManager &passes, const TargetOptions &options) {
  passes.addNestedPass<func::FuncOp>(
      createScullCPUPackWeightsPass({options.at(kIsaOption)}));
  passes.addPass(createScullOutlineSweepsPass());
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createScullCPULineKernelsPass({options.at(kIsaOption)}));
  functions.addPass(createScullCPUSplitPhasesPass());
  functions.addPass(
      createScullCPUTilePass({options.at(kIsaOption), getCores(options)}));
  // Not the canonicaliser, which may rewrite an accumulation past recognition.
  functions.addPass(createCSEPass());
}

static void addKernelsStage(OpPassManager &passes,
                            const TargetOptions &options) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createScullCPULowerProductsPass({options.at(kIsaOption)}));
  functions.addPass(createScullCPUBlockSumsPass({options.at(kIsaOption)}));
  passes.addPass(createScullOutlineKernelsPass());
  passes.addNestedPass<func::FuncOp>(createScullPlanMemoryPass());
}

static void addVectorsStage(OpPassManager &passes,
                            const TargetOptions &options) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createScullCPUVectorizePass({options.at(kIsaOption)}));
  functions.addPass(createCanonicalizerPass(
      GreedyRewriteConfig()
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)));
  addMathPasses(passes, {});
  passes.addPass(createScullCPUSplitMasksPass({options.at(kIsaOption)}));
  passes.addNestedPass<func::FuncOp>(createCSEPass());
}

static void addLLVMStage(OpPassManager &passes, const TargetOptions &) {
  passes.addPass(createScullCPUToLLVMPass());
}

namespace {
struct CPUTarget : Target {
  CPUTarget() : Target("cpu") {
    options = {{kIsaOption,
                "The vector unit",
                {"host", "sse", "avx2", "avx512", "neon"}},
               {kCoresOption,
                "How many cores contractions are cut for",
                {"auto", "1", "2", "4", "8", "16", "32", "64", "128"}}};
    stages = {{"tiles", "parallel tasks and slices", addTilesStage},
              {"kernels", "kernels, launches and the arena", addKernelsStage},
              {"vectors", "loops over vectors", addVectorsStage},
              {"llvm", "the LLVM dialect", addLLVMStage}};
    optionalPasses = {"scull-cpu-pack-weights", "scull-cpu-split-stages",
                      "scull-cpu-split-masks"};
    scheduleKeys = {"slice", "tile", "registers", "lanes"};
    summaryStage = "buffers";
    arenaStage = "kernels";
    runtimeDevice = kDLCPU;
    allowsDonation = true;
    hasAdvancedOps = true;
  }

  /// A slice lives in the cache that a core has to itself. The numbers are the
  /// same on every CPU, so that the plan is.
  plan::Budget getBudget(const TargetOptions &) const override {
    return {.sliceBytes = 1 << 20,
            // Enough to even out the work of a few threads.
            .minSlices = 8,
            // The prefetcher needs half a page to get going.
            .minRunBytes = 2048,
            .preparesWeights = true,
            // Packing an element then takes a tenth of the time that uses it.
            .productRows = 64,
            .cachedBytes = 16 << 20};
  }

  std::optional<TilingSummary>
  summarize(plan::SweepOp sweep, const TargetOptions &chosen) const override {
    return cpu::summarizeTiling(
        sweep, *cpu::Hardware::get(chosen.at(kIsaOption), sweep.getLoc(),
                                   getCores(chosen)));
  }

  std::string describeHost() const override {
    cpu::Hardware host = cpu::Hardware::getHost();
    return llvm::formatv("{0} {1}", host.lastLevelCacheBytes, host.cores);
  }

  void registerPasses() const override { registerCPUPasses(); }
};
} // namespace

std::unique_ptr<Target> scull::createCPUTarget() {
  return std::make_unique<CPUTarget>();
}
