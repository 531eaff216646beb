//===- ProductTile.h - The innermost loops of a contraction -----*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_CPU_PRODUCTTILE_H
#define SCULL_LIB_TARGET_CPU_PRODUCTTILE_H

#include "scull/Support/Size.h"
#include "scull/Target/CPU/Hardware.h"

namespace mlir::scull::cpu {

/// Sums one group of terms for a tile of the result, in registers.
struct ProductTile {
  /// Rows of an operand, each a flat buffer.
  struct Rows {
    SmallVector<Value> buffers;
    /// Gives how far a term of the group lies into a row.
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
  int64_t lanes = 1, vectors = 1;
  /// Set if there may be fewer columns than the vectors hold.
  std::optional<Size> activeColumns;
  /// At least 1, and at most a group.
  Size terms;
  Size blockTerms;
  /// Whether the sums are added to the result, instead of replacing it.
  Value accumulates;
  /// Whether the result is likely to be outside the core's cache.
  bool isResultDistant = false;
  /// Runs with each term of the group, if it is set.
  std::function<void(Size)> prefetch;
};

} // namespace mlir::scull::cpu

#endif // SCULL_LIB_TARGET_CPU_PRODUCTTILE_H
