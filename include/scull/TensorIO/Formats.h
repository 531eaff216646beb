//===- Formats.h - The .npy and safetensors formats -------------*- C++ -*-===//

#ifndef SCULL_TENSORIO_FORMATS_H
#define SCULL_TENSORIO_FORMATS_H

#include "scull/TensorIO/Tensor.h"

namespace mlir::scull {

/// A tensor as a file stores it.
struct StoredTensor {
  TensorSpec spec;
  llvm::StringRef bytes;
  bool isFortranOrder = false, isBigEndian = false;

  /// Uses the bytes where they are, kept alive by `owner`, unless their order
  /// or alignment needs a copy.
  llvm::Expected<Tensor> load(std::shared_ptr<void> owner) const;
};

constexpr llvm::StringLiteral kNpyMagic = "\x93NUMPY";

llvm::Expected<StoredTensor> parseNpy(llvm::StringRef file);
/// What comes before the elements. The format has no bf16.
std::string getNpyHeader(const TensorSpec &spec);

bool startsAsSafetensors(llvm::StringRef file);
/// With no `name`, the file must hold exactly one tensor.
llvm::Expected<StoredTensor>
parseSafetensors(llvm::StringRef file, std::optional<llvm::StringRef> name);
/// 0 for a file that is not valid.
size_t countSafetensors(llvm::StringRef file);
/// `name` is valid UTF-8.
std::string getSafetensorsHeader(const TensorSpec &spec, llvm::StringRef name);

} // namespace mlir::scull

#endif // SCULL_TENSORIO_FORMATS_H
