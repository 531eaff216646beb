//===- Trial.cpp - Check one random program -------------------------------===//

#include "Trial.h"

#include "scull/Compiler/Compile/ForTarget.h"
#include "scull/Compiler/StageRunner.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Interpreter/Interpreter.h"
#include "scull/Support/Text.h"
#include "scull/TensorIO/Specs.h"

namespace mlir::scull::fuzz {

using Tensors = std::vector<Tensor>;

/// The step of finite differences, and how closely they must agree.
constexpr double kStep = 1e-6;
constexpr double kTolerance = 1e-4;

static Tensors makeInputs(ArrayRef<TensorSpec> specs, uint64_t seed) {
  Tensors inputs;
  for (const TensorSpec &spec : specs)
    inputs.push_back(llvm::cantFail(
        makeRandomTensor(spec, getArgumentSeed(seed, inputs.size()))));
  return inputs;
}

static LogicalResult plant(const Program &program, const Fault &fault) {
  if (failed(StageRunner(program.getModule(), Pipeline()).runUpTo(fault.stage)))
    return failure();
  program.getModule().walk(fault.plant);
  return success();
}

static llvm::Error compareResults(ArrayRef<Tensor> results,
                                  ArrayRef<reference::Array> expected,
                                  Tally &tally) {
  for (auto [index, result, wanted] : llvm::enumerate(results, expected)) {
    if (result.getSpec().shape != wanted.spec.shape)
      return makeError("result {0} is {1}, but should be {2}", index,
                       result.getSpec().str(), wanted.spec.str());
    reference::Comparison comparison = reference::compare(result, wanted);
    if (comparison.wrong)
      return makeError(
          "result {0}: {1}", index,
          reference::describeElement(result, wanted, comparison.worst));
    int64_t count = wanted.spec.getNumElements(), finite = 0;
    bool isZero = true;
    for (int64_t element : llvm::seq(count)) {
      finite += std::isfinite(result.getReal(element));
      isZero &= result.getReal(element) == 0;
    }
    tally.elements += count;
    tally.undecided += comparison.undecided;
    tally.results += count > 0;
    tally.informative += !isZero && 2 * finite > count;
  }
  return llvm::Error::success();
}

/// Compares the slope of @loss along a random direction with `gradients`.
static llvm::Error compareWithDifferences(const Sample &sample, uint64_t seed,
                                          ArrayRef<Tensor> inputs,
                                          ArrayRef<Tensor> gradients,
                                          Tally &tally) {
  FailureOr<Program> loss =
      Program::create(sample.module.get().clone(), "loss");
  if (failed(loss) || failed(loss->specialize(sample.arguments)))
    return makeError("the loss cannot be run");
  Tensors direction = makeInputs(sample.arguments, ~seed);
  double slope = 0, scale = 0;
  for (auto [gradient, along] : llvm::zip_equal(gradients, direction)) {
    for (int64_t index : llvm::seq(along.getSpec().getNumElements())) {
      slope += gradient.getReal(index) * along.getReal(index);
      scale = std::hypot(scale, gradient.getReal(index));
    }
  }
  double noise = 0;
  auto evaluate = [&](double distance) {
    Tensors moved;
    for (auto [input, along] : llvm::zip_equal(inputs, direction)) {
      Tensor &tensor =
          moved.emplace_back(llvm::cantFail(Tensor::allocate(input.getSpec())));
      for (int64_t index : llvm::seq(input.getSpec().getNumElements()))
        tensor.setReal(index,
                       input.getReal(index) + distance * along.getReal(index));
    }
    reference::Element value =
        reference::interpret(loss->getTensorFunction(), moved)->front()[0];
    noise = std::max(noise, value.bound / kStep);
    return value.real;
  };
  double here = evaluate(0);
  double ahead = (evaluate(kStep) - here) / kStep,
         behind = (here - evaluate(-kStep)) / kStep;
  // Where the two sides differ there is a kink or a jump within the step.
  double tolerance = kTolerance * scale + 4 * noise;
  if (!std::isfinite(slope + ahead + behind + tolerance) ||
      std::abs(ahead - behind) > tolerance) {
    ++tally.kinks;
    return llvm::Error::success();
  }
  ++tally.gradients;
  if (std::abs(slope - (ahead + behind) / 2) <= tolerance)
    return llvm::Error::success();
  return makeError(
      "the gradients give a slope of {0}, and finite differences {1}",
      formatNumber(slope), formatNumber((ahead + behind) / 2));
}

llvm::Error runTrial(const Sample &sample, const Recipe &recipe,
                     const Fault *fault, Tally &tally) {
  std::string message;
  ScopedDiagnosticHandler handler(
      sample.module.get().getContext(), [&](Diagnostic &diagnostic) {
        message += (message.empty() ? "" : "; ") + diagnostic.str();
      });
  auto fail = [&](StringRef step) {
    return makeError("{0} failed: {1}", step, message);
  };

  FailureOr<Program> program = Program::create(sample.module.get().clone());
  bool affectsBoth =
      fault && fault->stage == recipe.pipeline.getStages().front().name;
  if (failed(program) || (affectsBoth && failed(plant(*program, *fault))))
    return fail("differentiation");
  Program compilable = program->clone();
  if (failed(program->specialize(sample.arguments)) ||
      failed(compilable.specializeOnOnes(sample.arguments)))
    return fail("shape refinement");
  if (fault && !affectsBoth && failed(plant(compilable, *fault)))
    return fail("compilation");
  Tensors inputs = makeInputs(sample.arguments, recipe.seed);
  auto executor = compileToRun(std::move(compilable), recipe.pipeline);
  if (failed(executor))
    return fail("compilation");
  llvm::Expected<Tensors> results = (*executor)->run(inputs, {recipe.seed});
  // The second call has other values, but for what the first has prepared.
  if (func::FuncOp main = program->getTensorFunction();
      results && main.getArgAttrsAttr()) {
    Tensors others = makeInputs(sample.arguments, recipe.seed + 1);
    for (auto [index, input] : llvm::enumerate(inputs))
      if (!main.getArgAttr(index, rt::kFixedAttr))
        input = others[index];
    results = (*executor)->run(inputs, {recipe.seed});
  }
  if (!results)
    return results.takeError();
  auto expected = reference::interpret(program->getTensorFunction(), inputs);
  if (failed(expected))
    return fail("the reference");
  if (llvm::Error error = compareResults(*results, *expected, tally))
    return error;
  if (recipe.order == 0 || !sample.hasExactDerivatives)
    return llvm::Error::success();
  return compareWithDifferences(sample, recipe.seed, inputs, *results, tally);
}

} // namespace mlir::scull::fuzz
