//===- SharedFlags.cpp - The options that several tools have --------------===//

#include "SharedFlags.h"

#include "scull/Compiler/Plugins.h"
#include "scull/Compiler/StageMark.h"
#include "scull/Support/Text.h"
#include "scull/Support/Tool.h"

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

static std::string describeStages(ArrayRef<Stage> stages) {
  std::string text;
  for (const Stage &stage : stages)
    text += llvm::formatv("\n  {0,-11}{1}", stage.name, stage.description);
  return text;
}

void CompilerFlags::describeTargets() {
  Pipeline usual;
  std::string archs = "The device. The first of each target is the default:",
              stages =
                  "Give the IR after a stage, from which FILE can resume:" +
                  describeStages(usual.getStages().drop_back(
                      usual.getTarget().stages.size()));
  llvm::SmallDenseSet<StringRef> families;
  for (const Target *each : getTargets()) {
    if (const TargetOption *option = each->findOption(kArchOption))
      archs += llvm::formatv("\n  {0,-11}{1}", getName(*each),
                             llvm::join(option->choices, ", "));
    if (families.insert(each->family).second)
      stages += "\nThen for " + listTargets([&](const Target &other) {
                  return other.family == each->family ? getName(other) : "";
                }) +
                ":" + describeStages(each->stages);
  }
  setHelp(arch, archs);
  setHelp(compileTo, stages);
}

const Target *CompilerFlags::findChosenTarget() const {
  if (!target.getNumOccurrences())
    return &getDefaultTarget();
  const Target *found = findTarget(target);
  return found && getName(*found) == target ? found : nullptr;
}

llvm::Expected<Pipeline>
CompilerFlags::getPipeline(const Target &chosen) const {
  Pipeline pipeline(chosen);
  if (cores.getNumOccurrences()) {
    if (!chosen.findOption(kCoresOption))
      return makeError("--cores is for a CPU, and the target is {0}",
                       getName(chosen));
    if (llvm::Error error = pipeline.setOption(kCoresOption, cores))
      return error;
  }
  if (!arch.getNumOccurrences())
    return pipeline;
  if (!chosen.findOption(kArchOption))
    return makeError("--arch needs a target that has several devices: {0}",
                     listTargets([&](const Target &each) {
                       return each.findOption(kArchOption) ? getName(each) : "";
                     }));
  if (llvm::Error error = pipeline.setOption(kArchOption, arch))
    return error;
  return pipeline;
}

LogicalResult CompilerFlags::checkStages(const Program &program,
                                         const Pipeline &pipeline,
                                         std::optional<StringRef> last) const {
  ModuleOp module = program.getModule();
  if (compileTo.getNumOccurrences()) {
    auto wanted = pipeline.getStagesUpTo(last.emplace(compileTo.getValue()));
    if (!wanted)
      return reportError(wanted.takeError());
    // The first stages have work to do on hand-written linalg too.
    const Stage *reached = findStageReached(module, pipeline);
    if (reached >= wanted->end() && reached->name != "linalg")
      return reportError(makeError(
          "cannot compile to {0}: the program is already at the {1} stage",
          *last, reached->name));
  }
  return reportError(addedPasses.checkStages(module, pipeline, last));
}

LogicalResult CompilerFlags::parse(int argc, char **argv, StringRef overview) {
  SmallVector<char *> words(argv, argv + argc);
  if (failed(PluginFlag::load(words)))
    return failure();
  describeTargets();
  // Flags such as --mlir-print-ir-after take the names of passes.
  if (llvm::any_of(words, [](StringRef word) {
        return word.contains("-mlir-print-ir-") || word.contains("-add-passes");
      })) {
    registerPassesAndPipelines();
    registerUpstream(getPluginDialects());
  }
  mlir.addOptions();
  if (!llvm::cl::ParseCommandLineOptions(std::ssize(words), words.data(),
                                         overview, &llvm::errs()))
    return failure();
  if (failed(reportError(refuseEmpty({&dump, &schedule.flag}))))
    return failure();
  if (dump.getNumOccurrences())
    setenv("SCULL_DUMP_DIR", dump.c_str(), /*overwrite=*/1);
  mlir.apply();
  for (const std::string &request : passRequests)
    if (failed(reportError(addedPasses.add(request))))
      return failure();
  return success();
}
