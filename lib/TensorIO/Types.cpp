//===- Types.cpp - Between MLIR's types and host tensors ------------------===//

#include "scull/TensorIO/Types.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::scull;

Type scull::toType(ElementType element, MLIRContext *context) {
  Builder b(context);
  unsigned width =
      element == ElementType::I1 ? 1 : getInfo(element).dlpack.bits;
  if (isUnsigned(element))
    return b.getIntegerType(width, /*isSigned=*/false);
  if (!isFloat(element))
    return b.getIntegerType(width);
  return element == ElementType::BF16 ? b.getBF16Type()
         : width == 16                ? b.getF16Type()
         : width == 32                ? b.getF32Type()
                                      : b.getF64Type();
}

RankedTensorType scull::toType(const TensorSpec &spec, MLIRContext *context) {
  auto shape = llvm::map_to_vector(spec.shape, [](int64_t size) {
    return size < 0 ? ShapedType::kDynamic : size;
  });
  return RankedTensorType::get(shape, toType(spec.element, context));
}

DenseElementsAttr scull::toAttribute(const Tensor &tensor,
                                     MLIRContext *context) {
  RankedTensorType type = toType(tensor.getSpec(), context);
  StringRef bytes = tensor.getBytes();
  if (tensor.getElementType() != ElementType::I1)
    return DenseElementsAttr::getFromRawBuffer(type,
                                               {bytes.data(), bytes.size()});
  auto bits = llvm::map_to_vector(bytes, [](char byte) { return byte != 0; });
  return DenseElementsAttr::get(type, ArrayRef(bits));
}
