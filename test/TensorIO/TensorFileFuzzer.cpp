//===- TensorFileFuzzer.cpp - Fuzz the .npy and safetensors readers -------===//

#include "scull/TensorIO/Formats.h"

#include <cstdlib>

using namespace llvm;
using namespace mlir::scull;

/// A file that is accepted must load, and what Scull writes of it must read
/// back the same.
static void exercise(Expected<StoredTensor> stored) {
  if (!stored)
    return consumeError(stored.takeError());
  auto require = [](bool holds) {
    if (!holds)
      std::abort();
  };
  Expected<Tensor> tensor = stored->load(nullptr);
  require(static_cast<bool>(tensor));
  const TensorSpec &spec = tensor->getSpec();
  for (int64_t index = 0; index < spec.getNumElements(); ++index) {
    [[maybe_unused]] volatile double element = tensor->getReal(index);
  }

  auto requireSame = [&](Expected<StoredTensor> again) {
    require(again && again->spec.element == spec.element &&
            again->spec.shape == spec.shape &&
            again->bytes == tensor->getBytes());
  };
  std::string bytes = tensor->getBytes().str();
  requireSame(parseSafetensors(getSafetensorsHeader(spec, "x") + bytes, "x"));
  if (spec.element != ElementType::BF16)
    requireSame(parseNpy(getNpyHeader(spec) + bytes));
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  StringRef file(reinterpret_cast<const char *>(data), size);
  exercise(parseNpy(file));
  exercise(parseSafetensors(file, std::nullopt));
  exercise(parseSafetensors(file, "x"));
  return 0;
}
