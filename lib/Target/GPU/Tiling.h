//===- Tiling.h - How a sweep is spread over a GPU --------------*- C++ -*-===//
//
// A block holds one tile of the domain at a time, and each of its threads holds
// the same elements in every phase. So only reductions cross between threads.
// Along a dimension, thread t has element (repeat * threads + t) * vector + i.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_TARGET_GPU_TILING_H
#define SCULL_LIB_TARGET_GPU_TILING_H

#include "scull/Target/Common/Splitting.h"
#include "scull/Target/Common/View.h"
#include "scull/Target/GPU/Hardware.h"

namespace mlir::scull::simt {

using namespace device;

constexpr StringLiteral kTilingAttr = "scull.tiling";
/// The widest access that a thread can make. Every buffer starts on a multiple.
constexpr int64_t kAccessBytes = 16;
/// These numbers mean the same in PTX and in SPIR-V.
constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3;

struct Tiling {
  /// `sizes` are the sweep's, or bounds on its whole dimensions. Gives nothing
  /// if a slice does not fit in registers.
  static std::optional<Tiling>
  choose(const SweepInfo &info, ArrayRef<Size> sizes, const Hardware &target);

  /// The tiling that the sweep's schedule asks for. Fails, with the reason, if
  /// there is none.
  static FailureOr<Tiling> follow(const SweepInfo &info, ArrayRef<Size> sizes,
                                  const Hardware &target);
  /// Reads `kTilingAttr`, or fails with a diagnostic.
  static FailureOr<Tiling> of(const SweepInfo &info);
  Attribute toAttr(Builder &builder) const;

  int64_t getVector(int64_t dim) const { return dim == lane ? vector : 1; }
  /// How many elements a thread holds along a dimension, and along all of
  /// `dims`.
  int64_t countOwn(int64_t dim) const { return repeats[dim] * getVector(dim); }
  int64_t countOwn(ArrayRef<int64_t> dims) const;
  int64_t getTile(int64_t dim) const { return threads[dim] * countOwn(dim); }

  /// For each dimension. The threads are a power of two.
  SmallVector<int64_t> threads, repeats;
  /// Along this dimension lie a thread's vectors, and neighbouring threads.
  /// Negative if there is none.
  int64_t lane = -1, vector = 1;
  /// Along this one a block takes several tiles in turn, and keeps its sums.
  int64_t serial = -1;
};

/// The blocks of a launch.
struct Grid {
  Grid(const SweepInfo &info, const Tiling &tiling, ArrayRef<Size> sizes);

  /// How many blocks contribute to each element of an output.
  Size countPartials(const TileBuffer &output) const;

  /// Along each dimension. Those that share the terms of a contraction count
  /// along its first summed one.
  SmallVector<Size> blocks;
  /// The tiles that a block takes.
  Size steps = 1;
};

/// The dimension along which the elements of an operand lie closest, or -1.
int64_t getContiguousDim(const TileBuffer &buffer, ArrayRef<Size> sizes);

} // namespace mlir::scull::simt

#endif // SCULL_LIB_TARGET_GPU_TILING_H
