//===- Types.h - From MLIR's types to those of host tensors -----*- C++ -*-===//

#ifndef SCULL_TENSORIO_TYPES_H
#define SCULL_TENSORIO_TYPES_H

#include "mlir/IR/BuiltinTypes.h"
#include "scull/TensorIO/Tensor.h"

namespace mlir::scull {

/// `type` has passed `verifyTensorType`.
inline TensorSpec toSpec(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  std::string name;
  llvm::raw_string_ostream(name) << tensor.getElementType();
  return {*findElementType(&ElementInfo::name, name),
          llvm::to_vector(tensor.getShape())};
}

} // namespace mlir::scull

#endif // SCULL_TENSORIO_TYPES_H
