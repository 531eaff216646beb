//===- SharedFlags.cpp - The options that several tools have --------------===//

#include "SharedFlags.h"

#include "scull/Compiler/Plugins.h"
#include "scull/Support/Text.h"
#include "scull/Support/Tool.h"
#include "scull/Target/GPU/Target.h"

using namespace mlir;
using namespace mlir::scull;

llvm::Error scull::refuseGiven(ArrayRef<const llvm::cl::Option *> flags,
                               const Twine &reason) {
  for (const llvm::cl::Option *flag : flags)
    if (flag->getNumOccurrences())
      return makeError("--{0} {1}", flag->ArgStr, reason.str());
  return llvm::Error::success();
}

llvm::Error scull::refuseEmpty(ArrayRef<const TextFlag *> flags) {
  for (const TextFlag *flag : flags)
    if (flag->getNumOccurrences() && flag->empty())
      return makeError("--{0} needs a value", flag->ArgStr);
  return llvm::Error::success();
}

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

LogicalResult CompilerFlags::checkStages(const Program &program,
                                         Backend backend,
                                         std::optional<StringRef> last) const {
  ModuleOp module = program.getModule();
  if (compileTo.getNumOccurrences()) {
    auto wanted = getStagesUpTo(backend, last.emplace(compileTo.getValue()));
    if (!wanted)
      return reportError(wanted.takeError());
    // The first stages have work to do on hand-written linalg too.
    const Stage *reached = findStageReached(module, backend);
    if (reached >= wanted->end() && reached->name != "linalg")
      return reportError(makeError(
          "cannot compile to {0}: the program is already at the {1} stage",
          *last, reached->name));
  }
  return reportError(addedPasses.checkStages(module, backend, last));
}

LogicalResult CompilerFlags::parse(int argc, char **argv, StringRef overview) {
  SmallVector<char *> words(argv, argv + argc);
  if (failed(PluginFlag::load(words)) ||
      !llvm::cl::ParseCommandLineOptions(std::ssize(words), words.data(),
                                         overview, &llvm::errs()))
    return failure();
  if (failed(reportError(refuseEmpty({&dump}))))
    return failure();
  if (dump.getNumOccurrences())
    setenv("SCULL_DUMP_DIR", dump.c_str(), /*overwrite=*/1);
  if (!passRequests.empty()) {
    registerPassesAndPipelines();
    registerUpstream(getPluginDialects());
  }
  for (const std::string &request : passRequests)
    if (failed(reportError(addedPasses.add(request))))
      return failure();
  return success();
}
