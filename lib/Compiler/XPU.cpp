//===- XPU.cpp - Compile a program for an XPU, and simulate it ------------===//

#include "scull/Compiler/XPU.h"

#include "scull/Compiler/StageRunner.h"
#include "scull/Target/XPU/Emit.h"
#include "scull/Target/XPU/Support/scull-api.h"

using namespace mlir;
using namespace mlir::scull;

constexpr StringLiteral kSimulatedName = "main";

FailureOr<std::vector<SourceFile>>
scull::compileToXPUSources(const Program &program, StringRef name,
                           const xpu::Target &target) {
  if (failed(StageRunner(program.getModule(), Backend::XPU,
                         {.arch = target.arch.str()})
                 .runAll()))
    return failure();
  auto entry =
      program.getModule().lookupSymbol<func::FuncOp>(program.getName());
  if (!entry)
    return emitError(program.getModule().getLoc(),
                     "the program is already lowered for a CPU");
  return xpu::emitSources(entry, name, target);
}

FailureOr<SimulatedFunction>
SimulatedFunction::compile(const Program &program, const xpu::Target &target) {
  auto sources = compileToXPUSources(program, kSimulatedName, target);
  if (failed(sources))
    return failure();
  auto simulator = xpu::Simulator::build(*sources, target);
  if (!simulator)
    return program.report(simulator.takeError());
  SimulatedFunction function;
  function.simulator = std::move(*simulator);
  function.results = program.getResults();
  return function;
}

static ScullXpuTensor describe(const Tensor &tensor) {
  ArrayRef<int64_t> shape = tensor.getSpec().shape;
  ScullXpuTensor description = {tensor.getDLTensor().data,
                                static_cast<int>(shape.size())};
  llvm::copy(shape, description.shape);
  return description;
}

static llvm::Error toError(const ScullXpuStatus &status) {
  if (status.status == SCULL_XPU_OUT_OF_RANGE)
    return llvm::make_error<OutOfRange>(status.message);
  return status.status == SCULL_XPU_SUCCESS ? llvm::Error::success()
                                            : makeError("{0}", status.message);
}

llvm::Expected<SimulatedFunction::Outcome>
SimulatedFunction::operator()(ArrayRef<Tensor> inputs,
                              const xpu::SimulatorOptions &options) const {
  using Entry = ScullXpuStatus (*)(const ScullXpuTensor *, ScullXpuTensor *);
  std::string prefix = xpu::getSymbolPrefix(kSimulatedName);
  void *getShapes = nullptr, *runFromHost = nullptr;
  if (llvm::Error error = llvm::joinErrors(
          simulator->lookup(prefix + "_shapes").moveInto(getShapes),
          simulator->lookup(prefix + "_run_from_host").moveInto(runFromHost)))
    return error;

  auto arguments = llvm::map_to_vector<0>(inputs, describe);
  std::vector<ScullXpuTensor> outputs(results.size());
  if (llvm::Error error = ::toError(
          reinterpret_cast<Entry>(getShapes)(arguments.data(), outputs.data())))
    return error;
  Outcome outcome;
  for (auto [spec, output] : llvm::zip_equal(results, outputs)) {
    llvm::Expected<Tensor> result = Tensor::allocate(
        {spec.element, {output.shape, output.shape + output.rank}});
    if (!result)
      return result.takeError();
    output = describe(outcome.results.emplace_back(std::move(*result)));
  }

  ScullXpuStatus status = {};
  auto call = [&] {
    status =
        reinterpret_cast<Entry>(runFromHost)(arguments.data(), outputs.data());
  };
  if (llvm::Error error =
          simulator->run(options, call).moveInto(outcome.counters))
    return error;
  if (llvm::Error error = ::toError(status))
    return error;
  return outcome;
}
