//===- SharedFlags.cpp - The options that several tools have --------------===//

#include "SharedFlags.h"

#include "scull/Compiler/Plugins.h"
#include "scull/Support/Text.h"
#include "scull/Support/Tool.h"
#include "scull/Target/GPU/Target.h"

using namespace mlir;
using namespace mlir::scull;

LogicalResult PluginFlag::load(SmallVectorImpl<char *> &words) {
  for (char **word = words.begin() + 1; word != words.end();) {
    StringRef text = *word;
    auto [name, path] = text.ltrim('-').split('=');
    // The other two are mlir-opt's names.
    if (!text.starts_with("-") ||
        !llvm::is_contained(
            {"plugin", "load-dialect-plugin", "load-pass-plugin"}, name)) {
      ++word;
      continue;
    }
    word = words.erase(word);
    if (!text.contains('=') && word != words.end()) {
      path = *word;
      word = words.erase(word);
    }
    if (failed(reportError(loadPlugin(path))))
      return failure();
  }
  return success();
}

std::string CompilerFlags::describeStages() {
  std::string text = "Give the IR after a stage, from which FILE can resume:";
  for (const Stage &stage : getStages(Backend::CPU))
    text += llvm::formatv("\n  {0,-11}{1}", stage.name, stage.description);
  size_t common = llvm::cantFail(getStagesUpTo(Backend::CPU, "buffers")).size();
  for (auto [backend, name] :
       {std::pair(Backend::XPU, "an XPU"), std::pair(Backend::GPU, "a GPU")}) {
    text += llvm::formatv("\nAfter buffers, {0} has these instead:", name);
    for (const Stage &stage : getStages(backend).drop_front(common))
      text += llvm::formatv("\n  {0,-11}{1}", stage.name, stage.description);
  }
  return text;
}

llvm::Expected<std::string> CompilerFlags::getGPU(StringRef target) const {
  bool isCUDA = target == "cuda";
  std::string name = ifGiven(arch).value_or(
      (isCUDA ? simt::Target::kDefaultCUDA : simt::Target::kDefaultOpenCL)
          .str());
  llvm::Expected<simt::Target> device = simt::Target::get(name);
  if (!device)
    return device.takeError();
  if ((device->api == simt::Api::CUDA) != isCUDA)
    return makeError("--arch={0} is not for --target={1}", name, target);
  return name;
}

static llvm::Error addPasses(StringRef request) {
  auto [stage, pipeline] = request.split(':');
  if (pipeline.empty())
    return makeError("--add-passes takes STAGE:PASSES, not '{0}'", request);
  OpPassManager trial(ModuleOp::getOperationName(),
                      OpPassManager::Nesting::Implicit);
  std::string problem;
  llvm::raw_string_ostream out(problem);
  if (failed(parsePassPipeline(pipeline, trial, out)))
    return makeError("cannot add the passes '{0}': {1}", pipeline,
                     StringRef(problem).rtrim());
  extendStage(stage, [text = pipeline.str()](OpPassManager &passes) {
    OpPassManager::Nesting nesting = passes.getNesting();
    passes.setNesting(OpPassManager::Nesting::Implicit);
    (void)parsePassPipeline(text, passes);
    passes.setNesting(nesting);
  });
  return verifyExtensions();
}

LogicalResult CompilerFlags::parse(int argc, char **argv, StringRef overview) {
  SmallVector<char *> words(argv, argv + argc);
  if (failed(PluginFlag::load(words)) ||
      !llvm::cl::ParseCommandLineOptions(std::ssize(words), words.data(),
                                         overview, &llvm::errs()))
    return failure();
  if (dump.getNumOccurrences())
    setenv("SCULL_DUMP_DIR", dump.c_str(), /*overwrite=*/1);
  if (!addedPasses.empty()) {
    registerPassesAndPipelines();
    registerUpstream(getPluginDialects());
  }
  for (const std::string &request : addedPasses)
    if (failed(reportError(addPasses(request))))
      return failure();
  return success();
}
