//===- ThreadTile.h - The elements that one thread holds --------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_GPU_THREADTILE_H
#define SCULL_LIB_TARGET_GPU_THREADTILE_H

#include "Block.h"

namespace mlir::scull::simt {

/// For each dimension of the sweep, which of a thread's own elements is meant.
using Position = SmallVector<int64_t, 4>;

/// Moves a thread's elements between memory and values, which are listed in the
/// order of their buffer's dimensions.
class ThreadTile {
public:
  ThreadTile(ImplicitLocOpBuilder &builder, ThreadBlock &block,
             const Tiling &tiling, ArrayRef<Size> sizes);

  /// Makes the tile start at `origin` along `dim`. No tile reaches past `end`.
  void moveTo(int64_t dim, Size origin, Size end);

  SmallVector<Position> listPositions(ArrayRef<int64_t> dims) const;
  /// The place of `position` in that list.
  size_t getNumber(ArrayRef<int64_t> dims, const Position &position) const;
  Size getIndex(int64_t dim, const Position &position) const;
  /// The two parts of that: where the block's tile starts, and the rest.
  Size getOrigin(int64_t dim) const { return axes[dim].origin; }
  Size getWithin(int64_t dim, const Position &position) const;
  /// Whether `index`, of the block's tile, exists. Null if it always does.
  Value isInside(int64_t dim, Size index) const;
  /// Whether the element exists along `dims`. Null if it always does.
  Value isInside(ArrayRef<int64_t> dims, const Position &position) const;
  /// The bits of a thread's number that tell its place along `dims`.
  int64_t getBits(ArrayRef<int64_t> dims) const;

  /// The base of `view` is flat, and in global memory. A thread may get zeros
  /// unless `isWanted` is null or holds.
  SmallVector<Value> load(const TileBuffer &buffer, const View &view,
                          Value isWanted = {});
  void store(const TileBuffer &buffer, const View &view,
             ArrayRef<Value> values);
  /// Gives zero unless the condition is null or holds.
  Value loadIf(Value condition, Type type, Value memory, Value address) const;

  /// Shared memory for inputs, of which a kernel has `kMostStagedBytes`.
  Value allocateShared(Type element, int64_t count);
  int64_t getFreeBytes() const { return kMostStagedBytes - sharedBytes; }

  ThreadBlock &block;
  const Tiling &tiling;
  const ArrayRef<Size> sizes;

private:
  /// How many elements along the lanes one access can move.
  int64_t getAccessLength(const TileBuffer &buffer, const View &view) const;
  Value getAddress(const TileBuffer &buffer, const View &view,
                   const Position &position) const;
  /// Gives nothing where a tile in shared memory would not help, or not fit.
  SmallVector<Value> loadTransposed(const TileBuffer &buffer, const View &view);

  struct Axis {
    Size thread, origin, end;
    /// Of the thread's lowest bit along it.
    int64_t weight = 1;
    /// For each repeat: the first index, and `isInside`.
    SmallVector<std::pair<Size, Value>> pieces;
  };

  ImplicitLocOpBuilder &b;
  SmallVector<Axis, 0> axes;
  int64_t sharedBytes = 0;
};

} // namespace mlir::scull::simt

#endif // SCULL_LIB_TARGET_GPU_THREADTILE_H
