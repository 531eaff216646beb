//===- Signature.cpp - The types that a caller sees -----------------------===//

#include "scull/Dialect/RT/IR/Signature.h"

using namespace mlir;
using namespace mlir::scull;

static Type toUnsigned(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || !tensor.getElementType().isInteger() ||
      tensor.getElementType().isInteger(1))
    return type;
  return tensor.clone(IntegerType::get(type.getContext(),
                                       tensor.getElementTypeBitWidth(),
                                       IntegerType::Unsigned));
}

FunctionType rt::getSignature(FunctionOpInterface function) {
  SmallVector<Type> arguments(function.getArgumentTypes()),
      results(function.getResultTypes());
  for (auto [index, type] : llvm::enumerate(arguments))
    if (function.getArgAttr(index, kUnsignedAttr))
      type = toUnsigned(type);
  for (auto [index, type] : llvm::enumerate(results))
    if (function.getResultAttr(index, kUnsignedAttr))
      type = toUnsigned(type);
  return FunctionType::get(function.getContext(), arguments, results);
}
