//===- ModelFuzzer.cpp - Fuzz the readers of ONNX and PIR -----------------===//
//
// An input that starts with '{' is a Paddle program, and after its first zero
// byte come its weights. Any other is an ONNX file.
//
//===----------------------------------------------------------------------===//

#include "mlir/IR/Verifier.h"
#include "scull/Import/Model.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"

#include <unistd.h>

using namespace mlir;
using namespace mlir::scull;

/// In the current folder.
static llvm::Expected<Model> readPaddle(StringRef bytes) {
  std::string prefix = "fuzzed-" + std::to_string(getpid());
  auto [program, weights] = bytes.split('\0');
  std::error_code error;
  llvm::raw_fd_ostream(prefix + ".json", error) << program;
  llvm::raw_fd_ostream(prefix + ".pdiparams", error) << weights;
  return Model::open(prefix + ".json");
}

/// A model that is accepted must give a valid program.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  StringRef bytes(reinterpret_cast<const char *>(data), size);
  llvm::Expected<Model> model =
      bytes.starts_with("{") ? readPaddle(bytes) : Model::readONNX(bytes);
  if (!model) {
    llvm::consumeError(model.takeError());
    return 0;
  }
  MLIRContext context(MLIRContext::Threading::DISABLED);
  auto module = model->toModule(context);
  if (!module)
    llvm::consumeError(module.takeError());
  else if (failed(verify(**module)))
    std::abort();
  return 0;
}
