//===- OrderOps.cpp - Sorting and running sums ----------------------------===//

#include "Rules.h"

#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Support/Limits.h"

using namespace mlir;
using namespace mlir::scull;

/// What an op with `flatten` works on.
template <typename Op>
static RankedTensorType getRowType(Op op) {
  RankedTensorType type = getTensorType(op.getX());
  if (!op.getFlatten())
    return type;
  return type.clone(
      {type.hasStaticShape() ? type.getNumElements() : ShapedType::kDynamic});
}

template <typename Op>
static int64_t getRowAxis(Op op) {
  return op.getFlatten() ? 0 : op.getAxis();
}

template <typename Op>
static Expr getLines(ExprBuilder &b, Op op) {
  Expr x = b(op.getX());
  return op.getFlatten() ? reshape(x, product(b.getSizes(x))) : x;
}

//===----------------------------------------------------------------------===//
// argmax and argmin
//===----------------------------------------------------------------------===//

template <typename Adaptor>
static LogicalResult applySearchRule(ShapeRule &rule, Adaptor op) {
  if (op.getDtype() != "int64" && op.getDtype() != "int32")
    return rule.fail("dtype must be int64 or int32, but is '", op.getDtype(),
                     "'");
  RankedTensorType rows = getRowType(op);
  if (failed(rule.checkAxis(getRowAxis(op), rows.getRank())))
    return failure();
  int64_t length = rows.getDimSize(wrapAxis(getRowAxis(op), rows.getRank()));
  bool isWide = op.getDtype() == "int64";
  if (!isWide && length > INT32_MAX)
    return rule.fail("an axis of size ", length, " is too long for int32");
  SmallVector<int64_t> axes = {op.getAxis()};
  if (op.getFlatten())
    axes = llvm::to_vector(llvm::seq(getTensorType(op.getX()).getRank()));
  RankedTensorType type =
      rule.reduce(op.getX(), axes, op.getKeepdims(), /*allowEmpty=*/false);
  return type ? rule.yield(type.clone(
                    IntegerType::get(type.getContext(), isWide ? 64 : 32)))
              : failure();
}

/// An extremum, and then the least index at which it is.
template <typename ReduceOp, typename Op>
static Expr search(ExprBuilder &b, Op op) {
  Expr x = getLines(b, op);
  int64_t axis = wrapAxis(getRowAxis(op), x.getRank());
  Expr isBest = equal(x, x.template apply<ReduceOp>(ArrayRef(axis), true));
  if (!x.getType().getElementType().isInteger())
    isBest = isBest | ~equal(x, x);
  // 32 bits fill a vector as floats do.
  Size length = b.getSizes(x)[axis];
  bool isShort = length.getStaticOr(INT64_MAX) <= INT32_MAX;
  IntegerType type = b.getIntegerType(isShort ? 32 : 64);
  Expr indices =
      b.make<IotaOp>(x.getType().clone(type), b.getDynamicSizes(x), axis);
  Expr none = b.constant(
      b.getIntegerAttr(type, APInt::getSignedMaxValue(type.getWidth())));
  Expr first =
      select(isBest, indices, none)
          .template apply<ReduceMinOp>(ArrayRef(axis), op.getKeepdims());
  if (op.getFlatten())
    first = reshape(first, SmallVector<Size>(op.getType().getRank(), 1));
  if (!isShort && op.getDtype() == "int32")
    first = first.apply<CheckOp>(first <= double(INT32_MAX), ValueRange(),
                                 "gives the index {}, which is no int32");
  return castTo(first, op.getType().getElementType());
}

LogicalResult ArgmaxOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return applySearchRule(rule, op);
}

SmallVector<Value> ArgmaxOp::decompose(ExprBuilder &b) {
  return {search<ReduceMaxOp>(b, *this)};
}

LogicalResult ArgminOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return applySearchRule(rule, op);
}

SmallVector<Value> ArgminOp::decompose(ExprBuilder &b) {
  return {search<ReduceMinOp>(b, *this)};
}

//===----------------------------------------------------------------------===//
// Running sums
//===----------------------------------------------------------------------===//

LogicalResult PrefixSumOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = getTensorType(op.getX());
  return failed(rule.checkAxis(op.getAxis(), type.getRank()))
             ? failure()
             : rule.yield(type);
}

UNARY_RULE(PrefixSumOp,
           d.apply<PrefixSumOp>(getAxis(), getExclusive(), !getReverse()))

LogicalResult CumsumOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = getRowType(op);
  return failed(rule.checkAxis(getRowAxis(op), type.getRank()))
             ? failure()
             : rule.yield(type);
}

SmallVector<Value> CumsumOp::decompose(ExprBuilder &b) {
  return {getLines(b, *this).apply<PrefixSumOp>(getRowAxis(*this),
                                                getExclusive(), getReverse())};
}

LogicalResult CumsumGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = getRowType(op);
  if (failed(rule.checkAxis(getRowAxis(op), type.getRank())) ||
      !rule.unify({"dout", op.getDout()}, {"the sums of x", type}))
    return failure();
  return rule.yield(op.getX().getType());
}

SmallVector<Value> CumsumGradOp::decompose(ExprBuilder &b) {
  Expr sums = b(getDout()).apply<PrefixSumOp>(getRowAxis(*this), getExclusive(),
                                              !getReverse());
  return {getFlatten() ? reshapeLike(sums, getX()) : shapedAs(sums, getX())};
}

//===----------------------------------------------------------------------===//
// Sorting
//===----------------------------------------------------------------------===//

/// The type of the first `count` of `x` in order, or of all. `name` is what the
/// op calls that. It is null after an error.
static RankedTensorType inferSorted(ShapeRule &rule, Value x, int64_t axis,
                                    std::optional<int64_t> count = {},
                                    StringRef name = "k") {
  RankedTensorType type = getTensorType(x);
  if (failed(rule.checkAxis(axis, type.getRank())))
    return {};
  axis = wrapAxis(axis, type.getRank());
  int64_t length = type.getDimSize(axis);
  if (length > kMaxSortedLength) {
    (void)rule.fail("an axis of size ", length, " is above the limit of 2^31");
    return {};
  }
  if (!count)
    return type;
  length = type.isDynamicDim(axis) ? kMaxSortedLength : length;
  if (*count >= 0 && *count <= length)
    return withSize(type, axis, *count);
  (void)rule.fail(name, " must be from 0 to ", length, ", but is ", *count);
  return {};
}

static RankedTensorType asIndices(RankedTensorType type) {
  return type ? type.clone(IntegerType::get(type.getContext(), 64)) : type;
}

LogicalResult SortIndicesOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(asIndices(inferSorted(
      rule, op.getX(), op.getAxis(),
      op.getCount() == -1 ? std::nullopt : std::optional(op.getCount()),
      "count")));
}

static SmallVector<Value> sort(Expr x, int64_t axis, bool descending,
                               int64_t count) {
  Expr indices = x.apply<SortIndicesOp>(axis, descending, count);
  return {x.apply<GatherOrZeroOp>(indices, axis), indices};
}

template <typename Adaptor>
static LogicalResult applyUnsortRule(ShapeRule &rule, Adaptor op,
                                     RankedTensorType sorted) {
  if (!sorted || !rule.unify({"dout", op.getDout()}, {"the result", sorted}) ||
      !rule.unify(
          {"indices",
           getTensorType(op.getIndices()).clone(sorted.getElementType())},
          {"the result", sorted}))
    return failure();
  return rule.yield(op.getX().getType());
}

template <typename Op>
static Expr unsort(ExprBuilder &b, Op op) {
  Expr x = b(op.getX());
  Expr indices = checkIndex(op, b(op.getIndices()), x, op.getAxis());
  return sumAt(x, indices, b(op.getDout()), op.getAxis());
}

LogicalResult ArgsortOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = inferSorted(rule, op.getX(), op.getAxis());
  return rule.yield({type, asIndices(type)});
}

SmallVector<Value> ArgsortOp::decompose(ExprBuilder &b) {
  return sort(b(getX()), getAxis(), getDescending(), -1);
}

LogicalResult ArgsortGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return applyUnsortRule(rule, op, inferSorted(rule, op.getX(), op.getAxis()));
}

SmallVector<Value> ArgsortGradOp::decompose(ExprBuilder &b) {
  return {unsort(b, *this)};
}

LogicalResult TopkOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = inferSorted(rule, op.getX(), op.getAxis(), op.getK());
  return rule.yield({type, asIndices(type)});
}

SmallVector<Value> TopkOp::decompose(ExprBuilder &b) {
  return sort(b(getX()), getAxis(), getLargest(), getK());
}

LogicalResult TopkGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return applyUnsortRule(rule, op,
                         inferSorted(rule, op.getX(), op.getAxis(), op.getK()));
}

SmallVector<Value> TopkGradOp::decompose(ExprBuilder &b) {
  return {unsort(b, *this)};
}

//===----------------------------------------------------------------------===//
// cumprod
//===----------------------------------------------------------------------===//

LogicalResult CumprodOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(rule.checkAxis(op.getAxis(), getTensorType(op.getX()).getRank())))
    return failure();
  return rule.yield(op.getX().getType());
}

SmallVector<Value> CumprodOp::decompose(ExprBuilder &b) {
  int64_t axis = wrapAxis(getAxis(), getType().getRank());
  Expr rows = moveAxis(b(getX()), axis, 0);
  SmallVector<Size> sizes = b.getSizes(rows);
  Value ones = b.makeSized<BroadcastToOp>(
      ArrayRef(sizes).drop_front(), getType().getElementType(), rows.number(1));
  LoopOp loop =
      buildLoop(b, sizes.front().toValue(b), ones, Value(rows),
                /*reverse=*/false, [&](ValueRange carried, ValueRange row) {
                  return SmallVector<Value>(2, b(carried[0]) * b(row[0]));
                });
  return {moveAxis(b(loop.getResult(1)), 0, axis)};
}

//===----------------------------------------------------------------------===//
// searchsorted
//===----------------------------------------------------------------------===//

LogicalResult SearchSortedOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (int64_t rank = getTensorType(op.getSorted()).getRank(); rank != 1)
    return rule.fail("sorted must have rank 1, but has rank ", rank);
  if (failed(rule.checkElementTypes({"sorted", op.getSorted()},
                                    {"values", op.getValues()})))
    return failure();
  RankedTensorType type = getTensorType(op.getValues());
  return rule.yield(type.clone(IntegerType::get(type.getContext(), 64)));
}

SmallVector<Value> SearchSortedOp::decompose(ExprBuilder &b) {
  Expr sorted = b(getSorted()), values = b(getValues());
  // The count is from `low` to `low + length`.
  auto halve = [&](ValueRange range, ValueRange) -> SmallVector<Value> {
    Expr low = b(range[0]), length = b(range[1]);
    Expr half = length.apply<ShiftRightOp>(length.number(1));
    Expr probe = sorted.apply<GatherOrZeroOp>(low + half, int64_t(0));
    Expr isLast = ~equal(values, values);
    Expr isBefore = getRight()
                        ? (probe <= values) | isLast
                        : (probe < values) | (isLast & equal(probe, probe));
    return {select(isBefore, low + (length - half), low), half};
  };
  Size length = b.getSizes(sorted).front(), steps = 0;
  for (int64_t power = 1; power <= kMaxTensorBytes; power *= 2)
    steps = steps + min(length / power, 1);
  SmallVector<Value> range = {
      broadcastLike(b.number(0, b.getI64Type()), values),
      b.make<FromIndexOp>(RankedTensorType::get({}, b.getI64Type()),
                          length.toValue(b))};
  if (!steps.isStatic())
    return {buildLoop(b, steps.toValue(b), range, {}, /*reverse=*/false, halve)
                .getResult(0)};
  for (int64_t step = 0; step < steps.getStatic(); ++step)
    range = halve(range, {});
  return {range.front()};
}
