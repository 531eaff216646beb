//===- ForTarget.cpp - Run or write a program for any target --------------===//

#include "scull/Compiler/Compile/ForTarget.h"

#include "scull/Compiler/Cache.h"
#include "scull/Compiler/StageRunner.h"
#include "scull/Support/Progress.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

namespace {
struct RuntimeExecutor : Executor {
  explicit RuntimeExecutor(CompiledFunction function)
      : function(std::move(function)) {}

  llvm::Expected<std::vector<Tensor>> run(ArrayRef<Tensor> inputs,
                                          const Settings &) override {
    return function(inputs);
  }

  CompiledFunction function;
};

/// Around a target's own executor, which takes weights as it takes any
/// argument, and whose results may be a plugin's mistake.
struct TargetExecutor : Executor {
  TargetExecutor(std::unique_ptr<Executor> inner, ArrayRef<Tensor> weights,
                 ArrayRef<TensorSpec> specs)
      : inner(std::move(inner)), weights(weights), specs(specs) {}

  llvm::Expected<std::vector<Tensor>> run(ArrayRef<Tensor> inputs,
                                          const Settings &settings) override {
    std::vector<Tensor> arguments(inputs);
    llvm::append_range(arguments, weights);
    auto results = inner->run(arguments, settings);
    if (!results)
      return results;
    if (results->size() != specs.size())
      return makeError("the target gave {0}, but the program has {1}",
                       countOf(std::ssize(*results), "result"), specs.size());
    for (auto [index, result, spec] : llvm::enumerate(*results, specs))
      if (!result.getSpec().fits(spec))
        return makeError("the target gave {0} for result {1}, which is {2}",
                         result.getSpec().str(), index, spec.str());
    return results;
  }
  std::optional<Counters> getCounters() const override {
    return inner->getCounters();
  }

  std::unique_ptr<Executor> inner;
  std::vector<Tensor> weights;
  std::vector<TensorSpec> specs;
};
} // namespace

static FailureOr<LoweredProgram>
lower(const Program &program, const Pipeline &pipeline, StringRef stage) {
  // A target's stages need not keep the signature.
  LoweredProgram lowered = {program.getModule(), program.getName(),
                            program.getArguments(), program.getResults(),
                            pipeline.getOptions()};
  if (failed(StageRunner(program.getModule(), pipeline).runUpTo(stage)))
    return failure();
  return lowered;
}

FailureOr<std::unique_ptr<Executor>>
scull::compileToRun(Program program, const Pipeline &pipeline, bool usesCache) {
  if (pipeline.getTarget().runtimeDevice) {
    auto function =
        usesCache ? cache::compile(program, pipeline)
                  : CompiledFunction::compile(std::move(program), pipeline);
    if (failed(function))
      return failure();
    return std::unique_ptr<Executor>(
        std::make_unique<RuntimeExecutor>(std::move(*function)));
  }
  auto lowered = lower(program, pipeline, pipeline.getStages().back().name);
  if (failed(lowered))
    return failure();
  auto executor = pipeline.getTarget().load(*lowered);
  if (failed(executor))
    return failure();
  return std::unique_ptr<Executor>(std::make_unique<TargetExecutor>(
      std::move(*executor), program.getWeights(), lowered->results));
}

LogicalResult scull::compileToForm(const Program &program,
                                   const Pipeline &pipeline,
                                   const Emitter &emitter, StringRef path,
                                   StringRef name) {
  auto lowered = lower(program, pipeline, emitter.stage);
  if (Progress *progress = Progress::getCurrent())
    progress->report("");
  return failed(lowered) ? failure() : emitter.write(*lowered, path, name);
}
