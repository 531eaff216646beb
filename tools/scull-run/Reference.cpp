//===- Reference.cpp - What a program should give -------------------------===//

#include "Reference.h"

#include "Gate.h"
#include "scull/Compiler/StageMark.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;
using reference::Array;
using reference::Element;

static std::vector<Tensor> addWeights(const Program &program,
                                      ArrayRef<Tensor> inputs) {
  std::vector<Tensor> all(inputs);
  llvm::append_range(all, program.getWeights());
  return all;
}

static bool isInterpretable(const Program &program) {
  func::FuncOp function = program.getTensorFunction();
  return function && reference::canInterpret(function);
}

bool Reference::canRun(const Program &program) {
  return isInterpretable(program) ||
         !PlainLoops::findUnknownOp(program.getModule());
}

FailureOr<Reference> Reference::of(const Program &program,
                                   ArrayRef<Tensor> inputs) {
  if (!isInterpretable(program))
    return ofLoops(program, program.getModule(), inputs);
  // The interpreter needs every size, which size-generic IR leaves open.
  Program sized = program.clone();
  if (!llvm::all_of(sized.getInputs(), std::mem_fn(&TensorSpec::isStatic)) &&
      failed(sized.specialize(
          llvm::map_to_vector(inputs, std::mem_fn(&Tensor::getSpec)))))
    return failure();
  auto arrays = reference::interpret(sized.getTensorFunction(),
                                     addWeights(program, inputs));
  if (failed(arrays))
    return failure();
  Reference result;
  result.expected = std::move(*arrays);
  return result;
}

FailureOr<Reference> Reference::ofLoops(const Program &program, ModuleOp module,
                                        ArrayRef<Tensor> inputs) {
  auto loops =
      PlainLoops::compile(module, program.getName(),
                          addWeights(program, inputs), program.getResults());
  auto tensors = loops ? loops->run() : loops.takeError();
  if (!tensors)
    return program.report(tensors.takeError());
  Reference result;
  result.name = "plain loops";
  result.loops = std::move(*loops);
  for (const Tensor &tensor : *tensors)
    result.expected.emplace_back(tensor);
  return result;
}

static LogicalResult refuse(const Program &program, const Pipeline &pipeline,
                            StringRef advice) {
  ModuleOp module = program.getModule();
  return program.report(
      makeError("plain loops cannot run the '{0}' of this program, which is at "
                "the {1} stage: {2}",
                PlainLoops::findUnknownOp(module)->getName().getStringRef(),
                findStageReached(module, pipeline)->name, advice));
}

FailureOr<Reference> Reference::find(const Program &program,
                                     const Pipeline &pipeline,
                                     ArrayRef<Tensor> inputs) {
  if (ModuleOp source = program.getUpstreamSource())
    return ofLoops(program, source, inputs);
  if (canRun(program))
    return of(program, inputs);
  Gate gate(*program.getModule().getContext());
  for (size_t count = 1; program.getTensorFunction(); ++count) {
    FailureOr<Program> lowered = gate.runFirst(count, program, pipeline);
    if (failed(lowered))
      return failure();
    if (gate.passes.size() < count)
      break;
    if (!canRun(*lowered))
      continue;
    FailureOr<Reference> result = of(*lowered, inputs);
    if (succeeded(result))
      result->name += " of the IR after " + gate.passes[count - 1].name;
    return result;
  }
  return refuse(program, pipeline,
                "give the program that it was made from, as --check=FILE");
}

llvm::Expected<std::vector<Tensor>> Reference::getResults() const {
  std::vector<Tensor> results;
  for (const Array &array : expected) {
    llvm::Expected<Tensor> result = array.toTensor();
    if (!result)
      return result.takeError();
    results.push_back(*result);
  }
  return results;
}

bool Reference::widen() {
  // So few trials may all move an element by less than they usually would.
  constexpr unsigned kMostTrials = 16;
  constexpr double kMargin = 4;
  if (!loops || trials == kMostTrials)
    return false;
  // A trial may break a rule of the program's, and then shows nothing.
  auto moved = llvm::expectedToOptional(loops->run(++trials));
  if (!moved)
    return true;
  for (auto [array, tensor] : llvm::zip_equal(expected, *moved)) {
    std::vector<Element> elements(array.spec.getNumElements());
    for (auto [index, element] : llvm::enumerate(elements)) {
      element = array[static_cast<int64_t>(index)];
      if (!isFloat(array.spec.element)) {
        int64_t value = tensor.getInteger(static_cast<int64_t>(index));
        if (value == element.integer)
          continue;
        auto distance = static_cast<double>(
            std::abs(static_cast<long double>(value) - element.integer));
        element.bound = array.spec.element == ElementType::I1
                            ? INFINITY
                            : std::max(element.bound, kMargin * distance);
        continue;
      }
      double value = tensor.getReal(static_cast<int64_t>(index));
      if (value == element.real ||
          (std::isnan(value) && std::isnan(element.real)))
        continue;
      double distance = kMargin * std::abs(value - element.real);
      element.bound =
          std::isnan(distance) ? INFINITY : std::max(element.bound, distance);
    }
    array = {array.spec, std::move(elements)};
  }
  return true;
}

static std::string compareAll(ArrayRef<Tensor> results,
                              ArrayRef<Array> expected) {
  for (auto [index, result, wanted] : llvm::enumerate(results, expected))
    if (reference::Comparison found = reference::compare(result, wanted);
        found.wrong)
      return llvm::formatv(
          "result {0} differs in {1} of {2}; at the worst, {3}", index,
          found.wrong, countOf(wanted.spec.getNumElements(), "element"),
          reference::describeElement(result, wanted, found.worst));
  return "";
}

std::string Reference::findWrong(ArrayRef<Tensor> results) {
  if (results.size() != expected.size())
    return llvm::formatv("there are {0}, but the reference has {1}",
                         countOf(std::ssize(results), "result"),
                         expected.size());
  for (auto [index, result, wanted] : llvm::enumerate(results, expected))
    if (!result.getSpec().fits(wanted.spec))
      return llvm::formatv("result {0} is {1}, not {2}", index,
                           result.getSpec().str(), wanted.spec.str());
  std::string wrong = compareAll(results, expected);
  while (!wrong.empty() && widen())
    wrong = compareAll(results, expected);
  return wrong;
}

FailureOr<StringRef> scull::sanitize(const Program &program,
                                     const Pipeline &pipeline,
                                     ArrayRef<Tensor> inputs) {
  Program lowered = program.clone();
  StageRunner stages(lowered.getModule(), pipeline);
  OwningOpRef<ModuleOp> last;
  StringRef name;
  for (const Stage &stage : pipeline.getStages()) {
    if (failed(stages.runUpTo(stage.name)))
      return failure();
    if (!PlainLoops::findUnknownOp(lowered.getModule())) {
      last = lowered.getModule().clone();
      name = stage.name;
    }
  }
  if (!last)
    return refuse(program, pipeline, "give the IR of an earlier one");
  auto loops =
      PlainLoops::compile(*last, program.getName(), addWeights(program, inputs),
                          program.getResults());
  if (failed(
          program.report(loops ? loops->run().takeError() : loops.takeError())))
    return failure();
  return name;
}
