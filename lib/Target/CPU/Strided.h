//===- Strided.h - A buffer as offsets into flat memory ---------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_CPU_STRIDED_H
#define SCULL_LIB_TARGET_CPU_STRIDED_H

#include "scull/Dialect/Plan/IR/Phase.h"

namespace mlir::scull::cpu {

/// Several loops that one index counts through, the last fastest, and where
/// that leads in one buffer. Loops that are contiguous there are merged.
struct Path {
  /// How many elements `index` lies after index 0.
  Size getOffset(Size index) const;
  bool isLinear() const { return sizes.size() == 1; }

  /// Neither is empty.
  SmallVector<Size> sizes = {1}, strides = {0};
};

/// The memory of an operand, from its first element on.
struct Strided {
  static Strided of(ImplicitLocOpBuilder &builder, plan::Indexed operand);

  /// `sizes` has the extent of each loop of the operand's op.
  Path getPath(ArrayRef<unsigned> loops, ArrayRef<Size> sizes) const;
  /// A memref that starts `start` elements into the operand.
  Value view(ImplicitLocOpBuilder &builder, Size start, ArrayRef<Size> sizes,
             ArrayRef<Size> steps) const;
  /// The same for a phase with those loops. The vectoriser wants the dimensions
  /// in the order of memory.
  plan::Indexed index(ImplicitLocOpBuilder &builder, Size start,
                      ArrayRef<Size> sizes, ArrayRef<Size> steps) const;
  /// A view of one row. Its length only bounds it, and means nothing.
  Value viewFlat(ImplicitLocOpBuilder &builder, Size start = 0) const;

  Value base;
  Size offset;
  /// Along each loop of the op.
  SmallVector<Size> strides;
};

} // namespace mlir::scull::cpu

#endif // SCULL_LIB_TARGET_CPU_STRIDED_H
