//===- Gate.cpp - Let only some passes run --------------------------------===//

#include "Gate.h"

#include "scull/Compiler/StageMark.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::scull;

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

Gate::Gate(MLIRContext &context)
    : context(context), lowerings(listLowerings()) {}

void Gate::configure(StringRef next, PassManager &) {
  stage = next;
  decided.clear();
}

bool Gate::admits(const Pass &pass) {
  auto [decision, isNew] = decided.try_emplace(&pass, false);
  if (!isNew || passes.size() == limit)
    return decision->second;
  Step step = {
      (pass.getArgument().empty() ? pass.getName() : pass.getArgument()).str(),
      stage};
  if (lowerings.contains(step.name) ||
      lowerings.contains("unknown<" + step.name + ">")) {
    lowering = step.name;
  } else {
    Option option = {step.name, lowering};
    step.option = llvm::find(options, option) - options.begin();
    if (step.option == options.size())
      options.push_back(option);
    if (step.option >= admitted)
      return false;
  }
  passes.push_back(step);
  return decision->second = true;
}

void Gate::run(function_ref<void()> work) {
  passes.clear();
  lowering = "the input";
  bool isInsidePass = false;
  context.registerActionHandler(
      [&](function_ref<void()> perform, const tracing::Action &action) {
        const auto *execution = dyn_cast<PassExecutionAction>(&action);
        // An adaptor runs the passes of each function.
        if (!execution || isInsidePass ||
            execution->getPass().getName().ends_with("OpToOpPassAdaptor") ||
            execution->getPass().getArgument() == kMarkStagePass)
          return perform();
        llvm::SaveAndRestore inside(isInsidePass, true);
        if (admits(execution->getPass()))
          perform();
      });
  work();
  context.registerActionHandler(nullptr);
}

FailureOr<Program> Gate::runFirst(size_t count, const Program &program,
                                  const Pipeline &pipeline) {
  llvm::SaveAndRestore limited(limit, count);
  Program copy = program.clone();
  StageRunner stages(copy.getModule(), pipeline);
  stages.skipDumps();
  bool works = true;
  run([&] {
    for (const Stage &each : pipeline.getStages())
      if (works && passes.size() < count)
        works = succeeded(stages.runUpTo(each.name));
  });
  if (!works)
    return failure();
  return copy;
}
