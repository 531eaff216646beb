//===- Signs.cpp - Unsigned types become signless -------------------------===//

#include "Signs.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/RT/IR/Signature.h"

using namespace mlir;
using namespace mlir::scull;

Type scull::getSignless(Type type) {
  if (!isUnsigned(type))
    return type;
  Type element = IntegerType::get(
      type.getContext(), getElementTypeOrSelf(type).getIntOrFloatBitWidth());
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(element) : element;
}

void scull::dropSigns(func::FuncOp function) {
  auto mark = UnitAttr::get(function.getContext());
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
    if (isUnsigned(type))
      function.setArgAttr(index, rt::kUnsignedAttr, mark);
  for (auto [index, type] : llvm::enumerate(function.getResultTypes()))
    if (isUnsigned(type))
      function.setResultAttr(index, rt::kUnsignedAttr, mark);
  function.setType(FunctionType::get(
      function.getContext(),
      llvm::map_to_vector(function.getArgumentTypes(), getSignless),
      llvm::map_to_vector(function.getResultTypes(), getSignless)));

  auto retype = [](ValueRange values) {
    for (Value value : values)
      value.setType(getSignless(value.getType()));
  };
  function.walk([&](Block *block) {
    retype(block->getArguments());
    for (Operation &op : *block)
      retype(op.getResults());
  });
  function.walk([](tensor::BitcastOp op) {
    if (op.getSource().getType() != op.getType())
      return;
    op.replaceAllUsesWith(op.getSource());
    op.erase();
  });
}
