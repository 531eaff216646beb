//===- Simulation.cpp - Run sources on the simulator ----------------------===//

#include "Simulation.h"

#include "scull/Simulator/Simulator.h"
#include "scull/Target/XPU/Emit.h"
#include "scull/Target/XPU/Support/scull-api.h"

using namespace mlir;
using namespace mlir::scull;

namespace {
struct Simulation : Executor {
  llvm::Expected<std::vector<Tensor>> run(ArrayRef<Tensor> inputs,
                                          const Settings &settings) override;

  std::optional<Counters> getCounters() const override {
    std::string text;
    llvm::raw_string_ostream out(text);
    counters.print(out);
    return Counters{text, counters.toJSON(), counters.dmaBytes};
  }

  std::unique_ptr<xpu::Simulator> simulator;
  std::string prefix;
  SmallVector<TensorSpec> results;
  xpu::Counters counters;
};
} // namespace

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

llvm::Expected<std::vector<Tensor>> Simulation::run(ArrayRef<Tensor> inputs,
                                                    const Settings &settings) {
  using Entry = ScullXpuStatus (*)(const ScullXpuTensor *, ScullXpuTensor *);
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
  std::vector<Tensor> tensors;
  for (auto [spec, output] : llvm::zip_equal(results, outputs)) {
    llvm::Expected<Tensor> result = Tensor::allocate(
        {spec.element, {output.shape, output.shape + output.rank}});
    if (!result)
      return result.takeError();
    output = describe(tensors.emplace_back(std::move(*result)));
  }

  ScullXpuStatus status = {};
  auto call = [&] {
    status =
        reinterpret_cast<Entry>(runFromHost)(arguments.data(), outputs.data());
  };
  if (llvm::Error error =
          simulator->run({settings.seed, settings.failure}, call)
              .moveInto(counters))
    return error;
  if (llvm::Error error = ::toError(status))
    return error;
  return tensors;
}

llvm::Expected<std::unique_ptr<Executor>>
xpu::simulate(ArrayRef<SourceFile> sources, StringRef name,
              ArrayRef<TensorSpec> results, const Hardware &target) {
  auto simulation = std::make_unique<Simulation>();
  if (llvm::Error error =
          Simulator::build(sources, target).moveInto(simulation->simulator))
    return error;
  simulation->prefix = getSymbolPrefix(name);
  simulation->results = llvm::to_vector(results);
  return simulation;
}
