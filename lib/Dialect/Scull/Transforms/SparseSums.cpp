//===- SparseSums.cpp - Add a few rows to a large table -------------------===//
//
// The gradient of a table that is looked up and also used whole, as a tied
// embedding is, would otherwise need two more tensors of its size.
//
//===----------------------------------------------------------------------===//

#include "SparseSums.h"

#include "scull/Dialect/Scull/IR/Expr.h"

#include <cmath>

using namespace mlir;
using namespace mlir::scull;

/// The table must have so many rows for each update, and rows so long that an
/// index for each is small beside it.
constexpr int64_t kLeastSparsity = 4, kLeastRowLength = 16;

static bool addsFewRowsToZeros(ScatterOrDropOp op) {
  RankedTensorType table = op.getType(), index = getTensorType(op.getIndex());
  std::optional<double> rest = matchUniformNumber(op.getX());
  return op->hasOneUse() && op.getReduce() == "add" && op.getAxis() == 0 &&
         rest == 0 && !std::signbit(*rest) && table.getRank() == 2 &&
         (table.getElementType().isF32() || table.getElementType().isF64()) &&
         table.hasStaticShape() && index.hasStaticShape() &&
         getTensorType(op.getUpdates()).hasStaticShape() &&
         index.getShape().back() == 1 && index.getNumElements() > 0 &&
         table.getDimSize(1) >= kLeastRowLength &&
         index.getNumElements() <= table.getDimSize(0) / kLeastSparsity;
}

LogicalResult scull::addRowsInPlace(AddOp op, PatternRewriter &rewriter) {
  for (unsigned side : {1, 0}) {
    auto scatter = op->getOperand(side).getDefiningOp<ScatterOrDropOp>();
    Value dense = op->getOperand(1 - side);
    if (!scatter || scatter.getType() != op.getType() ||
        dense.getType() != op.getType() || !addsFewRowsToZeros(scatter))
      continue;
    ExprBuilder b(scatter.getLoc(), op);
    int64_t count = getTensorType(scatter.getIndex()).getNumElements();
    int64_t rows = op.getType().getDimSize(0),
            length = op.getType().getDimSize(1);
    Type i64 = b.getI64Type();
    Expr index = castTo(reshape(b(scatter.getIndex()), {count, 1}), i64);
    Expr updates = reshape(b(scatter.getUpdates()), {count, length});
    auto zeros = [&](Expr like, Size height, Size width) -> Expr {
      return b.makeSized<BroadcastToOp>(
          {height, width}, getElementTypeOrSelf(Value(like)), like.number(0));
    };
    // The updates of a row are summed first, in the slot of the last of them,
    // so no bit changes. An index outside the table has the slot -1.
    Expr own =
        b.make<IotaOp>(RankedTensorType::get({count, 1}, i64), ValueRange(), 0);
    Expr last = zeros(index, rows, 1)
                    .apply<ScatterOrDropOp>(index, own + 1, 0, "assign");
    Expr slot = last.apply<GatherOrZeroOp>(index, 0) - 1;
    Expr sums = zeros(updates, count, length)
                    .apply<ScatterOrDropOp>(slot, updates, 0, "add");
    // The sum turned -0 into 0.
    Expr result = (b(dense) + 0)
                      .apply<ScatterOrDropOp>(
                          select(equal(slot, own), index, -1), sums, 0, "add");
    rewriter.replaceOp(op, Value(result));
    return success();
  }
  return failure();
}
