//===- Partition.cpp - How a sweep is spread over an XPU ------------------===//

#include "Partition.h"

#include "LanePlan.h"
#include "VectorUnit.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

/// A plain sum of this many values is as exact as a blocked one.
constexpr int64_t kLongestPlainSum = 32;
/// Up to this many bytes apart, one transfer for each element is the slower
/// way.
constexpr int64_t kGatheredStrideBytes = 32;

FailureOr<Tiling> Tiling::of(const SweepInfo &info) {
  plan::SweepOp sweep = info.sweep;
  auto fields = sweep->getAttrOfType<DictionaryAttr>(kTilingAttr);
  auto tile = fields ? fields.getAs<DenseI64ArrayAttr>("tile") : nullptr;
  auto outer = fields ? fields.getAs<DenseI64ArrayAttr>("outer") : nullptr;
  auto isExtent = [](int64_t extent) { return extent > 0 && extent < 1 << 16; };
  if (!tile || !outer || tile.size() != sweep.getRank() ||
      !llvm::all_of(tile.asArrayRef(), isExtent) ||
      !std::ranges::includes(info.cutDims, outer.asArrayRef()) ||
      (!outer.empty() && outer.size() == std::ssize(info.cutDims)))
    return sweep.emitOpError("needs a valid ")
           << kTilingAttr << ": run scull-xpu-tile first";
  return Tiling{llvm::to_vector(tile.asArrayRef()), Dims(outer.asArrayRef()),
                fields.contains("padded"), fields.contains("streams_outputs")};
}

Attribute Tiling::toAttr(Builder &builder) const {
  NamedAttrList fields;
  fields.set("tile", builder.getDenseI64ArrayAttr(tile));
  fields.set("outer", builder.getDenseI64ArrayAttr(outerDims));
  if (isPadded)
    fields.set("padded", builder.getUnitAttr());
  if (streamsOutputs)
    fields.set("streams_outputs", builder.getUnitAttr());
  return fields.getDictionary(builder.getContext());
}

/// The largest power of 2 that is at most `count` and `limit`, or 1.
static Size floorPowerOf2(Size count, int64_t limit) {
  Size result = 1;
  for (int64_t power = 2; power <= limit; power *= 2)
    result = max(result, min(count / power, 1) * power);
  return result;
}

Partition::Partition(const SweepInfo &info, Tiling chosen, ArrayRef<Size> sizes,
                     const Hardware &target)
    : info(info), tiling(std::move(chosen)), sizes(sizes) {
  for (int64_t dim : llvm::seq(std::ssize(sizes))) {
    // An empty dimension has one tile, so that a sum over it is still written.
    tiles.push_back(max(ceilDiv(sizes[dim], tiling.tile[dim]), 1));
    if (info.isWhole(dim)) {
      cores.push_back(floorPowerOf2(tiles.back() * 2 - 1, 2 * target.cores));
      groupSize = min(groupSize * cores.back(), 2 * target.cores);
      continue;
    }
    cores.push_back(1);
    Axis &axis = llvm::is_contained(tiling.outerDims, dim) ? outer : inner;
    axis.dims.push_back(dim);
    axis.tiles = axis.tiles * tiles.back();
  }

  // Work along the outer axis needs no exchange, so the inner one gets only
  // the groups and clusters that are left over.
  Size groups = max(target.cores / groupSize, 1);
  inner.groups = groups;
  if (!outer.dims.empty()) {
    Size spare = groups * target.clusters / outer.tiles;
    inner.groups = floorPowerOf2(min(min(inner.tiles * 2 - 1, spare), groups),
                                 target.cores);
    outer.groups = groups / inner.groups;
  }
  Size outerClusters = ceilDiv(outer.tiles, outer.groups);
  if (!info.sweep->hasAttr(kFinalAttr))
    inner.clusters = min(ceilDiv(inner.tiles, inner.groups),
                         max(target.clusters / outerClusters, 1));
  outer.clusters = min(outer.tiles, target.clusters / inner.clusters);
  for (Axis *axis : {&outer, &inner})
    axis->steps = ceilDiv(axis->tiles, axis->groups * axis->clusters);
}

static bool hasAny(const TileBuffer &buffer, const Axis &axis) {
  return llvm::any_of(axis.dims, [&](int64_t dim) { return buffer.has(dim); });
}

bool Partition::isPartial(const TileBuffer &buffer) const {
  return buffer.isOutput() && llvm::any_of(info.cutDims, [&](int64_t dim) {
           return !buffer.has(dim);
         });
}

Level Partition::getLevel(const TileBuffer &buffer) const {
  if (hasAny(buffer, inner) || !(buffer.isInput() || isPartial(buffer)))
    return Level::Inner;
  return hasAny(buffer, outer) ? Level::Outer : Level::Kernel;
}

Size Partition::countPartials(const TileBuffer &buffer) const {
  Level level = getLevel(buffer);
  if (level == Level::Kernel)
    return outer.clusters * inner.clusters;
  Size count = level == Level::Outer ? inner.clusters : 1;
  for (int64_t dim : level == Level::Outer ? outer.dims : info.cutDims)
    if (!buffer.has(dim))
      count = count * tiles[dim];
  return count;
}

bool Partition::isGathered(const TileBuffer &buffer) {
  if (!buffer.isInput() || buffer.dims.empty())
    return false;
  int64_t stride = buffer.getGlobalStrides().back();
  return stride != 1 && ShapedType::isStatic(stride) &&
         std::abs(stride) <=
             kGatheredStrideBytes / getDeviceBytes(buffer.getElementType());
}

bool Partition::isStreamed(const TileBuffer &buffer) const {
  // By the time that a later phase writes, the last step's copy has ended.
  bool isBusy = buffer.isInput() ? !isGathered(buffer)
                                 : tiling.streamsOutputs && buffer.isOutput() &&
                                       buffer.writer == 0;
  return isBusy && getLevel(buffer) == Level::Inner &&
         (isGuess || !(inner.steps * outer.steps).is(1));
}

bool Partition::staysShared(const TileBuffer &buffer) const {
  return buffer.isInput() && getLevel(buffer) != Level::Inner &&
         buffer.dims.size() == 1 && !isGathered(buffer) &&
         fitsLane(buffer.getElementType()) &&
         tiling.tile[buffer.dims.front()] % kLanes == 0 &&
         !countCores(buffer, Role::Peer).is(1);
}

int64_t Partition::countUpdates(const TileBuffer &buffer) const {
  int64_t count = 1;
  for (int64_t dim :
       ArrayRef(info.phases[*buffer.writer].dims)
           .drop_back(info.phases[*buffer.writer].dims.empty() ? 0 : 1))
    if (!buffer.has(dim))
      count *= tiling.tile[dim];
  return count;
}

Size Partition::countStepsWithin(const TileBuffer &buffer) const {
  Level level = getLevel(buffer);
  return level == Level::Kernel  ? outer.steps * inner.steps
         : level == Level::Outer ? inner.steps
                                 : 1;
}

bool Partition::isCompensated(const TileBuffer &buffer) const {
  if (buffer.combiner != plan::Combiner::addf ||
      getLevel(buffer) == Level::Inner)
    return false;
  Size steps = countStepsWithin(buffer);
  return isGuess || !steps.isStatic() ||
         (!steps.is(1) &&
          steps.getStatic() * countUpdates(buffer) > kLongestPlainSum);
}

SmallVector<Size> Partition::getCoreCounts() const {
  SmallVector<Size> counts = {outer.groups, inner.groups};
  for (int64_t dim : info.wholeDims)
    counts.push_back(cores[dim]);
  return counts;
}

SmallVector<Role> Partition::getRoles(const TileBuffer &buffer) const {
  Level level = getLevel(buffer);
  // Where nothing is cut, every group has the one slice.
  Role along = level != Level::Inner  ? Role::Peer
               : info.cutDims.empty() ? Role::Twin
                                      : Role::Stranger;
  SmallVector<Role> roles = {
      level == Level::Kernel ? Role::Peer : Role::Stranger, along};
  for (int64_t dim : info.wholeDims) {
    bool contributes =
        buffer.isInput() ||
        llvm::is_contained(info.phases[*buffer.writer].dims, dim);
    roles.push_back(buffer.has(dim) ? Role::Member
                    : contributes   ? Role::Peer
                                    : Role::Twin);
  }
  return roles;
}

Size Partition::countCores(const TileBuffer &buffer, Role role) const {
  Size count = 1;
  for (auto [own, digits] : llvm::zip_equal(getRoles(buffer), getCoreCounts()))
    if (own == role)
      count = count * digits;
  return count;
}

SmallVector<int64_t> Partition::getLocalShape(const TileBuffer &buffer) const {
  SmallVector<int64_t> shape;
  for (int64_t dim : buffer.dims)
    shape.push_back(tiling.tile[dim]);
  if (tiling.isPadded && fitsLane(buffer.getElementType()) && !shape.empty() &&
      shape.back() >= kMinLanes)
    shape.back() = llvm::alignTo(shape.back(), kLanes);
  return shape;
}

SmallVector<int64_t>
Partition::getLocalStrides(const TileBuffer &buffer) const {
  SmallVector<int64_t> strides = getLocalShape(buffer);
  int64_t stride = 1;
  for (int64_t &extent : llvm::reverse(strides))
    stride *= std::exchange(extent, stride);
  return strides;
}

int64_t Partition::getArraySize(const TileBuffer &buffer) const {
  int64_t size = llvm::product_of(getLocalShape(buffer), int64_t(1));
  return fitsLane(buffer.getElementType()) && size >= kMinLanes
             ? llvm::alignTo(size, kLanes)
             : size;
}

int64_t Partition::getLineBytes(int64_t reads) {
  // All lines share a little local memory, and a longer one would hardly save
  // on the start of its transfer.
  constexpr int64_t kAllLines = 2048, kLongest = 512;
  return std::clamp<int64_t>(
      llvm::bit_floor<uint64_t>(kAllLines / std::max<int64_t>(reads, 1)),
      sizeof(int64_t), kLongest);
}

int64_t Partition::countReads(const SweepInfo &info) {
  int64_t count = llvm::count_if(info.buffers, isGathered);
  info.sweep->walk([&](plan::ReadOp) { ++count; });
  return count;
}
