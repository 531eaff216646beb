//===- ProductLowering.h - The loops around register tiles ------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_CPU_PRODUCTLOWERING_H
#define SCULL_LIB_TARGET_CPU_PRODUCTLOWERING_H

#include "ProductSchedule.h"
#include "ProductTile.h"
#include "Strided.h"

namespace mlir::scull::cpu {

/// The contractions of one task run in turn, so they share their buffers.
using SharedBuffers = DenseMap<std::pair<Type, int>, Value>;

/// One of a contraction's three buffers.
struct Operand {
  Strided memory;
  Path outer, rows, terms;
  Size columnStride = 0;
  ArrayRef<Operation *> casts;
  /// The offset of each row, if those are tabulated.
  Value rowTable;
};

/// A group or a block of terms, for one index of the outer loops.
struct Terms {
  Size outer, first, count;
};

class ProductLowering {
public:
  ProductLowering(linalg::GenericOp phase, const plan::Factors &factors,
                  const Hardware &target, SharedBuffers &shared);
  void run();

private:
  Operand describe(plan::Indexed buffer, ArrayRef<Operation *> casts = {});
  Size count(ArrayRef<unsigned> loops) const;
  Strided getScratch(ArrayRef<Size> sizes, Type type, int purpose);
  Strided getScratchForRows(int64_t length, int purpose, Type type);

  void buildSection(Size first, Size count, bool accumulates);
  void buildGroup(const Terms &group, Value accumulates);
  void tabulateRows(Operand &operand, int purpose);
  Value viewRow(const Operand &operand, const Terms &group, Size row,
                Size column);
  /// Gives the tile its panel, of which `active` columns from `column` exist.
  void providePanel(const Terms &block, Size column, Size active,
                    ProductTile &tile);
  /// Copies a group of the other factor to scratch, with its terms contiguous.
  Operand copyOther(const Terms &group);
  /// Copies `terms`, converted, for each index of a box of further dimensions.
  /// `into` has the strides of those, and then that of the terms.
  void copyTerms(const Operand &from, Size start, const Terms &terms,
                 ArrayRef<Size> sizes, ArrayRef<Size> strides,
                 const Strided &to, ArrayRef<Size> into);
  /// Maps a term of the group to its offset, by a table where that is uneven.
  std::function<Size(Size)> locateTerms(const Path &terms, const Terms &group,
                                        int purpose);
  void findDestination();
  /// What `block` of the group does for a row of a tile.
  void prefetchDestination(const Terms &group, Size block, Size row,
                           Size column, int64_t width);
  /// Gives what a tile does with each term, given its first row.
  std::function<void(Size, Size)>
  prefetchNextBlock(const Terms &group, const Terms &block, Size column);
  void prefetchOther(const Operand &elements, const ProductTile &tile,
                     Size left, Size term);

  linalg::GenericOp phase;
  linalg::FillOp zeroing;
  const Hardware &target;
  SharedBuffers &shared;
  ImplicitLocOpBuilder b;
  ProductSchedule schedule;
  Type element;
  SmallVector<Size> loops;
  Size numRows, numColumns, numTerms, blockTerms;
  Operand panel, other, result;
  /// The memory outside the task that the result, or what later phases make of
  /// it element by element, goes to.
  std::optional<Operand> destination;
  /// What the blocks of a group add up in, if it can have several.
  std::optional<Strided> totals;
};

} // namespace mlir::scull::cpu

#endif // SCULL_LIB_TARGET_CPU_PRODUCTLOWERING_H
