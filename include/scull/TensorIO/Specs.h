//===- Specs.h - Tensors as a command line names them -----------*- C++ -*-===//

#ifndef SCULL_TENSORIO_SPECS_H
#define SCULL_TENSORIO_SPECS_H

#include "scull/Support/OutputFile.h"
#include "scull/TensorIO/Tensor.h"

namespace mlir::scull {

/// Reads `x.npy`, `model.safetensors:NAME`, `2x2xf32=1,2,3,4` or
/// `64x256xf32=random`. A large file is mapped, not copied.
llvm::Expected<Tensor> readTensor(llvm::StringRef spec, uint64_t seed);

/// The type in a `spec` that lists its values instead of naming a file.
std::optional<TensorSpec> getInlineSpec(llvm::StringRef spec);

/// Standard normal floats, integers from -100 to 99, or fair masks. One seed
/// always gives the same values.
llvm::Expected<Tensor> makeRandomTensor(const TensorSpec &spec, uint64_t seed);

/// Gives each argument a stream of its own, whatever the others are.
inline uint64_t getArgumentSeed(uint64_t seed, size_t argument) {
  return seed * 1'000'003 + argument;
}

/// A place for one tensor: `x.npy`, `x.safetensors` or `x.safetensors:NAME`.
struct TensorOutput {
  /// Fails, touching nothing, if such a tensor cannot be written there.
  static llvm::Expected<TensorOutput> create(llvm::StringRef spec,
                                             ElementType element);
  /// The tensor appears once `file` is committed.
  llvm::Error write(const Tensor &tensor);

  OutputFile file;
  /// Only a safetensors file has one.
  std::optional<std::string> name;
};

/// Prints nested lists, shortened as NumPy does.
void printTensor(llvm::raw_ostream &out, const Tensor &tensor);
std::string formatElement(const Tensor &tensor, int64_t index);

} // namespace mlir::scull

#endif // SCULL_TENSORIO_SPECS_H
