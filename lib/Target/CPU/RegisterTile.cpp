//===- RegisterTile.cpp - Move a tile between memory and vectors ----------===//

#include "RegisterTile.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

static int64_t getLength(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

/// Element i of the result is element `source(i)` of `x` followed by `y`.
static Value shuffle(ImplicitLocOpBuilder &b, Value x, Value y, int64_t length,
                     function_ref<int64_t(int64_t)> source) {
  return vector::ShuffleOp::create(
      b, x, y, llvm::map_to_vector(llvm::seq(length), source));
}

static Value concatenate(ImplicitLocOpBuilder &b, ArrayRef<Value> vectors) {
  if (vectors.size() == 1)
    return vectors.front();
  size_t half = llvm::PowerOf2Ceil(vectors.size()) / 2;
  Value x = concatenate(b, vectors.take_front(half));
  Value y = concatenate(b, vectors.drop_front(half));
  int64_t length = getLength(x) + getLength(y), last = getLength(y) - 1;
  // Shuffles of unequal vectors are lowered lane by lane.
  if (getLength(y) != getLength(x))
    y = shuffle(b, y, y, getLength(x),
                [&](int64_t i) { return std::min(i, last); });
  return shuffle(b, x, y, length, [](int64_t i) { return i; });
}

/// Transposes each square of `vectors.size()` lanes, by rounds of the
/// interleaves that every vector unit has.
static SmallVector<Value> transposeSquares(ImplicitLocOpBuilder &b,
                                           ArrayRef<Value> vectors) {
  int64_t side = std::ssize(vectors), length = getLength(vectors.front());
  SmallVector<Value> current(vectors);
  for (int64_t round = 1; round < side; round *= 2) {
    SmallVector<Value> next;
    for (int64_t pair : llvm::seq(side / 2))
      for (int64_t half : {int64_t(0), side / 2})
        next.push_back(shuffle(
            b, current[pair], current[pair + side / 2], length, [&](int64_t i) {
              return i / side * side + half + i % side / 2 + i % 2 * length;
            }));
    current = std::move(next);
  }
  return current;
}

RegisterTile::RegisterTile(ImplicitLocOpBuilder &builder, const Target &target,
                           const Schedule &schedule, ArrayRef<Size> origin,
                           int64_t copies, int64_t lanes,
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

int64_t RegisterTile::getShuffleGroup(Indexed operand) const {
  int64_t group =
      target.shuffleBytes / getElementBytes(operand.value.getType());
  return std::gcd(group, std::gcd(copies, lanes));
}

RegisterTile::Layout RegisterTile::classify(Indexed operand) const {
  if (!hasLanes(operand))
    return Layout::Scalars;
  if (lanes == 1 ||
      !cast<MemRefType>(operand.value.getType()).isLastDimUnitStride())
    return Layout::Scattered;
  std::optional<int64_t> stride = getStride(operand, *schedule.laneLoop);
  if (stride == 1)
    return Layout::Rows;
  if (mask || !hasCopies(operand) ||
      getStride(operand, *schedule.copyLoop) != 1)
    return Layout::Scattered;
  if (getShuffleGroup(operand) * getElementBytes(operand.value.getType()) >=
      target.shuffleBytes)
    return Layout::Transposed;
  if (stride == copies)
    return Layout::Interleaved;
  return getShuffleGroup(operand) > 1 ? Layout::Transposed : Layout::Scattered;
}

SmallVector<Value> RegisterTile::getIndices(Indexed operand, int64_t copy,
                                            int64_t lane) const {
  // The idle lanes of a tail go to the last active one.
  Size laneOffset = activeLanes && lane ? min(lane, *activeLanes - 1) : lane;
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

Value RegisterTile::read(Value buffer, Value indices, Value wanted,
                         bool areConsecutive) const {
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
  if (areConsecutive)
    elements = vector::MaskedLoadOp::create(
        b, type, buffer, Value(vector::ExtractOp::create(b, indices, 0)),
        wanted, zeros);
  else
    elements = vector::GatherOp::create(b, type, buffer, Size(0).toValue(b),
                                        indices, wanted, zeros);
  scf::YieldOp::create(b, elements);
  return branch.getResult(0);
}

/// Crossing shuffle groups is left to the loads, which do it for nothing.
SmallVector<Value> RegisterTile::loadTransposed(Indexed operand) const {
  int64_t side = getShuffleGroup(operand);
  SmallVector<Value> result;
  for (int64_t copy = 0; copy < copies; copy += side) {
    SmallVector<Value> squares;
    for (int64_t row : llvm::seq(side)) {
      SmallVector<Value> pieces;
      for (int64_t lane = row; lane < lanes; lane += side)
        pieces.push_back(loadVector(operand, copy, lane, side));
      squares.push_back(concatenate(b, pieces));
    }
    llvm::append_range(result, transposeSquares(b, squares));
  }
  return result;
}

void RegisterTile::storeTransposed(Indexed operand,
                                   ArrayRef<Value> values) const {
  int64_t side = getShuffleGroup(operand);
  for (int64_t copy = 0; copy < copies; copy += side) {
    SmallVector<Value> squares = transposeSquares(b, values.slice(copy, side));
    for (int64_t lane : llvm::seq(lanes)) {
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
        return vector::FromElementsOp::create(
            b, getVectorType(getElementTypeOrSelf(operand.value)),
            llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
              return loadScalar(copy, lane);
            }));
      });
}

void RegisterTile::store(Indexed operand, ArrayRef<Value> values,
                         bool streamed) const {
  Layout layout = classify(operand);
  if (layout == Layout::Transposed)
    return storeTransposed(operand, values);
  if (layout == Layout::Interleaved) {
    Value all = concatenate(b, values);
    all = shuffle(b, all, all, copies * lanes,
                  [&](int64_t i) { return i % copies * lanes + i / copies; });
    vector::StoreOp::create(b, all, operand.value, getIndices(operand, 0, 0));
    return;
  }
  int64_t bytes = lanes * getElementBytes(operand.value.getType());
  for (auto [index, value] : llvm::enumerate(values)) {
    auto at = [&, copy = static_cast<int64_t>(index)](int64_t lane) {
      return getIndices(operand, copy, lane);
    };
    if (layout == Layout::Scalars) {
      memref::StoreOp::create(b, value, operand.value, at(0));
    } else if (layout == Layout::Scattered) {
      // Backwards, so that the last active lane overwrites the idle ones.
      for (int64_t lane : llvm::reverse(llvm::seq(lanes)))
        memref::StoreOp::create(b, vector::ExtractOp::create(b, value, lane),
                                operand.value, at(lane));
    } else if (mask) {
      vector::MaskedStoreOp::create(b, operand.value, at(0), mask, value);
    } else if (streamed && bytes >= target.shuffleBytes) {
      vector::StoreOp::create(b, value, operand.value, at(0),
                              /*nontemporal=*/true,
                              llvm::Align(std::min(bytes, target.lineBytes)));
    } else {
      vector::StoreOp::create(b, value, operand.value, at(0));
    }
  }
}
