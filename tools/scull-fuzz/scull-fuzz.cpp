//===- scull-fuzz.cpp - Test the compiler on random programs --------------===//

#include "Trial.h"
#include "scull/Compiler/Pipelines.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Support/Text.h"
#include "scull/Support/Tool.h"
#include "llvm/Support/CommandLine.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::fuzz;
namespace cl = llvm::cl;

namespace {
struct Flags {
  cl::opt<uint64_t> seed{"seed", cl::desc("The seed of the first graph")};
  cl::opt<uint64_t> count{"count", cl::init(100),
                          cl::desc("How many graphs to try (default: 100)")};
  cl::opt<bool> keepGoing{
      "keep-going",
      cl::desc("Go on after a failure, and print only its seed and cause")};
  cl::opt<bool> verbose{
      "verbose", cl::desc("Print each seed first, to find one that crashes")};
  cl::opt<std::string> fault{
      "plant", cl::value_desc("FAULT"),
      cl::desc("Plant a fault in the compiler, which should be caught")};
  cl::opt<bool> simulate{
      "xpu-sim",
      cl::desc("Run on the XPU simulator, as xpu2 and xpu3 in turn")};
  cl::opt<std::string> gpu{"gpu", cl::value_desc("ARCH"),
                           cl::desc("Run on a GPU: opencl, or such as sm_80")};
  cl::opt<bool> print{"print", cl::desc("Only print the first graph")};
  cl::opt<int> steps{
      "print-large", cl::value_desc("STEPS"),
      cl::desc("Only print one large graph, to time the compiler with")};
};
} // namespace

/// A quarter are size-generic. Higher orders get smaller graphs.
static Recipe getRecipe(uint64_t seed, const Flags &flags) {
  constexpr std::array orders = {0, 1, 0, 0, 1, 2, 0, 1, 0, 0, 1, 2, 3};
  int order = orders[seed % orders.size()];
  Recipe recipe = {seed, 1 + static_cast<int>(seed % 11) / (order + 1), order,
                   seed % 4 == 0};
  recipe.gpu = flags.gpu;
  if (flags.simulate)
    recipe.device =
        llvm::cantFail(xpu::Target::get(seed % 3 ? "xpu2" : "xpu3"));
  return recipe;
}

static void printProgram(const Sample &sample, const Recipe &recipe) {
  llvm::outs() << "// scull-run FILE --check --random=" << recipe.seed;
  if (recipe.device)
    llvm::outs() << " --target=xpu-sim --arch=" << recipe.device->arch;
  else if (!recipe.gpu.empty())
    llvm::outs() << " --target="
                 << (recipe.gpu.starts_with("sm") ? "cuda" : "opencl")
                 << " --arch=" << recipe.gpu;
  if (recipe.isSizeGeneric) {
    llvm::outs() << " --size-generic";
    for (const TensorSpec &spec : sample.arguments)
      llvm::outs() << " --input=" << spec.str() << "=random";
  }
  llvm::outs() << '\n' << sample.module.get() << '\n';
}

/// Prints the program with the lowest order and the fewest steps that fails
/// too.
static void printSmallestFailure(MLIRContext &context, const Recipe &failing,
                                 const Fault *fault) {
  Tally unused;
  Recipe recipe = failing;
  for (recipe.order = 0; recipe.order <= failing.order; ++recipe.order) {
    for (recipe.steps = 0; recipe.steps <= failing.steps; ++recipe.steps) {
      Sample sample = generate(context, recipe);
      if (llvm::Error error = runTrial(sample, recipe, fault, unused)) {
        llvm::outs() << "// " << llvm::toString(std::move(error)) << '\n';
        return printProgram(sample, recipe);
      }
    }
  }
}

static std::unique_ptr<MLIRContext> createContext() {
  DialectRegistry registry;
  registerDialects(registry);
  auto context =
      std::make_unique<MLIRContext>(registry, MLIRContext::Threading::DISABLED);
  context->loadDialect<ScullDialect, func::FuncDialect>();
  context->printOpOnDiagnostic(false);
  return context;
}

static LogicalResult runTrials(const Flags &flags, const Fault *fault) {
  // A context never frees its types and attributes.
  constexpr uint64_t kTrialsPerContext = 200;
  std::unique_ptr<MLIRContext> context;
  Tally tally;
  int64_t generic = 0, failures = 0;
  for (uint64_t index : llvm::seq(flags.count.getValue())) {
    if (index % kTrialsPerContext == 0)
      context = createContext();
    Recipe recipe = getRecipe(flags.seed + index, flags);
    generic += recipe.isSizeGeneric;
    if (flags.verbose)
      llvm::errs() << llvm::formatv("seed {0}, after {1} undecided elements\n",
                                    recipe.seed, tally.undecided);
    llvm::Error error =
        runTrial(generate(*context, recipe), recipe, fault, tally);
    if (!error)
      continue;
    ++failures;
    (void)reportError(makeError("seed {0}: {1}", recipe.seed,
                                llvm::toString(std::move(error))));
    if (!flags.keepGoing) {
      printSmallestFailure(*context, recipe, fault);
      return failure();
    }
  }
  llvm::outs() << llvm::formatv(
      "{0} graphs, {1} of them size-generic: {2} failed\n"
      "{3} elements, {4} of them undecided\n"
      "{5} results, {6} of them finite and not zero\n"
      "{7} gradients matched finite differences, and {8} were at a kink\n",
      flags.count.getValue(), generic, failures, tally.elements,
      tally.undecided, tally.results, tally.informative, tally.gradients,
      tally.kinks);
  return success(failures == 0);
}

int main(int argc, char **argv) {
  return runTool("scull-fuzz", [&] {
    removeLibraryOptions();
    Flags flags;
    if (!cl::ParseCommandLineOptions(argc, argv,
                                     "Checks the compiler on random programs\n",
                                     &llvm::errs()))
      return failure();
    if (flags.print || flags.steps > 0) {
      Recipe recipe = flags.print ? getRecipe(flags.seed, flags)
                                  : Recipe{flags.seed, flags.steps, 0, false,
                                           /*isLarge=*/true};
      printProgram(generate(*createContext(), recipe), recipe);
      return success();
    }
    if ((flags.simulate || !flags.gpu.empty()) && !flags.fault.empty())
      return reportError(makeError("faults are planted in the CPU's stages, so "
                                   "--plant excludes --xpu-sim and --gpu"));
    auto names = llvm::map_to_vector(getFaults(), std::mem_fn(&Fault::name));
    const auto *found = llvm::find(names, flags.fault.getValue());
    if (found == names.end() && !flags.fault.empty())
      return reportError(makeError("unknown fault '{0}': the faults are {1}",
                                   flags.fault.getValue(),
                                   llvm::join(names, ", ")));
    return runTrials(flags, found == names.end()
                                ? nullptr
                                : &getFaults()[found - names.begin()]);
  });
}
