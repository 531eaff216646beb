//===- ScheduledTiling.cpp - A user's schedule on a GPU -------------------===//
//
// All phases run on a block's tile before the next, so that is its slice too.
// Along each dimension it is the threads times the elements of each.
//
//===----------------------------------------------------------------------===//

#include "ScheduledTiling.h"

#include "Block.h"
#include "scull/Planner/CostModel.h"
#include "scull/Support/Text.h"

#include <numeric>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;
using namespace mlir::scull::simt;

/// A block has no more where the schedule leaves that open, as long as each
/// thread then has few elements.
constexpr int64_t kPreferredThreads = 256, kFewElements = 16;
/// At least what a row of shared memory is padded by, in elements.
constexpr int64_t kRowPadding = 8;

StringRef simt::getBlamedKey(const UserSchedule &schedule) {
  return schedule.registers ? kRegistersKey
         : schedule.tile    ? kTileKey
                            : kSliceKey;
}

static bool isSummed(const SweepInfo &info, int64_t dim) {
  return info.product && llvm::is_contained(info.product->summed, dim);
}

LogicalResult simt::checkSchedule(const SweepInfo &info, ArrayRef<Size> sizes,
                                  const UserSchedule &schedule) {
  SweepOp sweep = info.sweep;
  if (schedule.lanes)
    return refuseSchedule(sweep, kLanesKey) << "a GPU's threads have no lanes";
  if (schedule.tile && failed(checkWholeDims(sweep, kTileKey, *schedule.tile)))
    return failure();
  if (schedule.registers && schedule.registers->size() != sizes.size())
    return refuseSchedule(sweep, kRegistersKey)
           << "a GPU takes a thread's elements along each dimension of "
           << formatShape(sweep.getStaticDomain());
  const auto &tile = schedule.tile ? schedule.tile : schedule.slice;
  for (int64_t dim : llvm::seq(sweep.getRank())) {
    if (isSummed(info, dim)) {
      if (schedule.registers && (*schedule.registers)[dim] != 1)
        return refuseSchedule(sweep, kRegistersKey)
               << "a contraction sums over dimension " << dim
               << ", so write 1 for it";
      continue;
    }
    if (!sizes[dim].isStatic() &&
        (info.isWhole(dim) || (tile && (*tile)[dim] == UserSchedule::kAll)))
      return refuseSchedule(sweep, getBlamedKey(schedule))
             << "a block would hold all of dimension " << dim
             << ", whose size is not known";
    if (schedule.slice && !info.isWhole(dim) &&
        (*schedule.slice)[dim] != (*tile)[dim])
      return refuseSchedule(sweep, kSliceKey)
             << "on a GPU a slice is a block's tile, which is "
             << formatShape(*tile);
  }
  return success();
}

static int64_t countThreads(const Tiling &tiling) {
  return std::accumulate(tiling.threads.begin(), tiling.threads.end(),
                         int64_t(1), multiplySizes);
}

/// One term of each factor must fit.
static LogicalResult checkSharedMemory(const SweepInfo &info,
                                       const Tiling &tiling, StringRef key) {
  const TileBuffer &result = info.buffers[info.product->result];
  int64_t elements = 0;
  for (size_t factor : info.product->factors) {
    int64_t row = 1;
    for (int64_t dim : info.buffers[factor].dims)
      row = multiplySizes(row, result.has(dim) ? tiling.getTile(dim) : 1);
    elements += std::min<int64_t>(row, INT32_MAX) + kRowPadding;
  }
  int64_t bytes = elements * getElementBytes(result.getElementType());
  if (bytes <= kMostStagedBytes)
    return success();
  return refuseSchedule(info.sweep, key)
         << "the factors need " << formatBytes(bytes)
         << " of shared memory, and a block has "
         << formatBytes(kMostStagedBytes) << " for them";
}

LogicalResult simt::applySchedule(const SweepInfo &info, ArrayRef<Size> sizes,
                                  const UserSchedule &schedule,
                                  int64_t maxThreads, Tiling &tiling) {
  const auto &tile = schedule.tile ? schedule.tile : schedule.slice;
  // The dimensions whose threads are still open, and the extents to cover. It
  // is 0 where that is open too.
  Dims open;
  SmallVector<int64_t> extents(sizes.size(), 0);
  for (int64_t dim : llvm::seq(std::ssize(sizes))) {
    if (isSummed(info, dim))
      continue;
    int64_t &extent = extents[dim], &threads = tiling.threads[dim];
    int64_t own = schedule.registers ? (*schedule.registers)[dim] : 0;
    bool covers =
        info.isWhole(dim) || (tile && (*tile)[dim] == UserSchedule::kAll);
    extent = covers ? std::max<int64_t>(sizes[dim].getStatic(), 1)
             : tile ? (*tile)[dim]
                    : 0;
    if (dim == tiling.lane)
      tiling.vector = std::gcd(tiling.vector, own ? own : extent);
    int64_t piece = own ? own : tiling.getVector(dim);
    int64_t pieces = llvm::divideCeilSigned(extent, piece);
    if (own && extent && !covers &&
        (extent % own != 0 || !llvm::isPowerOf2_64(pieces)))
      return refuseSchedule(info.sweep, kRegistersKey)
             << "along dimension " << dim << " the tile has " << extent
             << " elements, which is not " << own
             << " times a power of two of threads";
    if (!own && !covers)
      threads = pieces & -pieces;
    else if (extent && (own || !info.isWhole(dim)))
      threads = static_cast<int64_t>(llvm::PowerOf2Ceil(pieces));
    tiling.repeats[dim] = own ? own / tiling.getVector(dim)
                              : llvm::divideCeilSigned(pieces, threads);
    if (!own || !extent)
      open.push_back(dim);
  }

  // The threads along a whole dimension were chosen for another tile.
  for (int64_t dim : info.wholeDims)
    while (!schedule.registers && !info.product && tiling.repeats[dim] > 1 &&
           tiling.countOwn(open) > kFewElements &&
           countThreads(tiling) < maxThreads) {
      tiling.threads[dim] *= 2;
      tiling.repeats[dim] = llvm::divideCeilSigned(tiling.repeats[dim], 2);
    }
  while (countThreads(tiling) > kPreferredThreads && !open.empty()) {
    int64_t dim = *llvm::max_element(open, [&](int64_t a, int64_t b) {
      return tiling.threads[a] < tiling.threads[b];
    });
    bool isCrowded =
        !schedule.registers && 2 * tiling.countOwn(open) > kFewElements;
    if (tiling.threads[dim] == 1 ||
        (isCrowded && countThreads(tiling) <= maxThreads))
      break;
    tiling.threads[dim] /= 2;
    if (extents[dim])
      tiling.repeats[dim] = llvm::divideCeilSigned(
          extents[dim], tiling.threads[dim] * tiling.getVector(dim));
  }
  if (countThreads(tiling) > maxThreads)
    return refuseSchedule(info.sweep, getBlamedKey(schedule))
           << "a block would have " << countThreads(tiling)
           << " threads, and may have " << maxThreads;
  return info.product ? checkSharedMemory(info, tiling, getBlamedKey(schedule))
                      : success();
}
