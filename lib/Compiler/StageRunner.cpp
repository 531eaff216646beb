//===- StageRunner.cpp - Take a module through the stages -----------------===//

#include "scull/Compiler/StageRunner.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "scull/Compiler/Plugins.h"
#include "scull/Support/OutputFile.h"
#include "scull/Support/Parallel.h"
#include "scull/Support/Progress.h"
#include "scull/Support/Text.h"
#include "scull/Support/Tool.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

using namespace mlir;
using namespace mlir::scull;

static thread_local std::vector<StageObserver *> observers;

StageObserver::StageObserver() { observers.push_back(this); }

StageObserver::~StageObserver() { llvm::erase(observers, this); }

bool StageObserver::isAnyWatching() {
  return llvm::any_of(observers, std::mem_fn(&StageObserver::watchesPasses));
}

StageRunner::StageRunner(ModuleOp module, Pipeline pipeline)
    : module(module), pipeline(std::move(pipeline)),
      folder(std::getenv("SCULL_DUMP_DIR")) {
  // Until it has been read, a program without plugins is its own reproducer. A
  // handler of actions skips passes, which scull-opt would run.
  if ((this->pipeline.isExtended || !getLoadedPlugins().empty()) &&
      !module.getContext()->hasActionHandler())
    original = module.clone();
}

std::string StageRunner::writeReproducer(StringRef pass) {
  llvm::SmallString<128> path;
  if (!folder.empty() && !llvm::sys::fs::create_directories(folder))
    (folder + "/reproducer.mlir").toVector(path);
  else if (llvm::sys::fs::createTemporaryFile("scull-reproducer", "mlir", path))
    return "no reproducer could be written";
  OpPassManager passes(ModuleOp::getOperationName());
  for (const Stage &stage : pipeline.getStages().take_front(done + 1))
    pipeline.addStage(passes, stage);
  makeReproducer(passes.getOpAnchorName(), passes.getPasses(), *original, path,
                 /*disableThreads=*/true, /*verifyPasses=*/true);
  std::string text;
  llvm::raw_string_ostream out(text);
  out << "the " << pipeline.getStages()[done].name << " stage failed in "
      << pass << ". To replay it: scull-opt --run-reproducer ";
  llvm::sys::printArg(out, path, /*Quote=*/false);
  for (const std::string &plugin : getLoadedPlugins()) {
    out << " --plugin=";
    llvm::sys::printArg(out, plugin, /*Quote=*/false);
  }
  return text;
}

namespace {
/// Finds the pass to blame. A crash is noted on the thread that has it.
struct PassTracker : PassInstrumentation {
  void runBeforePass(Pass *pass, Operation *) override { running = pass; }
  void runAfterPassFailed(Pass *pass, Operation *) override {
    firstFailed = firstFailed ? firstFailed : pass;
  }

  static inline thread_local Pass *running = nullptr;
  Pass *firstFailed = nullptr;
};
} // namespace

/// How many threads the functions of `module` are worth.
static size_t countJobs(ModuleOp module) {
  // Fewer take about as long as it does to start a thread for each pass.
  constexpr size_t kOpsPerJob = 500;
  size_t functions = llvm::range_size(module.getOps<FunctionOpInterface>());
  // Actions are numbered as they come, and plugins need not expect threads.
  if (functions < 3 || module.getContext()->hasActionHandler() ||
      StageObserver::isAnyWatching() || hasExtensions() || hasAddedTargets() ||
      !getLoadedPlugins().empty())
    return 1;
  size_t ops = 0;
  module.walk([&](Operation *) { ++ops; });
  return std::min(functions, ops / kOpsPerJob);
}

LogicalResult
StageRunner::runPasses(function_ref<void(OpPassManager &)> addPasses) {
  PassManager passes(module.getContext());
  // Scull's own passes are verified by its tests, but those of others may not
  // be.
  passes.enableVerifier(!StringRef(std::getenv("SCULL_VERIFY_EACH")).empty() ||
                        hasExtensions() || !getLoadedPlugins().empty());
  addPasses(passes);
  for (StageObserver *observer : observers)
    observer->configure(pipeline.getStages()[done].name, passes);
  auto *tracker = new PassTracker;
  passes.addInstrumentation(std::unique_ptr<PassTracker>(tracker));
  PassTracker::running = nullptr;
  auto describeFailure = [&]() -> std::string {
    Pass *pass =
        tracker->firstFailed ? tracker->firstFailed : PassTracker::running;
    if (!original || !pass)
      return "";
    return writeReproducer(pass->getArgument().empty() ? pass->getName()
                                                       : pass->getArgument());
  };
  CrashNote note(describeFailure);
  CompileThreads threads(module.getContext(), countJobs(module));
  if (succeeded(passes.run(module)))
    return success();
  if (std::string text = describeFailure(); !text.empty())
    emitRemark(UnknownLoc::get(module.getContext()), text);
  return failure();
}

LogicalResult StageRunner::run(const Stage &stage) {
  if (Progress *progress = Progress::getCurrent())
    progress->report(("the " + stage.name + " stage").str());
  if (failed(runPasses([&](OpPassManager &passes) {
        stage.addPasses(passes, pipeline.getOptions());
      })))
    return failure();
  if (pipeline.isExtended && hasExtensions()) {
    for (StageObserver *observer : observers)
      observer->beforeExtensions(stage.name, module);
    if (failed(runPasses([&](OpPassManager &passes) {
          addExtensions(passes, pipeline.getTarget(), stage.name);
        })))
      return failure();
  }
  // An observer may run code of the host's, which may compile too.
  return success(
      llvm::all_of(llvm::to_vector(observers), [&](StageObserver *observer) {
        return succeeded(observer->afterStage(stage.name, module));
      }));
}

LogicalResult StageRunner::runUpTo(StringRef last) {
  auto report = [&](llvm::Error error) {
    return emitError(UnknownLoc::get(module.getContext()),
                     llvm::toString(std::move(error)));
  };
  llvm::Expected<ArrayRef<Stage>> stages = pipeline.getStagesUpTo(last);
  if (!stages)
    return report(stages.takeError());
  if (llvm::Error error = verifyRegistrations())
    return report(std::move(error));
  for (; done < stages->size(); ++done) {
    const Stage &stage = (*stages)[done];
    if (failed(run(stage)))
      return failure();
    if (folder.empty() || !dumps)
      continue;
    SourceFile file = {llvm::formatv("{0}-{1}.mlir", done, stage.name)};
    llvm::raw_string_ostream(file.text) << module << '\n';
    if (llvm::Error error =
            writeFiles((folder + "/" + pipeline.getTarget().name).str(), file))
      return report(std::move(error));
  }
  return success();
}
