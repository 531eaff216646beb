//===- FlowSizes.cpp - Sizes, through branches and loops ------------------===//

#include "scull/Dialect/Scull/IR/Flow.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::scull;

static SmallVector<Size> traceArgument(ImplicitLocOpBuilder &b,
                                       BlockArgument argument) {
  Operation *owner = argument.getOwner()->getParentOp();
  unsigned index = argument.getArgNumber();
  if (isa<scf::WhileOp>(owner))
    return traceSizes(b, owner->getOperand(index));
  auto loop = dyn_cast<LoopOp>(owner);
  if (!loop)
    return getSizes(b, argument);
  size_t numCarried = loop.getInits().size();
  if (index < numCarried)
    return traceSizes(b, loop.getInits()[index]);
  return llvm::to_vector(
      llvm::drop_begin(traceSizes(b, loop.getInputs()[index - numCarried])));
}

static SmallVector<Size> traceResult(ImplicitLocOpBuilder &b, OpResult result) {
  Operation *op = result.getOwner();
  unsigned index = result.getResultNumber();
  if (isa<scf::WhileOp, tensor::CastOp>(op))
    return traceSizes(b, op->getOperand(index));
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return traceSizes(b, branch.thenYield().getOperand(index));
  if (auto loop = dyn_cast<LoopOp>(op)) {
    if (index < loop.getInits().size())
      return traceSizes(b, loop.getInits()[index]);
    SmallVector<Size> sizes =
        traceSizes(b, loop.getRegion().front().back().getOperand(index));
    sizes.insert(sizes.begin(), Size(b, loop.getSteps()));
    return sizes;
  }
  if (auto writer = dyn_cast<DestinationStyleOpInterface>(op))
    return traceSizes(b, writer.getTiedOpOperand(result)->get());
  SmallVector<Size> sizes = getSizes(b, result);
  for (Size &size : sizes) {
    auto dim = size.isStatic() ? nullptr
                               : size.toValue(b).getDefiningOp<tensor::DimOp>();
    if (dim && dim.getSource() != result && dim.getConstantIndex())
      size = traceSizes(b, dim.getSource())[*dim.getConstantIndex()];
  }
  return sizes;
}

SmallVector<Size> scull::traceSizes(ImplicitLocOpBuilder &b, Value tensor) {
  RankedTensorType type = getTensorType(tensor);
  if (type.hasStaticShape())
    return llvm::to_vector_of<Size>(type.getShape());
  SmallVector<Size> sizes = isa<OpResult>(tensor)
                                ? traceResult(b, cast<OpResult>(tensor))
                                : traceArgument(b, cast<BlockArgument>(tensor));
  for (auto [size, stated] : llvm::zip_equal(sizes, type.getShape()))
    if (ShapedType::isStatic(stated))
      size = stated;
  return sizes;
}
