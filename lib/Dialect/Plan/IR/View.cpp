//===- View.cpp - plan.view and the layouts that it describes -------------===//

#include "scull/Dialect/Plan/IR/Plan.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

Value plan::getViewBase(Value tensor) {
  auto view = tensor.getDefiningOp<ViewOp>();
  return view ? view.getSource() : tensor;
}

Layout Layout::reshaped(Value base, ArrayRef<Size> sizes) {
  return {base, 0, llvm::to_vector(sizes), getDenseStrides(sizes), true};
}

Layout Layout::of(ImplicitLocOpBuilder &builder, Value tensor) {
  auto view = tensor.getDefiningOp<ViewOp>();
  if (!view)
    return reshaped(tensor, getSizes(builder, tensor));
  auto read = [&](ArrayRef<int64_t> known, ValueRange unknown) {
    return toSizes(builder, getMixedValues(known, unknown, builder));
  };
  return {view.getSource(),
          read(view.getStaticOffset(), view.getOffset()).front(),
          read(view.getStaticSizes(), view.getSizes()),
          read(view.getStaticStrides(), view.getStrides()), view.getReshape()};
}

Value Layout::materialize(ImplicitLocOpBuilder &builder) const {
  auto split = [&](ArrayRef<Size> list) {
    return decomposeMixedValues(toFoldResults(builder, list));
  };
  auto [staticSizes, dynamicSizes] = split(sizes);
  auto type = cast<RankedTensorType>(base.getType()).clone(staticSizes);
  // With one `?` at most, equal types and equal counts mean equal shapes.
  if (isReshape && type == base.getType() && dynamicSizes.size() <= 1)
    return base;
  auto [staticOffset, dynamicOffset] = split(offset);
  auto [staticStrides, dynamicStrides] = split(strides);
  return ViewOp::create(builder, type, base, dynamicOffset, dynamicSizes,
                        dynamicStrides, staticOffset, staticSizes,
                        staticStrides, isReshape);
}

LogicalResult ViewOp::reifyResultShapes(OpBuilder &builder,
                                        ReifiedRankedShapedTypeDims &shapes) {
  shapes.push_back(getMixedValues(getStaticSizes(), getSizes(), builder));
  return success();
}

LogicalResult ViewOp::verify() {
  RankedTensorType source = getSource().getType(), type = getType();
  if (failed(verifyListOfOperandsOrIntegers(*this, "offset", 1,
                                            getStaticOffset(), getOffset())) ||
      failed(verifyListOfOperandsOrIntegers(*this, "size", type.getRank(),
                                            getStaticSizes(), getSizes())) ||
      failed(verifyListOfOperandsOrIntegers(*this, "stride", type.getRank(),
                                            getStaticStrides(), getStrides())))
    return failure();
  if (type.getShape() != getStaticSizes() ||
      type.getElementType() != source.getElementType())
    return emitOpError("result must have the given sizes and the source's "
                       "element type");
  if (getSource().getDefiningOp<ViewOp>())
    return emitOpError("source must not be a view itself");
  if (getNumOperands() > 1 || !source.hasStaticShape() ||
      type.getNumElements() == 0)
    return success();
  if (getReshape() && (getStaticOffset().front() != 0 ||
                       type.getNumElements() != source.getNumElements() ||
                       !llvm::equal(getStaticStrides(),
                                    computeSuffixProduct(getStaticSizes()))))
    return emitOpError(
        "is marked reshape, but is not all of its source in order");
  int64_t first = getStaticOffset().front(), last = first;
  for (auto [size, stride] : llvm::zip(getStaticSizes(), getStaticStrides()))
    (stride < 0 ? first : last) += (size - 1) * stride;
  if (first < 0 || last >= source.getNumElements())
    return emitOpError("reaches elements ")
           << first << " to " << last << " of a source that has "
           << source.getNumElements();
  return success();
}
