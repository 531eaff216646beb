//===- ProductTile.h - The innermost loops of a contraction -----*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_CPU_PRODUCTTILE_H
#define SCULL_LIB_TARGET_CPU_PRODUCTTILE_H

#include "scull/Support/Size.h"
#include "scull/Target/CPU/Hardware.h"

namespace mlir::scull::cpu {

/// The innermost terms of a depthwise convolution, whose elements neighbouring
/// rows of a tile have in common. The strides are those of the image.
struct SharedWindow {
  int64_t taps, tapStride, rowStride;
};

/// Sums one block of terms for a tile of the result, in registers.
struct ProductTile {
  /// Rows of an operand, each a flat buffer.
  struct Rows {
    SmallVector<Value> buffers;
    /// Gives how far a term of the block lies into a row.
    std::function<Size(Size)> findTerm;
    Size columnStride = 1;
    /// What turns an element into a factor.
    ArrayRef<Operation *> casts;
    /// Whether the columns beyond the active ones may be read.
    bool isPadded = false;
  };

  void build(ImplicitLocOpBuilder &builder, const Hardware &target) const;

  /// The panel is one row. The other factor has one for each of the result's,
  /// and a column stride of 0 unless it is loaded as vectors. Rows may repeat.
  Rows panel, other, result;
  /// Whether the panel's terms are contiguous, so that it is loaded in squares.
  /// It is then one vector wide.
  bool transposesPanel = false;
  /// If it is set, no row repeats, and the terms are one block.
  std::optional<SharedWindow> window;
  int64_t lanes = 1, vectors = 1;
  /// Set if there may be fewer columns than the vectors hold.
  std::optional<Size> activeColumns;
  /// At least 1.
  Size terms;
  /// Whether this is the first block of its group, and whether the last.
  Value isFirst, isLast;
  /// The sum of the group's earlier blocks. It has no rows if there can be
  /// none.
  Rows totals;
  /// Whether the group is added to the result, instead of replacing it.
  Value accumulates;
  /// Runs with each term, if it is set.
  std::function<void(Size)> beforeTerm;
};

} // namespace mlir::scull::cpu

#endif // SCULL_LIB_TARGET_CPU_PRODUCTTILE_H
