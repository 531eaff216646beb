//===- scull-run.cpp - Compile a program and run it -----------------------===//

#include "Runner.h"
#include "Tools.h"
#include "scull/Compiler/Pipelines.h"
#include "scull/Runtime/Runtime.h"
#include "scull/Support/Text.h"
#include "scull/Support/Tool.h"
#include "scull/TensorIO/Tensor.h"
#include "llvm/Support/CommandLine.h"

using namespace mlir;
using namespace mlir::scull;
namespace cl = llvm::cl;

static std::string describeStages() {
  std::string text = "Print the IR after a stage, from which FILE can resume:";
  for (const Stage &stage : getStages(Backend::CPU))
    text += llvm::formatv("\n  {0,-11}{1}", stage.name, stage.description);
  text += "\nAfter buffers, xpu-sim has these instead:";
  for (const Stage &stage :
       getStages(Backend::XPU)
           .drop_front(
               llvm::cantFail(getStagesUpTo(Backend::XPU, "buffers")).size()))
    text += llvm::formatv("\n  {0,-11}{1}", stage.name, stage.description);
  return text;
}

namespace {
struct Flags {
  using Text = cl::opt<std::string>;

  llvm::Expected<RunOptions> toOptions() const;

  cl::OptionCategory category{"scull-run options"};
  cl::cat own{category};
  std::string stages = describeStages();

  Text file{cl::Positional, cl::Required, own, cl::desc("FILE")};
  Text entry{"entry", own, cl::value_desc("NAME"),
             cl::desc("The function to run (default: main, or the only public "
                      "one)")};
  Text target{"target", own, cl::value_desc("TARGET"), cl::init("cpu"),
              cl::desc("cpu (default), reference for the f64 interpreter,\nor "
                       "xpu-sim for the XPU simulator")};
  Text arch{"arch", own, cl::value_desc("ARCH"), cl::init("xpu2"),
            cl::desc("The simulated device: xpu2 (default) or xpu3")};
  Text inject{"inject", own, cl::value_desc("CALL[:N]"),
              cl::desc("Make the Nth such call of the simulated device fail:\n"
                       "malloc, memcpy, free, launch, refusal or timeout")};
  cl::list<std::string> inputs{
      "input", own, cl::value_desc("SPEC"),
      cl::desc("Once per argument: x.npy, model.safetensors:NAME,\n"
               "2x2xf32=1,2,3,4 or 64x256xf32=random")};
  Text random{"random", own, cl::ValueOptional, cl::value_desc("SEED"),
              cl::desc("Seeded random values for every argument not given")};
  cl::list<std::string> outputs{
      "output", own, cl::value_desc("FILE"),
      cl::desc("Once per result: x.npy or x.safetensors[:NAME].\n"
               "Results without one are printed")};
  cl::list<int64_t> grad{
      "grad", own, cl::CommaSeparated, cl::value_desc("N,..."),
      cl::desc("Append the gradients of the first result (one element)\nwith "
               "respect to these arguments")};
  cl::opt<bool> sizeGeneric{
      "size-generic", own,
      cl::desc("Compile one kernel for all values of each ?")};
  cl::opt<int> threads{
      "threads", own, cl::value_desc("N"),
      cl::desc(
          "Default: SCULL_NUM_THREADS, or the CPUs that the process may use")};
  Text compileTo{"compile-to", own, cl::value_desc("STAGE"), cl::desc(stages)};
  cl::opt<bool> assembly{
      "print-asm", own,
      cl::desc("Print the machine code instead of running it")};
  cl::opt<bool> check{"check", own,
                      cl::desc("Compare with the reference interpreter")};
  Text bench{"bench", own, cl::ValueOptional, cl::value_desc("json"),
             cl::desc("Print the compile time, the median run time and "
                      "GB/s,\nor the simulator's counters")};
  Text explain{"explain", own, cl::ValueOptional, cl::value_desc("json"),
               cl::desc("Print the plan instead of running it")};
};
} // namespace

static llvm::Error parseReport(const Flags::Text &flag, Report &report) {
  if (!flag.empty() && flag != "json" && flag != "text")
    return makeError("--{0} takes json or nothing, not '{1}'", flag.ArgStr,
                     flag.getValue());
  if (flag.getNumOccurrences())
    report = flag == "json" ? Report::JSON : Report::Text;
  return llvm::Error::success();
}

llvm::Expected<RunOptions> Flags::toOptions() const {
  auto ifGiven = [](const Text &flag) {
    return flag.getNumOccurrences() ? std::optional(flag.getValue())
                                    : std::nullopt;
  };
  RunOptions options = {.file = file,
                        .entry = ifGiven(entry),
                        .compileTo = ifGiven(compileTo),
                        .inputs = {inputs.begin(), inputs.end()},
                        .outputs = {outputs.begin(), outputs.end()},
                        .gradients = {grad.begin(), grad.end()},
                        .sizeGeneric = sizeGeneric,
                        .check = check,
                        .printAssembly = assembly};
  if (target == "reference")
    options.target = RunTarget::Reference;
  else if (target == "xpu-sim")
    options.target = RunTarget::XPUSimulator;
  else if (target != "cpu")
    return makeError(
        "unknown target '{0}': the targets are cpu, reference and xpu-sim",
        target.getValue());
  if (options.target == RunTarget::XPUSimulator) {
    if (assembly)
      return makeError("an XPU has no assembly here: scull-compile "
                       "--target=xpu writes its kernels' source");
    if (llvm::Error error = xpu::Target::get(arch).moveInto(options.xpu))
      return error;
    options.failure = inject;
  } else if (arch.getNumOccurrences() || inject.getNumOccurrences()) {
    return makeError("--arch and --inject need --target=xpu-sim");
  }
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

  bool runs = check || options.bench != Report::None || !outputs.empty();
  if (runs + options.compileTo.has_value() + assembly +
          (options.explain != Report::None) >
      1)
    return makeError("--compile-to, --explain and --print-asm run nothing, so "
                     "each excludes the others, --check, --bench and --output");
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
    if (!cl::ParseCommandLineOptions(argc, argv,
                                     "Compiles a Scull program and runs it\n",
                                     &llvm::errs()))
      return failure();
    llvm::Expected<RunOptions> options = flags.toOptions();
    return options ? runProgram(*options) : reportError(options.takeError());
  });
}
