//===- Strided.cpp - A buffer as offsets into flat memory -----------------===//

#include "Strided.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;

/// Longer than any buffer, and short enough to count in bytes.
constexpr int64_t kEndless = int64_t(1) << 56;

Size Path::getOffset(Size index) const {
  Size offset = 0;
  for (size_t dim = sizes.size() - 1; dim > 0; --dim) {
    offset = offset + index % sizes[dim] * strides[dim];
    index = index / sizes[dim];
  }
  return strides.front().is(0) ? offset : offset + index * strides.front();
}

Strided Strided::of(ImplicitLocOpBuilder &b, plan::Indexed operand) {
  auto parts = memref::ExtractStridedMetadataOp::create(b, operand.value);
  Strided result = {parts.getBaseBuffer(),
                    Size(b, parts.getConstifiedMixedOffset()),
                    SmallVector<Size>(operand.map.getNumDims(), 0)};
  for (auto [index, stride] : llvm::zip_equal(
           operand.map.getResults(), parts.getConstifiedMixedStrides()))
    if (auto loop = dyn_cast<AffineDimExpr>(index))
      result.strides[loop.getPosition()] = Size(b, stride);
  return result;
}

Path Strided::getPath(ArrayRef<unsigned> loops, ArrayRef<Size> sizes) const {
  Path path;
  for (unsigned loop : loops) {
    Size size = sizes[loop], stride = strides[loop];
    if (size.is(1))
      continue;
    if (path.sizes.back().is(1) ||
        (size.isStatic() && stride.isStatic() &&
         path.strides.back().isSameAs(size * stride))) {
      path.sizes.back() = path.sizes.back() * size;
      path.strides.back() = stride;
    } else {
      // An empty loop is never entered, but is divided by.
      path.sizes.push_back(max(size, 1));
      path.strides.push_back(stride);
    }
  }
  return path;
}

Value Strided::view(ImplicitLocOpBuilder &b, Size start, ArrayRef<Size> sizes,
                    ArrayRef<Size> steps) const {
  return memref::ReinterpretCastOp::create(
      b, base, (offset + start).toFoldResult(b), toFoldResults(b, sizes),
      toFoldResults(b, steps));
}

plan::Indexed Strided::index(ImplicitLocOpBuilder &b, Size start,
                             ArrayRef<Size> sizes, ArrayRef<Size> steps) const {
  auto order = llvm::to_vector(llvm::seq(std::ssize(sizes)));
  auto getDistance = [&](int64_t loop) {
    return steps[loop].is(0) ? kEndless
                             : std::abs(steps[loop].getStaticOr(kEndless));
  };
  llvm::stable_sort(order, [&](int64_t x, int64_t y) {
    return getDistance(x) > getDistance(y);
  });
  return {view(b, start, applyPermutation(sizes, order),
               applyPermutation(steps, order)),
          AffineMap::getPermutationMap(order, b.getContext())};
}

Value Strided::viewFlat(ImplicitLocOpBuilder &b, Size start) const {
  return view(b, start, {kEndless}, {1});
}
