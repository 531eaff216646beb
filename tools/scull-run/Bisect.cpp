//===- Bisect.cpp - Find the pass that changes the numbers ----------------===//

#include "Bisect.h"

#include "Gate.h"
#include "Reference.h"
#include "scull/Compiler/Compile/ForTarget.h"
#include "scull/Support/Text.h"
#include "scull/Support/Tool.h"
#include "scull/TensorIO/Specs.h"

using namespace mlir;
using namespace mlir::scull;
using Tensors = std::vector<Tensor>;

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
/// While it lives, errors are kept instead of shown.
struct FirstError : ScopedDiagnosticHandler {
  explicit FirstError(const Program &program)
      : ScopedDiagnosticHandler(program.getModule().getContext(),
                                [this](Diagnostic &diagnostic) {
                                  if (text.empty())
                                    text = diagnostic.str();
                                }) {}
  std::string text;
};

struct Bisection {
  LogicalResult run();
  /// Says how the IR of `lowered` is wrong, if it is.
  std::string judge(const Program &lowered);
  /// Reports the pass that makes the results `wrong` with the gate as it is.
  LogicalResult blame(std::string wrong, StringRef verb);
  std::string getLabel() const {
    if (gate.admitted == 0)
      return "the lowering alone";
    const Gate::Option &last = gate.options[gate.admitted - 1];
    return last.pass + " after " + last.after;
  }

  const Program &program;
  const Pipeline &pipeline;
  ArrayRef<Tensor> inputs;
  const Executor::Settings &settings;
  /// There is none for IR that a target has all but compiled.
  std::optional<Reference> reference;
  Gate gate{*program.getModule().getContext()};
};
} // namespace

std::string Bisection::judge(const Program &lowered) {
  FirstError error(lowered);
  FailureOr<Reference> own = Reference::of(lowered, inputs);
  if (failed(own))
    return error.text;
  llvm::Expected<Tensors> results = own->getResults();
  return results ? reference->findWrong(*results)
                 : llvm::toString(results.takeError());
}

static std::string print(const Program &program) {
  std::string text;
  llvm::raw_string_ostream out(text);
  program.getModule().print(
      out, OpPrintingFlags().assumeVerified().elideLargeResourceString(0));
  return text;
}

LogicalResult Bisection::blame(std::string wrong, StringRef verb) {
  // Those passes ran when the program was read.
  if (std::string found =
          reference && program.getUpstreamSource() ? judge(program) : "";
      !found.empty())
    return reportError(makeError(
        "a pass of the input stage is the first to give wrong results: {0}",
        found));
  // The passes that have changed the IR since it was last seen to be right.
  SmallVector<Gate::Step> suspects;
  std::string text = print(program);
  std::vector<Gate::Step> steps = gate.passes;
  for (auto [index, step] : llvm::enumerate(steps)) {
    FailureOr<Program> lowered = gate.runFirst(index + 1, program, pipeline);
    std::string earlier =
        std::exchange(text, succeeded(lowered) ? print(*lowered) : "");
    if (text == earlier)
      continue;
    suspects.push_back(step);
    if (!reference || failed(lowered) || !Reference::canRun(*lowered))
      continue;
    if (std::string found = judge(*lowered); !found.empty()) {
      wrong = found;
      verb = "is the first to give wrong results";
      break;
    }
    suspects.clear();
  }
  llvm::outs().flush();
  // Without the last option the results were right.
  bool isOptionSuspect = llvm::any_of(suspects, [&](const Gate::Step &step) {
    return step.option == gate.admitted - 1;
  });
  std::string cause = gate.admitted ? ", once " + getLabel() + " has run," : "";
  if (isOptionSuspect || (suspects.empty() && gate.admitted))
    return reportError(makeError("{0} {1}: {2}", getLabel(), verb, wrong));
  if (suspects.size() == 1)
    return reportError(makeError("{0} in the {1} stage{2} {3}: {4}",
                                 suspects[0].name, suspects[0].stage, cause,
                                 verb, wrong));
  if (suspects.empty())
    return reportError(makeError("the IR is right after every pass, but not "
                                 "the code that the target makes of it: {0}",
                                 wrong));
  auto names = llvm::map_to_vector(suspects, std::mem_fn(&Gate::Step::name));
  return reportError(makeError(
      "one of {0}{1} {2}, and no reference runs the IR between them: {3}",
      llvm::join(names, ", "), cause, verb, wrong));
}

LogicalResult Bisection::run() {
  std::optional<Tensors> before;
  std::string problem;
  for (gate.admitted = 0; gate.admitted <= gate.options.size();
       ++gate.admitted) {
    FailureOr<std::unique_ptr<Executor>> executor;
    gate.run([&] {
      FirstError error(program);
      executor = compileToRun(program.clone(), pipeline);
      problem = error.text;
    });
    if (failed(executor) && before)
      return reportError(
          makeError("{0} breaks the program: {1}", getLabel(), problem));
    if (failed(executor)) {
      llvm::outs() << getLabel() << ": does not compile yet\n";
      continue;
    }
    llvm::outs().flush();
    llvm::Expected<Tensors> after =
        runIsolated([&] { return (*executor)->run(inputs, settings); });
    if (!after)
      return blame(llvm::toString(after.takeError()), "breaks the program");
    std::string change = before ? findChange(*before, *after) : "";
    if (std::string wrong = reference ? reference->findWrong(*after) : change;
        !wrong.empty())
      return blame(wrong, reference ? "is the first to give wrong results"
                                    : "is the first to change the results");
    llvm::outs() << getLabel() << ": "
                 << (!before
                         ? reference ? "agrees with " + reference->name : "runs"
                     : change.empty()
                         ? "the same bits"
                         : "within the reference's bounds, but " + change)
                 << '\n';
    before = std::move(*after);
  }
  return before ? success() : reportError(makeError("{0}", problem));
}

LogicalResult scull::bisectPasses(const Program &program,
                                  const Program &compilable,
                                  const Pipeline &pipeline,
                                  ArrayRef<Tensor> inputs,
                                  const Executor::Settings &settings) {
  std::optional<Reference> reference;
  if (program.getTensorFunction() || Reference::canRun(program)) {
    reference = Reference::find(program, pipeline, inputs);
    if (!reference)
      return failure();
  }
  return Bisection{compilable, pipeline, inputs, settings, std::move(reference)}
      .run();
}
