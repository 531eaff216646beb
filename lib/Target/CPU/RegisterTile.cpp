//===- RegisterTile.cpp - Move a tile between memory and vectors ----------===//

#include "RegisterTile.h"

#include "Shuffles.h"
#include "Strided.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Support/Loops.h"

#include <numeric>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

/// Elements that are further apart are loaded one by one.
constexpr int64_t kMostSpacing = 4;

RegisterTile::RegisterTile(ImplicitLocOpBuilder &builder,
                           const Hardware &target, const Schedule &schedule,
                           ArrayRef<Size> origin, int64_t copies, int64_t lanes,
                           std::optional<Size> activeLanes)
    : b(builder), target(target), schedule(schedule), origin(origin),
      copies(copies), lanes(lanes), activeLanes(activeLanes) {
  if (activeLanes)
    mask = vector::CreateMaskOp::create(b, getVectorType(b.getI1Type()),
                                        activeLanes->toValue(b));
}

bool RegisterTile::hasLanes(Indexed operand) const {
  return schedule.laneLoop && operand.map.isFunctionOfDim(*schedule.laneLoop);
}

bool RegisterTile::hasCopies(Indexed operand) const {
  return schedule.copyLoop && operand.map.isFunctionOfDim(*schedule.copyLoop);
}

unsigned RegisterTile::getLaneDim(Indexed operand) const {
  return *operand.map.getResultPosition(b.getAffineDimExpr(*schedule.laneLoop));
}

int64_t RegisterTile::getShuffleGroup(Indexed operand) const {
  int64_t group =
      target.shuffleBytes / getElementBytes(operand.value.getType());
  return std::gcd(group, std::gcd(copies, lanes));
}

RegisterTile::Layout RegisterTile::classify(Indexed operand) const {
  if (!hasLanes(operand))
    return Layout::Scalars;
  if (lanes > 1 && hasCopies(operand) &&
      getStride(operand, *schedule.copyLoop) == -1 &&
      getShuffleGroup(operand) > 1)
    return Layout::Transposed;
  if (lanes == 1 ||
      !cast<MemRefType>(operand.value.getType()).isLastDimUnitStride())
    return Layout::Scattered;
  std::optional<int64_t> stride = getStride(operand, *schedule.laneLoop);
  if (stride == 1)
    return Layout::Rows;
  if (!hasCopies(operand) || getStride(operand, *schedule.copyLoop) != 1)
    return Layout::Scattered;
  if (getShuffleGroup(operand) * getElementBytes(operand.value.getType()) >=
      target.shuffleBytes)
    return Layout::Transposed;
  if (stride == copies && !mask)
    return Layout::Interleaved;
  return getShuffleGroup(operand) > 1 ? Layout::Transposed : Layout::Scattered;
}

SmallVector<Value> RegisterTile::getIndices(Indexed operand, int64_t copy,
                                            int64_t lane) const {
  Size laneOffset = getLaneOffset(lane);
  return llvm::map_to_vector(operand.map.getResults(), [&](AffineExpr index) {
    auto dim = dyn_cast<AffineDimExpr>(index);
    if (!dim)
      return Size(0).toValue(b);
    unsigned loop = dim.getPosition();
    return (origin[loop] + (loop == schedule.laneLoop   ? laneOffset
                            : loop == schedule.copyLoop ? copy
                                                        : 0))
        .toValue(b);
  });
}

Value RegisterTile::getIndex(unsigned loop, int64_t copy) const {
  Value first =
      (origin[loop] + (loop == schedule.copyLoop ? copy : 0)).toValue(b);
  if (loop != schedule.laneLoop)
    return first;
  VectorType type = getVectorType(b.getIndexType());
  return arith::AddIOp::create(b, vector::BroadcastOp::create(b, type, first),
                               vector::StepOp::create(b, type));
}

Value RegisterTile::loadVector(Indexed operand, int64_t copy, int64_t lane,
                               int64_t length) const {
  auto type = VectorType::get({length}, getElementTypeOrSelf(operand.value));
  SmallVector<Value> indices = getIndices(operand, copy, lane);
  if (!mask)
    return vector::LoadOp::create(b, type, operand.value, indices);
  return vector::MaskedLoadOp::create(
      b, type, operand.value, indices, mask,
      arith::ConstantOp::create(b, b.getZeroAttr(type)));
}

Size RegisterTile::getLaneOffset(int64_t lane) const {
  return activeLanes && lane ? min(lane, *activeLanes - 1) : lane;
}

Value RegisterTile::viewFlat(Indexed operand, int64_t copy, Size lane) const {
  Strided memory = Strided::of(b, operand);
  Size start = 0;
  for (auto [loop, index, step] : llvm::enumerate(origin, memory.strides))
    start = start + (index + (loop == schedule.laneLoop   ? lane
                              : loop == schedule.copyLoop ? copy
                                                          : 0)) *
                        step;
  return memory.viewFlat(b, start);
}

/// Loads all from the first element to the last, and picks from that.
Value RegisterTile::loadSpaced(Indexed operand, int64_t copy,
                               int64_t stride) const {
  Value flat = viewFlat(operand, copy, stride < 0 ? lanes - 1 : 0);
  // The last vector overlaps the one before it, so as not to pass the end.
  int64_t count = std::abs(stride), overlap = count - 1;
  Value all = concatenate(
      b, llvm::map_to_vector(llvm::seq(count), [&](int64_t part) -> Value {
        Size first = part * lanes - (part == count - 1 ? overlap : 0);
        return vector::LoadOp::create(b,
                                      getVectorType(getElementTypeOrSelf(flat)),
                                      flat, first.toValue(b));
      }));
  return shuffle(b, all, all, lanes, [&](int64_t lane) {
    int64_t at = (stride < 0 ? lanes - 1 - lane : lane) * count;
    return at < (count - 1) * lanes ? at : at + overlap;
  });
}

Value RegisterTile::read(Value buffer, Value indices, Value wanted,
                         std::optional<int64_t> stride) const {
  VectorType type = getVectorType(getElementTypeOrSelf(buffer));
  Value zeros = arith::ConstantOp::create(b, b.getZeroAttr(type));
  if (mask)
    wanted = arith::AndIOp::create(b, wanted, mask);
  // With no lane wanted the address may be far outside the buffer, where even a
  // masked load takes hundreds of cycles.
  Value any = vector::ReductionOp::create(b, vector::CombiningKind::OR, wanted);
  auto branch = scf::IfOp::create(b, type, any, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, zeros);
  b.setInsertionPointToStart(branch.thenBlock());
  Value elements;
  if (stride == 1 || stride == -1) {
    auto orient = [&](Value vector) {
      return stride == 1 ? vector
                         : shuffle(b, vector, vector, lanes, [&](int64_t lane) {
                             return lanes - 1 - lane;
                           });
    };
    Value first =
        vector::ExtractOp::create(b, indices, stride == 1 ? 0 : lanes - 1);
    elements = orient(vector::MaskedLoadOp::create(b, type, buffer, first,
                                                   orient(wanted), zeros));
  } else {
    // Many CPUs take several times as long for their own gather. A buffer of
    // which a lane is wanted has an element 0 for the others to load.
    Value safe = arith::SelectOp::create(
        b, wanted, indices,
        arith::ConstantOp::create(b, b.getZeroAttr(indices.getType())));
    Value loaded = vector::FromElementsOp::create(
        b, type,
        llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) -> Value {
          return memref::LoadOp::create(
              b, buffer, Value(vector::ExtractOp::create(b, safe, lane)));
        }));
    elements = arith::SelectOp::create(b, wanted, loaded, zeros);
  }
  scf::YieldOp::create(b, elements);
  return branch.getResult(0);
}

Value RegisterTile::readRun(Value buffer, Value first, Value isWanted,
                            bool hasLanes) const {
  Type element = getElementTypeOrSelf(buffer);
  Type type = hasLanes ? getVectorType(element) : element;
  Value zeros = arith::ConstantOp::create(b, b.getZeroAttr(type));
  auto branch = scf::IfOp::create(b, type, isWanted, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, zeros);
  b.setInsertionPointToStart(branch.thenBlock());
  Value elements;
  if (!hasLanes)
    elements = memref::LoadOp::create(b, buffer, first);
  else if (mask)
    elements = vector::MaskedLoadOp::create(b, cast<VectorType>(type), buffer,
                                            first, mask, zeros);
  else
    elements = vector::LoadOp::create(b, cast<VectorType>(type), buffer, first);
  scf::YieldOp::create(b, elements);
  return branch.getResult(0);
}

SmallVector<Value> RegisterTile::loadTransposed(Indexed operand) const {
  int64_t side = getShuffleGroup(operand);
  auto type = VectorType::get({side}, getElementTypeOrSelf(operand.value));
  bool isReversed = getStride(operand, *schedule.copyLoop) == -1;
  SmallVector<Value> vectors = loadAcrossRows(
      b, copies, lanes, side, [&](int64_t lane, int64_t copy) -> Value {
        if (isReversed)
          return vector::LoadOp::create(
              b, type,
              viewFlat(operand, copies - 1 - copy, getLaneOffset(lane)),
              Size(0).toValue(b));
        return vector::LoadOp::create(b, type, operand.value,
                                      getIndices(operand, copy, lane));
      });
  if (isReversed)
    std::ranges::reverse(vectors);
  return vectors;
}

void RegisterTile::storeTransposed(Indexed operand,
                                   ArrayRef<Value> values) const {
  int64_t side = getShuffleGroup(operand);
  for (int64_t copy = 0; copy < copies; copy += side) {
    SmallVector<Value> squares = transposeSquares(b, values.slice(copy, side));
    // Backwards, so that the last active lane overwrites the idle ones.
    for (int64_t lane : llvm::reverse(llvm::seq(lanes))) {
      Value square = squares[lane % side];
      Value piece = shuffle(b, square, square, side,
                            [&](int64_t i) { return lane / side * side + i; });
      vector::StoreOp::create(b, piece, operand.value,
                              getIndices(operand, copy, lane));
    }
  }
}

SmallVector<Value> RegisterTile::load(Indexed operand) const {
  Layout layout = classify(operand);
  if (layout == Layout::Transposed)
    return loadTransposed(operand);
  Value all;
  if (layout == Layout::Interleaved)
    all = loadVector(operand, 0, 0, copies * lanes);
  auto loadScalar = [&](int64_t copy, int64_t lane) -> Value {
    return memref::LoadOp::create(b, operand.value,
                                  getIndices(operand, copy, lane));
  };
  return llvm::map_to_vector(
      llvm::seq(hasCopies(operand) ? copies : 1), [&](int64_t copy) -> Value {
        if (layout == Layout::Scalars)
          return loadScalar(copy, 0);
        if (layout == Layout::Rows)
          return loadVector(operand, copy, 0, lanes);
        if (layout == Layout::Interleaved)
          return shuffle(b, all, all, lanes,
                         [&](int64_t lane) { return lane * copies + copy; });
        if (int64_t stride = getStride(operand, *schedule.laneLoop).value_or(0);
            !mask && stride != 0 &&
            std::abs(stride) <= std::min(kMostSpacing, lanes / 2))
          return loadSpaced(operand, copy, stride);
        return vector::FromElementsOp::create(
            b, getVectorType(getElementTypeOrSelf(operand.value)),
            llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
              return loadScalar(copy, lane);
            }));
      });
}

void RegisterTile::store(Indexed operand, ArrayRef<Value> values,
                         StoreHint hint) const {
  Layout layout = classify(operand);
  if (layout == Layout::Transposed &&
      getStride(operand, *schedule.copyLoop) == 1)
    return storeTransposed(operand, values);
  if (layout == Layout::Interleaved) {
    Value all = concatenate(b, values);
    all = shuffle(b, all, all, copies * lanes,
                  [&](int64_t i) { return i % copies * lanes + i / copies; });
    if (hint.isPrefetched)
      prefetchForStores(operand, layout);
    vector::StoreOp::create(b, all, operand.value, getIndices(operand, 0, 0));
    return;
  }
  if (layout == Layout::Rows) {
    int64_t bytes = lanes * getElementBytes(operand.value.getType());
    OpBuilder::InsertionGuard guard(b);
    if (hint.streamed && !mask && bytes >= target.shuffleBytes) {
      auto branch =
          scf::IfOp::create(b, hint.streamed, /*withElseRegion=*/true);
      b.setInsertionPointToStart(branch.thenBlock());
      storeRows(operand, values, /*streamed=*/true);
      b.setInsertionPointToStart(branch.elseBlock());
    }
    if (hint.isPrefetched)
      prefetchForStores(operand, layout);
    return storeRows(operand, values, /*streamed=*/false);
  }
  for (auto [value, copy] : llvm::zip_first(values, llvm::seq(copies))) {
    if (layout == Layout::Scalars) {
      memref::StoreOp::create(b, value, operand.value,
                              getIndices(operand, copy, 0));
      continue;
    }
    // Backwards, so that the last active lane overwrites the idle ones.
    for (int64_t lane : llvm::reverse(llvm::seq(lanes))) {
      Value element = vector::ExtractOp::create(b, value, lane);
      memref::StoreOp::create(b, element, operand.value,
                              getIndices(operand, copy, lane));
    }
  }
}

/// Stores half a vector, a quarter and so on, as the bits of the count say.
void RegisterTile::storeInHalves(Indexed operand, int64_t copy,
                                 Value value) const {
  SmallVector<Value> indices = getIndices(operand, copy, 0);
  unsigned dim = getLaneDim(operand);
  Size first(b, indices[dim]), count = *activeLanes;
  for (int64_t half = lanes / 2; half > 0; half /= 2) {
    Value low = shuffle(b, value, value, half, [](int64_t i) { return i; });
    Value high =
        shuffle(b, value, value, half, [&](int64_t i) { return half + i; });
    Value isStored = compare(b, arith::CmpIPredicate::ne, count / half % 2, 0);
    buildIf(b, isStored, [&] {
      indices[dim] = (first + count / (2 * half) * (2 * half)).toValue(b);
      vector::StoreOp::create(b, low, operand.value, indices);
    });
    value = b.createOrFold<arith::SelectOp>(isStored, high, low);
  }
}

void RegisterTile::storeRows(Indexed operand, ArrayRef<Value> values,
                             bool streamed) const {
  int64_t bytes = lanes * getElementBytes(operand.value.getType());
  for (auto [value, copy] : llvm::zip_first(values, llvm::seq(copies))) {
    if (mask && !target.hasFastMaskedStores) {
      storeInHalves(operand, copy, value);
      continue;
    }
    SmallVector<Value> indices = getIndices(operand, copy, 0);
    if (mask)
      vector::MaskedStoreOp::create(b, operand.value, indices, mask, value);
    else if (streamed)
      vector::StoreOp::create(b, value, operand.value, indices,
                              /*nontemporal=*/true,
                              llvm::Align(std::min(bytes, target.lineBytes)));
    else
      vector::StoreOp::create(b, value, operand.value, indices);
  }
}

/// Stores retire in order, so each one that misses the cache holds up the rest,
/// and one that straddles two lines does so twice.
void RegisterTile::prefetchForStores(Indexed operand, Layout layout) const {
  constexpr int kFirstLevel = 3;
  int64_t bytes = getElementBytes(operand.value.getType());
  int64_t line = target.lineBytes / bytes;
  int64_t rows = layout == Layout::Rows && hasCopies(operand) ? copies : 1;
  // Rows a multiple of this far apart compete for a few sets of the cache.
  constexpr int64_t kConflictBytes = 1024;
  if (rows > 1 && getStride(operand, *schedule.copyLoop).value_or(1) * bytes %
                          kConflictBytes ==
                      0)
    return;
  int64_t ahead = line * (rows > 1 ? 2 : 8);
  int64_t length = layout == Layout::Rows ? lanes : lanes * copies;
  for (int64_t row : llvm::seq(rows)) {
    SmallVector<Value> indices = getIndices(operand, row, 0);
    Size first(b, indices.back());
    for (int64_t offset = 0; offset < length; offset += line) {
      indices.back() = (first + ahead + offset).toValue(b);
      memref::PrefetchOp::create(b, operand.value, indices, /*isWrite=*/true,
                                 kFirstLevel, /*isDataCache=*/true);
    }
  }
}

void RegisterTile::prefetch(Indexed operand, const Prefetch &parts,
                            Size rowLength) const {
  constexpr int kSecondLevel = 2;
  // Several rows at once are streams enough for the hardware.
  if (mask || classify(operand) != Layout::Rows || (parts.ahead && copies > 1))
    return;
  int64_t line = target.lineBytes / getElementBytes(operand.value.getType());
  Size column = origin[*schedule.laneLoop];
  Size start = rowLength * parts.firstPart / kRowParts +
               column * parts.parts / kRowParts + parts.ahead;
  for (int64_t copy : llvm::seq(hasCopies(operand) ? copies : 1)) {
    SmallVector<Value> indices = getIndices(operand, copy, 0);
    for (int64_t lane = 0; lane * kRowParts < lanes * parts.parts;
         lane += line) {
      indices[getLaneDim(operand)] = (start + lane).toValue(b);
      memref::PrefetchOp::create(b, operand.value, indices, /*isWrite=*/false,
                                 kSecondLevel, /*isDataCache=*/true);
    }
  }
}
