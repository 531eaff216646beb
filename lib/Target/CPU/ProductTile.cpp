//===- ProductTile.cpp - The innermost loops of a contraction -------------===//

#include "ProductTile.h"

#include "Shuffles.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Support/Loops.h"

#include <map>
#include <numeric>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;

/// The multiply-adds of one trip, beside which its counting is not felt.
constexpr int64_t kUnrolledSums = 24;

namespace {
class TileBuilder {
public:
  TileBuilder(ImplicitLocOpBuilder &builder, const ProductTile &tile,
              const Hardware &target);
  void run();

private:
  using Rows = ProductTile::Rows;

  Carried sumBlock();
  /// `sums` has the vectors of the first row, then of the second, and so on.
  /// `loaded` is the panel's only vector, or null.
  void addTerm(Size term, Carried &sums, Value loaded = {});
  void addWindow(Size first, Carried &sums);
  /// The panel's vectors for as many terms as there are lanes.
  SmallVector<Value> loadSquare(Size first);
  Value toFactor(const Rows &rows, Value elements);
  Carried addTotals(const Carried &sums);
  /// Loads all before anything is stored, since a row may be repeated.
  Carried addStored(const Rows &rows, Carried sums);
  void store(const Rows &rows, const Carried &sums);

  Value load(const Rows &rows, size_t row, Size start, int64_t vector);
  Value getLaneOffsets(Size stride);
  Value getMask(int64_t vector) {
    return masks[vector] ? masks[vector] : splat(b.getBoolAttr(true));
  }
  Value splat(TypedAttr element) {
    return arith::ConstantOp::create(
        b, DenseElementsAttr::get(getVectorType(element.getType()), element));
  }
  VectorType getVectorType(Type element) const {
    return VectorType::get({tile.lanes}, element);
  }
  Value add(Value x, Value y) {
    return isFloat ? arith::AddFOp::create(b, x, y).getResult()
                   : arith::AddIOp::create(b, x, y);
  }
  Value multiplyAdd(Value x, Value y, Value sum);

  ImplicitLocOpBuilder &b;
  const ProductTile &tile;
  const Hardware &target;
  Type element;
  bool isFloat;
  size_t numRows;
  /// Null for a vector that is full.
  SmallVector<Value> masks;
};
} // namespace

TileBuilder::TileBuilder(ImplicitLocOpBuilder &builder, const ProductTile &tile,
                         const Hardware &target)
    : b(builder), tile(tile), target(target),
      element(getElementTypeOrSelf(tile.result.buffers.front())),
      isFloat(isa<FloatType>(element)), numRows(tile.result.buffers.size()),
      masks(tile.vectors) {
  if (!tile.activeColumns)
    return;
  for (auto [vector, mask] : llvm::enumerate(masks))
    if (Size left =
            *tile.activeColumns - static_cast<int64_t>(vector) * tile.lanes;
        left.getStaticOr(0) < tile.lanes)
      mask = vector::CreateMaskOp::create(b, getVectorType(b.getI1Type()),
                                          left.toValue(b));
}

Value TileBuilder::getLaneOffsets(Size stride) {
  VectorType type = getVectorType(b.getIndexType());
  Value lanes = vector::StepOp::create(b, type);
  return arith::MulIOp::create(
      b, lanes, vector::BroadcastOp::create(b, type, stride.toValue(b)));
}

Value TileBuilder::load(const Rows &rows, size_t row, Size start,
                        int64_t vector) {
  Value buffer = rows.buffers[row], value;
  Type stored = getElementTypeOrSelf(buffer);
  VectorType type = getVectorType(stored);
  if (rows.columnStride.is(0)) {
    value = vector::BroadcastOp::create(
        b, type, memref::LoadOp::create(b, buffer, start.toValue(b)));
  } else {
    Value index =
        (start + rows.columnStride * (vector * tile.lanes)).toValue(b);
    if (!rows.columnStride.is(1)) {
      Value offsets = getLaneOffsets(rows.columnStride), mask = getMask(vector);
      value = vector::GatherOp::create(b, type, buffer, index, offsets, mask,
                                       splat(b.getZeroAttr(stored)));
    } else if (masks[vector] && !rows.isPadded) {
      value = vector::MaskedLoadOp::create(
          b, type, buffer, index, masks[vector], splat(b.getZeroAttr(stored)));
    } else {
      value = vector::LoadOp::create(b, type, buffer, index);
    }
  }
  return toFactor(rows, value);
}

Value TileBuilder::toFactor(const Rows &rows, Value elements) {
  for (Operation *cast : rows.casts)
    elements = b.create(b.getLoc(), cast->getName().getIdentifier(), elements,
                        getVectorType(cast->getResult(0).getType()))
                   ->getResult(0);
  return elements;
}

SmallVector<Value> TileBuilder::loadSquare(Size first) {
  Value buffer = tile.panel.buffers.front();
  Type stored = getElementTypeOrSelf(buffer);
  int64_t side =
      std::gcd(target.shuffleBytes / getElementBytes(stored), tile.lanes);
  Size start = tile.panel.findTerm(first);
  auto loadPiece = [&](int64_t lane, int64_t offset) -> Value {
    // Idle lanes repeat the last column.
    Size column = min(lane, tile.activeColumns.value_or(tile.lanes) - 1);
    return vector::LoadOp::create(
        b, VectorType::get({side}, stored), buffer,
        (start + (column * tile.panel.columnStride + offset)).toValue(b));
  };
  return loadAcrossRows(b, tile.lanes, tile.lanes, side, loadPiece);
}

Value TileBuilder::multiplyAdd(Value x, Value y, Value sum) {
  if (!isFloat)
    return add(sum, arith::MulIOp::create(b, x, y));
  // Not vector.fma, which LLVM is free to take apart.
  if (target.hasFusedMultiplyAdd)
    return math::FmaOp::create(b, x, y, sum);
  return add(sum, arith::MulFOp::create(b, x, y));
}

void TileBuilder::addTerm(Size term, Carried &sums, Value loaded) {
  if (tile.beforeTerm)
    tile.beforeTerm(term);
  Size inPanel = tile.panel.findTerm(term), inRow = tile.other.findTerm(term);
  bool isBroadcast = tile.other.columnStride.is(0);
  SmallVector<Value> columns(tile.vectors), elements(numRows);
  if (loaded)
    columns.front() = toFactor(tile.panel, loaded);
  // Each factor is loaded just before its first use, and the shorter side stays
  // in registers.
  auto update = [&](size_t row, int64_t vector) {
    if (!columns[vector])
      columns[vector] = load(tile.panel, 0, inPanel, vector);
    if (!elements[row] || !isBroadcast)
      elements[row] = load(tile.other, row, inRow, vector);
    Value &sum = sums[row * tile.vectors + vector];
    sum = multiplyAdd(elements[row], columns[vector], sum);
  };
  size_t vectors = tile.vectors;
  for (size_t index : llvm::seq(sums.size())) {
    if (vectors <= numRows)
      update(index / vectors, static_cast<int64_t>(index % vectors));
    else
      update(index % numRows, static_cast<int64_t>(index / numRows));
  }
}

/// Each element is loaded once. Each sum still takes its taps in their order.
void TileBuilder::addWindow(Size first, Carried &sums) {
  auto [taps, tapStride, rowStride] = *tile.window;
  std::map<int64_t, SmallVector<std::pair<size_t, int64_t>>> users;
  SmallVector<Value> weights;
  for (int64_t tap : llvm::seq(taps)) {
    for (size_t row : llvm::seq(numRows))
      users[tap * tapStride + static_cast<int64_t>(row) * rowStride]
          .emplace_back(row, tap);
    Size inPanel = tile.panel.findTerm(first + tap);
    for (int64_t vector : llvm::seq(tile.vectors))
      weights.push_back(load(tile.panel, 0, inPanel, vector));
  }
  Size start = tile.other.findTerm(first);
  for (const auto &[offset, pairs] : users)
    for (int64_t vector : llvm::seq(tile.vectors)) {
      Value elements = load(tile.other, 0, start + offset, vector);
      for (auto [row, tap] : pairs) {
        Value &sum = sums[row * tile.vectors + vector];
        sum = multiplyAdd(elements, weights[tap * tile.vectors + vector], sum);
      }
    }
}

Carried TileBuilder::sumBlock() {
  Size count = tile.terms;
  Carried sums(numRows * tile.vectors, splat(b.getZeroAttr(element)));
  if (tile.window)
    return buildLoop(b, 0, count, tile.window->taps, sums,
                     [&](Size first, Carried current) {
                       addWindow(first, current);
                       return current;
                     });
  Size squares = tile.transposesPanel ? roundDown(b, count, tile.lanes) : 0;
  if (tile.transposesPanel)
    sums = buildLoop(
        b, 0, squares, tile.lanes, sums, [&](Size first, Carried current) {
          for (auto [term, vector] : llvm::enumerate(loadSquare(first)))
            addTerm(first + static_cast<int64_t>(term), current, vector);
          return current;
        });
  if (squares.isSameAs(count))
    return sums;
  int64_t unroll =
      std::gcd(getKnownDivisor(count.toFoldResult(b)),
               llvm::bit_floor<uint64_t>(std::clamp<int64_t>(
                   kUnrolledSums / std::ssize(sums), 1, /*hi=*/2)));
  return buildLoop(b, squares, count, unroll, sums,
                   [&](Size first, Carried current) {
                     for (int64_t copy : llvm::seq(unroll))
                       addTerm(first + copy, current);
                     return current;
                   });
}

Carried TileBuilder::addTotals(const Carried &sums) {
  auto branch = scf::IfOp::create(b, ValueRange(sums).getTypes(), tile.isFirst,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, sums);
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, addStored(tile.totals, sums));
  return branch.getResults();
}

Carried TileBuilder::addStored(const Rows &rows, Carried sums) {
  for (auto [index, sum] : llvm::enumerate(sums))
    sum = add(load(rows, index / tile.vectors, 0,
                   static_cast<int64_t>(index % tile.vectors)),
              sum);
  return sums;
}

void TileBuilder::store(const Rows &rows, const Carried &sums) {
  for (auto [index, sum] : llvm::enumerate(sums)) {
    Value buffer = rows.buffers[index / tile.vectors];
    auto vector = static_cast<int64_t>(index % tile.vectors);
    Value at = (rows.columnStride * (vector * tile.lanes)).toValue(b);
    if (!rows.columnStride.is(1)) {
      Value offsets = getLaneOffsets(rows.columnStride);
      vector::ScatterOp::create(b, Type(), buffer, at, offsets, getMask(vector),
                                sum);
    } else if (masks[vector] && !rows.isPadded) {
      vector::MaskedStoreOp::create(b, buffer, at, masks[vector], sum);
    } else {
      vector::StoreOp::create(b, sum, buffer, at);
    }
  }
}

void TileBuilder::run() {
  Carried sums = sumBlock();
  if (!tile.totals.buffers.empty())
    sums = addTotals(sums);
  buildIfElse(
      b, tile.isLast,
      [&] {
        buildIfElse(
            b, tile.accumulates,
            [&] { store(tile.result, addStored(tile.result, sums)); },
            [&] { store(tile.result, sums); });
      },
      [&] { store(tile.totals, sums); });
}

void ProductTile::build(ImplicitLocOpBuilder &builder,
                        const Hardware &target) const {
  TileBuilder(builder, *this, target).run();
}
