//===- View.h - Where the elements of a memref are --------------*- C++ -*-===//

#ifndef SCULL_TARGET_COMMON_VIEW_H
#define SCULL_TARGET_COMMON_VIEW_H

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/Loops.h"

namespace mlir::scull::device {

/// The buffer that `memref` is a part of.
inline Value getBase(Value memref) {
  while (auto part = memref.getDefiningOp<memref::ReinterpretCastOp>())
    memref = part.getSource();
  return memref;
}

/// How many elements a whole buffer of the host has. The answer depends on no
/// request for memory, so it can size another.
inline Size countElements(ImplicitLocOpBuilder &b, Value base) {
  auto result = base.getDefiningOp<rt::ResultOp>();
  return product(result ? toSizes(b, getMixedValues(result.getType().getShape(),
                                                    result.getSizes(), b))
                        : getSizes(b, base));
}

/// `size` if there is no `condition` or it holds, and otherwise 0.
inline Size zeroUnless(ImplicitLocOpBuilder &b, Value condition, Size size) {
  if (!condition)
    return size;
  Value chosen = size.toValue(b);
  return {b, b.createOrFold<arith::SelectOp>(condition, chosen,
                                             Size(0).toValue(b))};
}

struct View {
  static View of(ImplicitLocOpBuilder &b, Value memref) {
    auto part = memref.getDefiningOp<memref::ReinterpretCastOp>();
    if (!part)
      return dense(memref, 0, getSizes(b, memref));
    return {getBase(memref), Size(b, part.getMixedOffsets().front()),
            toSizes(b, part.getMixedSizes()),
            toSizes(b, part.getMixedStrides())};
  }
  static View dense(Value base, Size offset, ArrayRef<Size> sizes) {
    return {base, offset, llvm::to_vector(sizes), getDenseStrides(sizes)};
  }

  /// Where the element at `indices` is in the base.
  Size locate(ArrayRef<Size> indices) const {
    Size position = offset;
    for (auto [index, stride] : llvm::zip(indices, strides))
      if (!index.is(0) && !stride.is(0))
        position = position + index * stride;
    return position;
  }
  View slice(ArrayRef<Size> offsets, ArrayRef<Size> extents) const {
    return {base, locate(offsets), llvm::to_vector(extents), strides};
  }
  Value materialize(ImplicitLocOpBuilder &b) const {
    return memref::ReinterpretCastOp::create(b, base, offset.toFoldResult(b),
                                             toFoldResults(b, sizes),
                                             toFoldResults(b, strides));
  }
  MemRefType getBaseType() const { return cast<MemRefType>(base.getType()); }

  Value base;
  Size offset;
  SmallVector<Size> sizes, strides;
  /// Unless it is 0, the base may start on any multiple of so many elements.
  int64_t alignment = 0;
};

/// A dense temporary of the host, which takes no memory unless `condition`, if
/// there is one, holds.
inline Value allocateTemporary(ImplicitLocOpBuilder &b, ArrayRef<Size> sizes,
                               Type element, Value condition) {
  Value flat = memref::AllocOp::create(
      b, {zeroUnless(b, condition, product(sizes)).toFoldResult(b)}, element);
  return View::dense(flat, 0, sizes).materialize(b);
}

/// Builds a phase that stores `from` in `to`, or combines the two. `to` may
/// lack the first dimensions.
inline linalg::GenericOp
buildUpdate(ImplicitLocOpBuilder &b, Value from, Value to,
            plan::Combiner combiner = plan::Combiner::assign) {
  AffineMap all =
      b.getMultiDimIdentityMap(cast<MemRefType>(from.getType()).getRank());
  AffineMap last = AffineMap::getMinorIdentityMap(
      all.getNumDims(), cast<MemRefType>(to.getType()).getRank(),
      b.getContext());
  return plan::buildPhase(b, {{from, all}}, {to, last}, combiner,
                          plan::firstElement);
}

} // namespace mlir::scull::device

#endif // SCULL_TARGET_COMMON_VIEW_H
