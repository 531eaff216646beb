#include "scull/Compiler/Compile.h"

using namespace mlir::scull;

int main() {
  llvm::ExitOnError orExit;
  CompiledFunction norm = orExit(compileText(R"(
    func.func @main(%x: tensor<?xf32>) -> tensor<f32> {
      %norm = scull.l1_norm %x : (tensor<?xf32>) -> tensor<f32>
      return %norm : tensor<f32>
    })",
                                             {.entry = {.gradients = {0}}}));

  float values[] = {1, -2, 3};
  Tensor x({ElementType::F32, {3}}, values, /*owner=*/nullptr);
  std::vector<Tensor> results = orExit(norm({x}));
  printf("norm %g, slope %g\n", results[0].getReal(0), results[1].getReal(1));
}
