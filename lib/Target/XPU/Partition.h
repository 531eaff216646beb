//===- Partition.h - How a sweep is spread over an XPU ----------*- C++ -*-===//
//
// A core holds one tile at a time. The cores that hold the tiles of one slice
// are a *group*. The dimensions that may be cut form two axes, each of which
// counts through its tiles in order and deals them out to groups and clusters:
// the outer axis has the dimensions of what stays in local memory, such as a
// column sum, and the inner one has the rest.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_TARGET_XPU_PARTITION_H
#define SCULL_LIB_TARGET_XPU_PARTITION_H

#include "scull/Target/Common/Splitting.h"
#include "scull/Target/XPU/Hardware.h"

namespace mlir::scull::xpu {

using namespace device;

constexpr StringLiteral kTilingAttr = "xpu.tiling";

/// The choices from which a partition follows.
struct Tiling {
  /// Reads `kTilingAttr`, or fails with a diagnostic.
  static FailureOr<Tiling> of(const SweepInfo &info);
  Attribute toAttr(Builder &builder) const;

  /// An extent for each dimension.
  SmallVector<int64_t> tile;
  Dims outerDims;
  /// Whether rows are padded to whole vectors. If they are not, one transfer
  /// can take many of them.
  bool isPadded = true;
  /// Whether outputs have two arrays, as inputs do, at the price of a smaller
  /// tile.
  bool streamsOutputs = true;
};

struct Axis {
  Dims dims;
  Size tiles = 1;
  /// How many groups of a cluster, and how many clusters, work side by side.
  Size groups = 1, clusters = 1;
  Size steps = 1;
};

/// The loop in which a buffer is loaded or stored.
enum class Level : uint8_t { Kernel, Outer, Inner };

/// How cores that differ along one axis or whole dimension relate in an
/// exchange.
enum class Role : uint8_t {
  /// They have nothing to do with each other.
  Stranger,
  /// They hold the same elements, or contributions to them.
  Peer,
  /// They hold different parts of one slice.
  Member,
  /// They compute the same values, so only the first may write them.
  Twin
};

class Partition {
public:
  Partition(const SweepInfo &info, Tiling tiling, ArrayRef<Size> sizes,
            const Hardware &target);

  Level getLevel(const TileBuffer &buffer) const;
  /// Whether other tiles contribute to the same elements of an output.
  bool isPartial(const TileBuffer &buffer) const;
  /// How many partial results of it there are in global memory.
  Size countPartials(const TileBuffer &buffer) const;
  /// Whether it has two arrays that take turns, given that there are steps.
  bool isStreamed(const TileBuffer &buffer) const;
  /// Whether the cores read it from shared memory, and keep no copy.
  bool staysShared(const TileBuffer &buffer) const;
  /// Whether its elements lie so close that they are picked from longer pieces.
  static bool isGathered(const TileBuffer &buffer);

  /// How many values one tile adds to each accumulator, one after another.
  int64_t countUpdates(const TileBuffer &buffer) const;
  /// Whether a sum is so long that its rounding error is carried along.
  bool isCompensated(const TileBuffer &buffer) const;
  /// How many tiles a core takes while it holds `buffer`.
  Size countStepsWithin(const TileBuffer &buffer) const;

  /// A role for each entry of `getCoreCounts`.
  SmallVector<Role> getRoles(const TileBuffer &buffer) const;
  Size countCores(const TileBuffer &buffer, Role role) const;
  /// The digits of a core's number: the two axes, then each whole dimension.
  SmallVector<Size> getCoreCounts() const;

  /// The strides of `buffer` in its array, and the size of that.
  SmallVector<int64_t> getLocalStrides(const TileBuffer &buffer) const;
  int64_t getArraySize(const TileBuffer &buffer) const;
  /// The bytes of each line that an `xpu.read` keeps.
  static int64_t getLineBytes(int64_t reads);
  /// How many of those the kernel has.
  static int64_t countReads(const SweepInfo &info);

  const SweepInfo &info;
  Tiling tiling;
  SmallVector<Size> sizes;
  /// Along each dimension: the tiles, and the cores of a group.
  SmallVector<Size> tiles, cores;
  /// More than a cluster has, if the slice does not fit.
  Size groupSize = 1;
  Axis outer, inner;
  /// Whether `sizes` stand in for ones that are not known.
  bool isGuess = false;

private:
  SmallVector<int64_t> getLocalShape(const TileBuffer &buffer) const;
};

/// The cheapest tiling that fits, if any does.
std::optional<Tiling> chooseTiling(const SweepInfo &info,
                                   const Hardware &target);

/// The cheapest that has the tile of the sweep's schedule. Fails, with the
/// reason, if there is none.
FailureOr<Tiling> followSchedule(const SweepInfo &info, const Hardware &target);

/// Whether the vendor's library runs the sweep's contraction.
bool suitsLibrary(const SweepInfo &info);
/// Fails if such a sweep has a schedule.
LogicalResult checkLibrarySchedule(plan::SweepOp sweep);

} // namespace mlir::scull::xpu

#endif // SCULL_LIB_TARGET_XPU_PARTITION_H
