//===- ThreadTile.cpp - The elements that one thread holds ----------------===//

#include "ThreadTile.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::simt;

ThreadTile::ThreadTile(ImplicitLocOpBuilder &builder, ThreadBlock &block,
                       const Tiling &tiling, ArrayRef<Size> sizes)
    : block(block), tiling(tiling), sizes(sizes), b(builder),
      axes(sizes.size()) {
  int64_t weight = 1;
  auto place = [&](int64_t dim) {
    int64_t threads = tiling.threads[dim];
    axes[dim].weight = weight;
    axes[dim].thread = threads == 1 ? 0 : block.thread / weight % threads;
    weight *= threads;
  };
  if (tiling.lane >= 0)
    place(tiling.lane);
  for (int64_t dim : llvm::reverse(llvm::seq(std::ssize(sizes))))
    if (dim != tiling.lane)
      place(dim);
}

void ThreadTile::moveTo(int64_t dim, Size origin, Size end) {
  Axis &axis = axes[dim];
  axis.origin = origin;
  axis.end = end;
  axis.pieces.clear();
  int64_t span = tiling.threads[dim] * tiling.getVector(dim);
  Size first = origin + axis.thread * tiling.getVector(dim);
  for (int64_t repeat : llvm::seq(tiling.repeats[dim])) {
    Size index = first + repeat * span;
    int64_t beyond = (tiling.repeats[dim] - 1 - repeat) * span;
    bool fits = end.isStatic() &&
                end.getStatic() - beyond <= sizes[dim].getStaticOr(-1);
    axis.pieces.emplace_back(
        index, fits ? Value()
                    : compare(b, arith::CmpIPredicate::ult, index, sizes[dim]));
  }
}

SmallVector<Position> ThreadTile::listPositions(ArrayRef<int64_t> dims) const {
  SmallVector<Position> positions(tiling.countOwn(dims),
                                  Position(sizes.size(), 0));
  for (auto [number, position] : llvm::enumerate(positions)) {
    auto rest = static_cast<int64_t>(number);
    for (int64_t dim : llvm::reverse(dims))
      position[dim] = std::exchange(rest, rest / tiling.countOwn(dim)) %
                      tiling.countOwn(dim);
  }
  return positions;
}

size_t ThreadTile::getNumber(ArrayRef<int64_t> dims,
                             const Position &position) const {
  size_t number = 0;
  for (int64_t dim : dims)
    number = number * tiling.countOwn(dim) + position[dim];
  return number;
}

Size ThreadTile::getIndex(int64_t dim, const Position &position) const {
  int64_t vector = tiling.getVector(dim);
  return axes[dim].pieces[position[dim] / vector].first +
         position[dim] % vector;
}

Size ThreadTile::getWithin(int64_t dim, const Position &position) const {
  int64_t vector = tiling.getVector(dim), own = position[dim];
  return (axes[dim].thread + own / vector * tiling.threads[dim]) * vector +
         own % vector;
}

Value ThreadTile::isInside(int64_t dim, Size index) const {
  return axes[dim].end.isSameAs(sizes[dim])
             ? Value()
             : compare(b, arith::CmpIPredicate::ult, index, sizes[dim]);
}

Value ThreadTile::allocateShared(Type element, int64_t count) {
  sharedBytes += count * getElementBytes(element);
  return block.allocateShared(element, count);
}

Value ThreadTile::isInside(ArrayRef<int64_t> dims,
                           const Position &position) const {
  Value all;
  for (int64_t dim : dims)
    all = conjoin(
        b, all, axes[dim].pieces[position[dim] / tiling.getVector(dim)].second);
  return all;
}

int64_t ThreadTile::getBits(ArrayRef<int64_t> dims) const {
  int64_t bits = 0;
  for (int64_t dim : dims)
    bits |= (tiling.threads[dim] - 1) * axes[dim].weight;
  return bits;
}

int64_t ThreadTile::getAccessLength(const TileBuffer &buffer,
                                    const View &view) const {
  if (!buffer.has(tiling.lane))
    return 1;
  int64_t length = std::gcd(
      tiling.vector, kAccessBytes / getElementBytes(buffer.getElementType()));
  length = std::gcd(std::gcd(length, view.alignment),
                    getKnownDivisor(view.offset.toFoldResult(b)));
  for (auto [dim, stride] : llvm::zip_equal(buffer.dims, view.strides)) {
    if (dim == tiling.lane && !stride.is(1))
      return 1;
    if (dim != tiling.lane && !sizes[dim].is(1))
      length = std::gcd(length, getKnownDivisor(stride.toFoldResult(b)));
  }
  return length;
}

Value ThreadTile::getAddress(const TileBuffer &buffer, const View &view,
                             const Position &position) const {
  return view
      .locate(llvm::map_to_vector(
          buffer.dims, [&](int64_t dim) { return getIndex(dim, position); }))
      .toValue(b);
}

Value ThreadTile::loadIf(Value condition, Type type, Value memory,
                         Value address) const {
  auto load = [&]() -> Value {
    auto vector = dyn_cast<VectorType>(type);
    if (!vector)
      return memref::LoadOp::create(b, memory, address);
    return vector::LoadOp::create(
        b, vector, memory, address, /*nontemporal=*/false,
        llvm::Align(vector.getNumElements() * getElementBytes(type)));
  };
  if (!condition)
    return load();
  auto branch = scf::IfOp::create(b, type, condition, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, load());
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(
      b, arith::ConstantOp::create(b, b.getZeroAttr(type)).getResult());
  return branch.getResult(0);
}

/// The block reads the tile in the order of its memory. Rows of an odd length
/// then put the elements of a column into different banks.
SmallVector<Value> ThreadTile::loadTransposed(const TileBuffer &buffer,
                                              const View &view) {
  int64_t contiguous = getContiguousDim(buffer, sizes);
  if (!buffer.has(tiling.lane) || contiguous == tiling.lane || contiguous < 0 ||
      tiling.getTile(contiguous) == 1)
    return {};
  auto extents = llvm::map_to_vector(
      buffer.dims, [&](int64_t dim) { return tiling.getTile(dim); });
  SmallVector<int64_t> padded = extents, strides = computeStrides(extents);
  padded[llvm::find(buffer.dims, contiguous) - buffer.dims.begin()] |= 1;
  Type element = buffer.getElementType();
  int64_t count = computeProduct(extents),
          bytes = computeProduct(padded) * getElementBytes(element);
  if (bytes > getFreeBytes())
    return {};
  View shared = View::dense(allocateShared(element, computeProduct(padded)), 0,
                            llvm::to_vector_of<Size>(padded));

  for (int64_t first = 0; first < count; first += block.threads) {
    Size number = block.thread + first;
    Value isNeeded, exists;
    if (first + block.threads > count)
      isNeeded = compare(b, arith::CmpIPredicate::ult, number, count);
    SmallVector<Size> within, indices;
    for (auto [dim, extent, stride] :
         llvm::zip_equal(buffer.dims, extents, strides)) {
      within.push_back(extent == 1 ? 0 : number / stride % extent);
      indices.push_back(axes[dim].origin + within.back());
      exists = conjoin(b, exists, isInside(dim, indices.back()));
    }
    Value value =
        loadIf(exists, element, view.base, view.locate(indices).toValue(b));
    buildIf(b, isNeeded, [&] {
      memref::StoreOp::create(b, value, shared.base,
                              shared.locate(within).toValue(b));
    });
  }
  gpu::BarrierOp::create(b);
  SmallVector<Value> values;
  for (const Position &position : listPositions(buffer.dims)) {
    auto within = llvm::map_to_vector(
        buffer.dims, [&](int64_t dim) { return getWithin(dim, position); });
    values.push_back(memref::LoadOp::create(b, shared.base,
                                            shared.locate(within).toValue(b)));
  }
  gpu::BarrierOp::create(b);
  return values;
}

SmallVector<Value> ThreadTile::load(const TileBuffer &buffer, const View &view,
                                    Value isWanted) {
  if (SmallVector<Value> values = loadTransposed(buffer, view); !values.empty())
    return values;
  int64_t length = getAccessLength(buffer, view);
  Type type = buffer.getElementType();
  if (length > 1)
    type = VectorType::get({length}, type);
  SmallVector<Value> values(tiling.countOwn(buffer.dims));
  for (Position position : listPositions(buffer.dims)) {
    if (length > 1 && position[tiling.lane] % length != 0)
      continue;
    Value inside = conjoin(b, isWanted, isInside(buffer.dims, position));
    Value loaded =
        loadIf(inside, type, view.base, getAddress(buffer, view, position));
    if (length == 1)
      values[getNumber(buffer.dims, position)] = loaded;
    for (int64_t lane = 0; length > 1 && lane < length;
         ++lane, ++position[tiling.lane])
      values[getNumber(buffer.dims, position)] =
          vector::ExtractOp::create(b, loaded, lane);
  }
  return values;
}

void ThreadTile::store(const TileBuffer &buffer, const View &view,
                       ArrayRef<Value> values) {
  // Of the threads that hold the same elements, the first writes them.
  Value isFirst;
  if (int64_t others = (block.threads - 1) & ~getBits(buffer.dims)) {
    Value bits = Size(others).toValue(b);
    isFirst = compare(
        b, arith::CmpIPredicate::eq,
        {b, b.createOrFold<arith::AndIOp>(block.thread.toValue(b), bits)}, 0);
  }
  int64_t length = getAccessLength(buffer, view);
  Type element = buffer.getElementType();
  for (Position position : listPositions(buffer.dims)) {
    if (length > 1 && position[tiling.lane] % length != 0)
      continue;
    buildIf(b, conjoin(b, isFirst, isInside(buffer.dims, position)), [&] {
      Value address = getAddress(buffer, view, position);
      if (length == 1) {
        memref::StoreOp::create(b, values[getNumber(buffer.dims, position)],
                                view.base, address);
        return;
      }
      SmallVector<Value> lanes;
      for (; std::ssize(lanes) < length; ++position[tiling.lane])
        lanes.push_back(values[getNumber(buffer.dims, position)]);
      vector::StoreOp::create(b,
                              vector::FromElementsOp::create(
                                  b, VectorType::get({length}, element), lanes),
                              view.base, address, /*nontemporal=*/false,
                              llvm::Align(length * getElementBytes(element)));
    });
  }
}
