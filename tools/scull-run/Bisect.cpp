//===- Bisect.cpp - Find the pass that changes the numbers ----------------===//

#include "Bisect.h"

#include "scull/Compiler/StageMark.h"
#include "scull/Support/Text.h"
#include "scull/Support/Tool.h"
#include "scull/TensorIO/Specs.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::scull;
using Tensors = std::vector<Tensor>;

/// The names of the passes that nothing can run without.
static llvm::StringSet<> listLowerings() {
  std::string text;
  llvm::raw_string_ostream out(text);
  SmallVector<StringRef> optional = {"canonicalize", "cse",
                                     "scull-outline-sweeps", "scull-simplify"};
  for (const Target *target : getTargets()) {
    Pipeline pipeline(*target);
    OpPassManager passes;
    for (const Stage &stage : pipeline.getStages())
      stage.addPasses(passes, pipeline.getOptions());
    passes.printAsTextualPipeline(out);
    llvm::append_range(optional, target->optionalPasses);
  }
  SmallVector<StringRef> words;
  llvm::SplitString(text, words, "(){}, ");
  llvm::StringSet<> names(llvm::from_range, words);
  for (StringRef pass : optional)
    names.erase(pass);
  return names;
}

/// Says how the first result that breaks its bounds does so.
static std::string findWrong(const Tensors &results,
                             ArrayRef<reference::Array> expected) {
  if (results.size() != expected.size())
    return "the number of results differs";
  for (auto [index, result, wanted] : llvm::enumerate(results, expected)) {
    if (!result.getSpec().fits(wanted.spec))
      return llvm::formatv("result {0} is {1}, not {2}", index,
                           result.getSpec().str(), wanted.spec.str());
    if (reference::Comparison found = reference::compare(result, wanted);
        found.wrong)
      return llvm::formatv(
          "in result {0}, {1}", index,
          reference::describeElement(result, wanted, found.worst));
  }
  return "";
}

/// Says where the first bit differs.
static std::string findChange(const Tensors &before, const Tensors &after) {
  for (auto [index, old, now] :
       llvm::zip(llvm::seq(before.size()), before, after)) {
    if (!now.getSpec().fits(old.getSpec()))
      return llvm::formatv("result {0} is {1}, and was {2}", index,
                           now.getSpec().str(), old.getSpec().str());
    StringRef bytes = old.getBytes();
    const char *first = llvm::mismatch(bytes, now.getBytes()).first;
    if (first == bytes.end())
      continue;
    int64_t element =
        (first - bytes.begin()) / getInfo(old.getElementType()).getBytes();
    return llvm::formatv("element {0} of result {1} is {2}, and was {3}",
                         element, index, formatElement(now, element),
                         formatElement(old, element));
  }
  return "";
}

namespace {
/// Lets the first few of the optional passes run. One that is in the pipeline
/// several times counts anew after each lowering.
class Gate {
public:
  struct Step {
    std::string pass, after;
    bool operator==(const Step &) const = default;
  };

  explicit Gate(MLIRContext &context) : context(context) {
    context.registerActionHandler(
        [this](function_ref<void()> run, const tracing::Action &action) {
          const auto *execution = dyn_cast<PassExecutionAction>(&action);
          if (!execution || admits(execution->getPass().getArgument()))
            run();
        });
  }
  ~Gate() { context.registerActionHandler(nullptr); }

  void open(size_t count) {
    admitted = count;
    lowering.clear();
  }
  /// Those that have been met, in order.
  std::vector<Step> steps;

private:
  bool admits(StringRef pass) {
    // What runs the passes of each function has no name.
    if (pass.empty() || pass == kMarkStagePass)
      return true;
    if (lowerings.contains(pass)) {
      lowering = pass.str();
      return true;
    }
    Step step = {pass.str(), lowering};
    size_t number = llvm::find(steps, step) - steps.begin();
    if (number == steps.size())
      steps.push_back(step);
    return number < admitted;
  }

  MLIRContext &context;
  llvm::StringSet<> lowerings = listLowerings();
  std::string lowering;
  size_t admitted = 0;
};
} // namespace

LogicalResult scull::bisectPasses(
    MLIRContext &context,
    const std::optional<std::vector<reference::Array>> &expected,
    function_ref<FailureOr<Tensors>()> compileAndRun) {
  Gate gate(context);
  FailureOr<Tensors> before;
  std::string problem;
  for (size_t count = 0; count <= gate.steps.size(); ++count) {
    gate.open(count);
    problem.clear();
    ScopedDiagnosticHandler keepFirst(&context, [&](Diagnostic &diagnostic) {
      if (problem.empty())
        problem = diagnostic.str();
    });
    FailureOr<Tensors> after = compileAndRun();
    std::string label = "the lowering alone";
    if (count > 0)
      label =
          gate.steps[count - 1].pass + " after " + gate.steps[count - 1].after;
    if (failed(after) && succeeded(before))
      return reportError(
          makeError("{0} breaks the program: {1}", label, problem));
    if (failed(after)) {
      llvm::outs() << label << ": does not compile yet\n";
      continue;
    }
    std::string change = succeeded(before) ? findChange(*before, *after) : "";
    std::string wrong = expected ? findWrong(*after, *expected) : change;
    if (!wrong.empty()) {
      llvm::outs().flush();
      return reportError(makeError(
          "{0} is the first to {1}: {2}", label,
          expected ? "give wrong results" : "change the results", wrong));
    }
    llvm::outs() << label << ": "
                 << (failed(before)
                         ? expected ? "agrees with the reference" : "runs"
                     : change.empty()
                         ? "the same bits"
                         : "within the reference's bounds, but " + change)
                 << '\n';
    before = std::move(after);
  }
  return failed(before) ? reportError(makeError("{0}", problem)) : success();
}
