//===- Products.cpp - Convert a contraction to linalg ---------------------===//

#include "Products.h"

#include "Signs.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/Requirements.h"
#include "scull/Dialect/Scull/IR/Products.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

static SmallVector<Size> getCheckedLoopSizes(ImplicitLocOpBuilder &b,
                                             const ContractionLoops &loops,
                                             Value lhs, Value rhs) {
  SmallVector<Size> sizes(loops.count);
  for (auto [loop, size] : llvm::zip_equal(loops.lhs, getSizes(b, lhs)))
    sizes[loop] = size;
  for (auto [loop, size] : llvm::zip_equal(loops.rhs, getSizes(b, rhs))) {
    bool meets = llvm::is_contained(loops.lhs, loop);
    if (meets)
      requireEqual(b, sizes[loop], size,
                   "sizes {} and {} meet, so they must be equal");
    if (!meets || size.isStatic())
      sizes[loop] = size;
  }
  return sizes;
}

Value scull::buildContraction(ImplicitLocOpBuilder &b, Indexed lhs, Indexed rhs,
                              ArrayRef<Size> sizes, Type type,
                              bool isUnsigned) {
  AffineMap outMap = b.getMultiDimIdentityMap(lhs.map.getNumDims())
                         .getSliceMap(0, sizes.size());
  Value zeros = fillWithIdentity(
      b, tensor::EmptyOp::create(b, toFoldResults(b, sizes), type),
      type.isInteger() ? Combiner::addi : Combiner::addf);
  SmallVector<NamedAttribute, 1> attributes;
  if (isUnsigned)
    attributes.emplace_back(
        "cast", b.getAttr<linalg::TypeFnAttr>(linalg::TypeFn::cast_unsigned));
  return linalg::ContractOp::create(
             b, TypeRange(zeros.getType()), ValueRange{lhs.value, rhs.value},
             ValueRange(zeros),
             b.getAffineMapArrayAttr({lhs.map, rhs.map, outMap}), attributes)
      .getResult(0);
}

Value scull::convertContract(ImplicitLocOpBuilder &b, ContractOp op, Value lhs,
                             Value rhs) {
  ContractionLoops loops = getContractionLoops(op);
  SmallVector<Size> all = getCheckedLoopSizes(b, loops, lhs, rhs);
  ArrayRef<Size> sizes = ArrayRef(all).take_front(loops.numKept);
  requireShape(b, sizes);
  Type type = getSignless(getComputeType(op.getType().getElementType()));
  if (llvm::any_of(all, [](Size size) { return size.is(0); }))
    return buildSplat(b, sizes, b.getZeroAttr(type));

  auto along = [&](ArrayRef<int64_t> targets) {
    return b.getMultiDimIdentityMap(loops.count)
        .getSubMap(llvm::to_vector_of<unsigned>(targets));
  };
  AffineMap lhsMap = along(loops.lhs), rhsMap = along(loops.rhs),
            outMap = along(llvm::to_vector(llvm::seq(loops.numKept)));
  bool isUnsigned = getElementTypeOrSelf(op.getLhs()).isUnsignedInteger();
  if (loops.count == loops.numKept)
    return buildTensor(b, {{lhs, lhsMap}, {rhs, rhsMap}}, outMap, sizes, type,
                       Combiner::assign,
                       [&](ImplicitLocOpBuilder &body, ValueRange elements) {
                         auto widen = [&](Value element) {
                           return convertScalarToDtype(
                               body, body.getLoc(), element, type, isUnsigned);
                         };
                         Value left = widen(elements[0]);
                         return ArithBuilder(body, body.getLoc())
                             .mul(left, widen(elements[1]));
                       });
  return buildContraction(b, {lhs, lhsMap}, {rhs, rhsMap}, sizes, type,
                          isUnsigned);
}
