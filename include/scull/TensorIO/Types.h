//===- Types.h - Between MLIR's types and host tensors ----------*- C++ -*-===//

#ifndef SCULL_TENSORIO_TYPES_H
#define SCULL_TENSORIO_TYPES_H

#include "mlir/IR/BuiltinAttributes.h"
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

Type toType(ElementType element, MLIRContext *context);
RankedTensorType toType(const TensorSpec &spec, MLIRContext *context);
DenseElementsAttr toAttribute(const Tensor &tensor, MLIRContext *context);

} // namespace mlir::scull

#endif // SCULL_TENSORIO_TYPES_H
