//===- scull-fuzz.cpp - Test the compiler on random programs --------------===//

#include "Trial.h"
#include "scull/Compiler/Pipelines.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Support/Text.h"
#include "scull/Support/Tool.h"
#include "llvm/Support/CommandLine.h"

#include <list>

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
  cl::opt<bool> print{"print", cl::desc("Only print the first graph")};
  cl::opt<int> steps{
      "print-large", cl::value_desc("STEPS"),
      cl::desc("Only print one large graph, to time the compiler with")};

  /// Chooses a family of targets. It has the name of their simulator, if any.
  struct FamilyFlag {
    explicit FamilyFlag(const Target &first)
        : first(first),
          arch(first.simulator.empty() ? first.family : first.simulator,
               cl::ValueOptional, cl::value_desc("ARCH"),
               cl::desc("Run there, by default as each arch in turn")) {}

    const Target &first;
    cl::opt<std::string> arch;
  };
  std::list<FamilyFlag> families;
  /// Those that the graphs take in turn.
  std::vector<Pipeline> pipelines;
};
} // namespace

static void addFamilyFlags(Flags &flags) {
  llvm::SmallDenseSet<StringRef> known = {getDefaultTarget().family};
  for (const Target *target : getTargets())
    if (target->findOption(kArchOption) && known.insert(target->family).second)
      flags.families.emplace_back(*target);
}

static llvm::Error choosePipelines(Flags &flags) {
  for (const Flags::FamilyFlag &flag : flags.families) {
    if (!flag.arch.getNumOccurrences())
      continue;
    if (!flags.fault.empty())
      return makeError("faults are planted in the default target's stages, so "
                       "--plant excludes --{0}",
                       flag.arch.ArgStr);
    std::vector<StringRef> archs = {flag.arch.getValue()};
    if (flag.arch.empty())
      archs = flag.first.findOption(kArchOption)->choices;
    for (StringRef arch : archs)
      if (llvm::Error error =
              findPipeline(flag.first.family, {{kArchOption, arch.str()}})
                  .moveInto(flags.pipelines.emplace_back()))
        return error;
  }
  if (flags.pipelines.empty())
    flags.pipelines.emplace_back();
  return llvm::Error::success();
}

/// A quarter are size-generic. Higher orders get smaller graphs.
static Recipe getRecipe(uint64_t seed, const Flags &flags) {
  constexpr std::array orders = {0, 1, 0, 0, 1, 2, 0, 1, 0, 0, 1, 2, 3};
  int order = orders[seed % orders.size()];
  Recipe recipe = {seed, 1 + static_cast<int>(seed % 11) / (order + 1), order,
                   seed % 4 == 0};
  // In runs of three, so that each gets graphs of every kind.
  recipe.pipeline = flags.pipelines[seed / 3 % flags.pipelines.size()];
  return recipe;
}

static void printProgram(const Sample &sample, const Recipe &recipe) {
  llvm::outs() << "// scull-run FILE --check --random=" << recipe.seed;
  if (std::string arch = recipe.pipeline.getOptions().lookup(kArchOption);
      !arch.empty())
    llvm::outs() << " --target=" << recipe.pipeline.getTarget().getRunName()
                 << " --arch=" << arch;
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
    addFamilyFlags(flags);
    if (!cl::ParseCommandLineOptions(argc, argv,
                                     "Checks the compiler on random programs\n",
                                     &llvm::errs()) ||
        failed(reportError(choosePipelines(flags))))
      return failure();
    if (flags.print || flags.steps > 0) {
      Recipe recipe = flags.print ? getRecipe(flags.seed, flags)
                                  : Recipe{flags.seed, flags.steps, 0, false,
                                           /*isLarge=*/true};
      printProgram(generate(*createContext(), recipe), recipe);
      return success();
    }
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
