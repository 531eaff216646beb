//===- scull-run.cpp - Compile a program and run it -----------------------===//

#include "Runner.h"
#include "SharedFlags.h"
#include "Tools.h"
#include "scull/Compiler/AOT/LoadedLibrary.h"
#include "scull/Explain/Profile.h"
#include "scull/Support/Text.h"
#include "scull/Support/Tool.h"

using namespace mlir;
using namespace mlir::scull;
namespace cl = llvm::cl;

namespace {
struct Flags : CompilerFlags {
  llvm::Expected<RunOptions> toOptions() const;
  /// Fails if a flag would have no effect.
  llvm::Error refuseUnused(const RunOptions &options) const;
  llvm::Error checkProfile(const RunOptions &options) const;
  /// Reads --target, and the flags that only some targets have.
  llvm::Error chooseTarget(RunOptions &options) const;

  StringRef getName(const Target &each) const override {
    return each.getRunName();
  }
  void describeTargets() override {
    CompilerFlags::describeTargets();
    setHelp(target, listTargets(std::mem_fn(&Target::getRunName)) +
                        ", or reference for the f64\ninterpreter. The first is "
                        "the default");
  }

  TextFlag inject{
      "inject", cl::value_desc("CALL[:N]"),
      cl::desc("Make the Nth such call of the simulated device fail:\n"
               "malloc, memcpy, free, launch, refusal or timeout")};
  cl::list<std::string> inputs{
      "input", cl::value_desc("[NAME=]SPEC"),
      cl::desc("Once per argument: x.npy, model.safetensors:NAME,\n"
               "2x2xf32=1,2,3,4 or 64x256xf32=random")};
  cl::list<std::string> shapes{
      "shape", cl::value_desc("[NAME=]TYPE"),
      cl::desc("The sizes of the next argument that has no input: 1x16xi64")};
  TextFlag random{
      "random", cl::ValueOptional, cl::value_desc("SEED"),
      cl::desc("Seeded random values for every argument not given")};
  cl::list<std::string> outputs{
      "output", cl::value_desc("[NAME=]FILE"),
      cl::desc("Once per result: x.npy or x.safetensors[:NAME].\n"
               "Results without one are printed")};
  cl::opt<bool> sizeGeneric{"size-generic",
                            cl::desc("Compile code for all values of each ?")};
  cl::opt<int> threads{
      "threads", cl::value_desc("N"),
      cl::desc(
          "Default: SCULL_NUM_THREADS, or the CPUs that the process may use")};
  cl::opt<bool> assembly{
      "print-asm", cl::desc("Print the machine code instead of running it")};
  TextFlag check{"check", cl::ValueOptional, cl::value_desc("FILE"),
                 cl::desc("Compare with the reference, or with that of FILE")};
  cl::opt<bool> bisect{
      "bisect", cl::desc("Find the first pass that makes the results wrong")};
  cl::opt<bool> sanitize{
      "sanitize",
      cl::desc("First check the bounds of each access of the lowered IR")};
  TextFlag bench{"bench", cl::ValueOptional, cl::value_desc("json"),
                 cl::desc("Print the compile time, the median run time and "
                          "GB/s,\nor the simulator's counters")};
  TextFlag profile{
      "profile", cl::ValueOptional, cl::value_desc("FILE.json"),
      cl::desc(
          "Print the time of each kernel; FILE gets a trace for Perfetto")};
  TextFlag explain{
      "explain", cl::ValueOptional, cl::value_desc("json|dot"),
      cl::desc("Print the plan instead of running it; dot draws it for "
               "Graphviz")};
};
} // namespace

static llvm::Error parseReport(const TextFlag &flag, Report &report) {
  bool draws = flag.ValueStr.contains("dot");
  if (!flag.empty() && flag != "json" && flag != "text" &&
      !(draws && flag == "dot"))
    return makeError("--{0} takes json{1} or nothing, not '{2}'", flag.ArgStr,
                     draws ? ", dot" : "", flag.getValue());
  if (flag.getNumOccurrences())
    report = flag == "json"  ? Report::JSON
             : flag == "dot" ? Report::Graph
                             : Report::Text;
  return llvm::Error::success();
}

llvm::Error Flags::refuseUnused(const RunOptions &options) const {
  // A list overloads its &.
  const cl::Option *passes = std::addressof(passRequests);
  const cl::Option *watching = mlir.findGiven();
  if (LoadedLibrary::isMachineCode(file))
    return refuseGiven({watching ? watching : passes, passes, &dump, &arch,
                        &cores, &sizeGeneric, &schedule.flag, &remarks.flag},
                       "is for a compile, and '" + file +
                           "' is already compiled");
  if (options.isReference)
    return refuseGiven({passes, &compileTo, &assembly, &explain, &cores,
                        &sanitize, &schedule.flag, &remarks.flag},
                       "needs a target that compiles");
  if (inject.getNumOccurrences() && options.onlyPrints())
    return makeError("--inject needs a run, and this command only prints");
  if (explain.getNumOccurrences())
    return refuseGiven({&sizeGeneric},
                       "excludes --explain, which needs every size");
  return llvm::Error::success();
}

llvm::Error Flags::checkProfile(const RunOptions &options) const {
  if (!options.profile)
    return llvm::Error::success();
  if (!profile.empty() && !StringRef(profile).ends_with_insensitive(".json"))
    return makeError("--profile takes nothing, or a file whose name ends in "
                     ".json, not '{0}'",
                     profile.getValue());
  if (LoadedLibrary::isMachineCode(file))
    return makeError("--profile compiles a program to time its kernels, and "
                     "'{0}' is already compiled: give the program instead",
                     file.getValue());
  if (options.onlyPrints())
    return makeError("--profile needs a run, and this command only prints");
  if (options.isReference)
    return makeError("--profile needs a target that compiles");
  if (sizeGeneric)
    return makeError(
        "--size-generic excludes --profile, which needs every size");
  if (profile.empty() && options.bench == Report::JSON)
    return makeError("--bench=json leaves no room for a table, so --profile "
                     "needs a file");
  return Profile::checkTarget(options.pipeline.getTarget());
}

llvm::Error Flags::chooseTarget(RunOptions &options) const {
  options.isReference = target == "reference";
  options.isTargetGiven = target.getNumOccurrences();
  options.failure = inject;
  const Target *chosen =
      options.isReference ? &getDefaultTarget() : findChosenTarget();
  if (!chosen)
    return makeError("unknown target '{0}': the targets are {1}, reference",
                     target.getValue(),
                     listTargets(std::mem_fn(&Target::getRunName)));
  if (assembly && !chosen->findAssembly() && chosen->runtimeDevice != kDLCPU)
    return makeError(
        "{0} has no assembly here: scull-compile writes its kernels",
        target.getValue());
  if (inject.getNumOccurrences() && chosen->simulator.empty())
    return makeError("--inject needs a simulator as its target: {0}",
                     listTargets(std::mem_fn(&Target::simulator)));
  if (llvm::Error error = refuseEmpty({&inject}))
    return error;
  return getPipeline(*chosen).moveInto(options.pipeline);
}

llvm::Expected<RunOptions> Flags::toOptions() const {
  RunOptions options = {.file = file,
                        .entry = getEntry(),
                        .compileTo = ifGiven(compileTo),
                        .inputs = {inputs.begin(), inputs.end()},
                        .shapes = {shapes.begin(), shapes.end()},
                        .outputs = {outputs.begin(), outputs.end()},
                        .check = ifGiven(check),
                        .sizeGeneric = sizeGeneric,
                        .bisect = bisect,
                        .sanitize = sanitize,
                        .printAssembly = assembly,
                        .profile = ifGiven(profile)};
  options.checkStages = std::bind_front(&Flags::checkStages, this);
  if (llvm::Error error = chooseTarget(options))
    return error;
  if (random.getNumOccurrences())
    options.randomSeed = 0;
  if (!random.empty() &&
      StringRef(random).getAsInteger(10, options.randomSeed.emplace()))
    return makeError("the seed must be a whole number, not '{0}'",
                     random.getValue());
  if (llvm::Error error =
          llvm::joinErrors(parseReport(bench, options.bench),
                           parseReport(explain, options.explain)))
    return error;

  bool runs = options.check || sanitize || options.bench != Report::None ||
              !outputs.empty();
  if (runs + options.compileTo.has_value() + assembly +
          (options.explain != Report::None) >
      1)
    return makeError(
        "--compile-to, --explain and --print-asm run nothing, so "
        "each excludes the others, --check, --sanitize, --bench and --output");
  if (llvm::Error error = refuseUnused(options))
    return error;
  if (llvm::Error error = checkProfile(options))
    return error;
  if (bisect &&
      (runs || options.profile || options.onlyPrints() || options.isReference))
    return makeError("--bisect prints only its own report, and needs a target "
                     "that compiles");
  if (threads.getNumOccurrences() &&
      (threads < 1 || threads > SCULL_MAX_THREADS))
    return makeError("--threads must be from 1 to {0}, but is {1}",
                     int(SCULL_MAX_THREADS), threads.getValue());
  if (llvm::Error error = toError(scullSetNumThreads(threads)))
    return error;
  return options;
}

int scull::runMain(int argc, char **argv) {
  return runTool("scull-run", [&] {
    removeLibraryOptions();
    Flags flags;
    if (failed(flags.parse(
            argc, argv,
            "Runs a Scull program, a model or a compiled library\n")))
      return failure();
    llvm::Expected<RunOptions> options = flags.toOptions();
    return options ? runProgram(*options) : reportError(options.takeError());
  });
}
