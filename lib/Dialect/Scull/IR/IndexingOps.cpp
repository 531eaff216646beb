//===- IndexingOps.cpp - Gathers and scatters -----------------------------===//

#include "Rules.h"

#include "scull/Support/Text.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::scull;

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

/// `outer`, with `middle` in place of entry `axis`.
template <typename T>
static SmallVector<T> replaceAxis(ArrayRef<T> outer, int64_t axis,
                                  ArrayRef<T> middle) {
  SmallVector<T> list(outer.take_front(axis));
  llvm::append_range(list, middle);
  llvm::append_range(list, outer.drop_front(axis + 1));
  return list;
}

/// The sizes of an index that stand for `axis` of a tensor of `rank`.
template <typename T>
static ArrayRef<T> getMiddle(ArrayRef<T> index, int64_t axis, int64_t rank) {
  return index.drop_front(axis).drop_back(rank - axis - 1);
}

/// The type that `gather_or_zero` gives, or null after an error.
static RankedTensorType inferGathered(ShapeRule &rule, RankedTensorType x,
                                      RankedTensorType index, int64_t axis) {
  if (failed(rule.checkAxis(axis, x.getRank())))
    return {};
  axis = wrapAxis(axis, x.getRank());
  int64_t extra = index.getRank() - x.getRank();
  if (extra < -1) {
    (void)rule.fail("index must have rank ", x.getRank() - 1,
                    " or more, but has rank ", index.getRank());
    return {};
  }
  for (auto [dim, size] : llvm::enumerate(x.getShape())) {
    int64_t own = static_cast<int64_t>(dim);
    if (own == axis)
      continue;
    own += own > axis ? extra : 0;
    int64_t given = index.getDimSize(own);
    if (given == 1 || succeeded(verifyCompatibleDims({given, size})))
      continue;
    (void)rule.fail("dimension ", own, " of index (", given,
                    ") must be 1 or equal dimension ", dim, " of x (", size,
                    ")");
    return {};
  }
  return x.clone(replaceAxis(x.getShape(), axis,
                             getMiddle(index.getShape(), axis, x.getRank())));
}

static SmallVector<Size> getGatheredSizes(Expr x, Expr index, int64_t axis) {
  ExprBuilder &b = x.getBuilder();
  axis = wrapAxis(axis, x.getRank());
  SmallVector<Size> outer = b.getSizes(x), own = b.getSizes(index);
  return replaceAxis<Size>(outer, axis,
                           getMiddle<Size>(own, axis, x.getRank()));
}

static Expr stretch(Expr x, ArrayRef<Size> sizes) {
  return x.getBuilder().makeSized<BroadcastToOp>(
      sizes, x.getType().getElementType(), x);
}

/// Checks that `operand` has the type that the op's other operands give it.
static LogicalResult checkFits(ShapeRule &rule, ShapeRule::Named operand,
                               RankedTensorType wanted) {
  return success(wanted && rule.unify(operand, {"what is indexed", wanted}));
}

static LogicalResult checkReduce(ShapeRule &rule, StringRef reduce, Value x) {
  if (!llvm::is_contained({"assign", "add", "amax", "amin"}, reduce))
    return rule.fail("reduce must be assign, add, amax or amin, but is '",
                     reduce, "'");
  if (reduce != "assign" && getElementTypeOrSelf(x).isInteger(1))
    return rule.fail("reduce must be assign for a mask, but is '", reduce, "'");
  return success();
}

//===----------------------------------------------------------------------===//
// Checks of indices
//===----------------------------------------------------------------------===//

LogicalResult CheckIndexOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(
          rule.checkAxis(op.getAxis(), getTensorType(op.getLike()).getRank())))
    return failure();
  if (!llvm::all_of(op.getUser(), [](char c) {
        return llvm::isAlnum(c) || c == '_' || c == '.';
      }))
    return rule.fail("user must have only letters, digits, '_' and '.'");
  RankedTensorType type = getTensorType(op.getIndex());
  return rule.yield(type.clone(IntegerType::get(type.getContext(), 64)));
}

SmallVector<Value> CheckIndexOp::decompose(ExprBuilder &b) {
  Expr index = castTo(b(getIndex()), b.getI64Type());
  Value size = b.createOrFold<DimOp>(getLike(), getAxis());
  Expr end =
      b.make<FromIndexOp>(index.getType().clone(ArrayRef<int64_t>()), size);
  Expr holds = (index >= (getFromEnd() ? -end : end.number(0))) & (index < end);
  index = index.apply<CheckOp>(
      holds, ValueRange(size),
      (getUser() + ": index {} is out of bounds for an axis of size {}").str());
  // The message names the op already.
  if (auto named = dyn_cast<NameLoc>(b.getLoc()))
    Value(index).getDefiningOp()->setLoc(named.getChildLoc());
  return {getFromEnd() ? select(index < 0.0, index + end, index) : index};
}

UNARY_RULE(AfterChecksOp, d.apply<AfterChecksOp>(getOther()))

//===----------------------------------------------------------------------===//
// The primitives
//===----------------------------------------------------------------------===//

LogicalResult GatherOrZeroOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(inferGathered(rule, getTensorType(op.getX()),
                                  getTensorType(op.getIndex()), op.getAxis()));
}

UNARY_RULE(GatherOrZeroOp, sumAt(x, p(getIndex()), d, getAxis()))

LogicalResult ScatterOrDropOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = getTensorType(op.getX());
  if (failed(checkReduce(rule, op.getReduce(), op.getX())) ||
      failed(checkFits(rule, {"updates", op.getUpdates()},
                       inferGathered(rule, type, getTensorType(op.getIndex()),
                                     op.getAxis()))))
    return failure();
  return rule.yield(type);
}

namespace {
/// The indices of a scatter, and the tensors that it goes between.
struct Scatter {
  Expr read(Expr from) const { return from.apply<GatherOrZeroOp>(index, axis); }
  Expr write(Expr to, Expr what, StringRef how) const {
    return to.apply<ScatterOrDropOp>(index, what, axis, how);
  }
  /// `to`, with `number` in each element that gets an update.
  Expr overwrite(Expr to, double number) const {
    return write(to, broadcastLike(to.number(number), updates), "assign");
  }
  /// Which updates no later one replaces, in the shape of the index.
  Expr findLast() const;
  /// The cotangents of x and of the updates.
  std::pair<Expr, Expr> pullBack(StringRef reduce, Expr out, Expr d) const;

  Expr x, index, updates;
  int64_t axis;
};
} // namespace

Expr Scatter::findLast() const {
  ExprBuilder &b = x.getBuilder();
  int64_t dim = wrapAxis(axis, x.getRank());
  SmallVector<Size> own = b.getSizes(index), sizes(own);
  Expr numbers = reshape(
      indicesAlong(b, product(own), /*axis=*/0, /*rank=*/1, b.getI64Type()),
      own);
  sizes.erase(sizes.begin() + dim, sizes.end() - (x.getRank() - dim - 1));
  sizes.insert(sizes.begin() + dim, b.getSizes(x)[dim]);
  Expr last = write(stretch(numbers.number(0), sizes), numbers, "assign");
  return equal(read(last), numbers);
}

std::pair<Expr, Expr> Scatter::pullBack(StringRef reduce, Expr out,
                                        Expr d) const {
  if (reduce == "add")
    return {d.apply<AfterChecksOp>(index), read(d)};
  if (reduce == "assign")
    return {overwrite(d, 0), select(findLast(), read(d), 0.0)};
  // An element that is NaN ties with none, and has no derivative if it has no
  // update.
  Expr isKept = equal(x, out) | equal(overwrite(zerosLike(x), 1), 0.0);
  Expr own = select(isKept, x.number(1), 0.0);
  Expr ties = select(equal(updates, read(out)), x.number(1), 0.0);
  Expr share = d / write(own, ties, "add");
  return {own * share, ties * read(share)};
}

void ScatterOrDropOp::pullBack(Pullback &p) {
  Scatter scatter = {p(getX()), p(getIndex()), p(getUpdates()), getAxis()};
  auto [dx, dupdates] =
      scatter.pullBack(getReduce(), p(getOut()), p.of(getOut()));
  p.add(getX(), dx);
  p.add(getUpdates(), dupdates);
}

//===----------------------------------------------------------------------===//
// Whole slices: embedding, gather, index_select and scatter
//===----------------------------------------------------------------------===//

/// `index`, with a 1 for each dimension of `x` but `axis`.
static Expr forWholeSlices(Expr index, Expr x, int64_t axis) {
  axis = wrapAxis(axis, x.getRank());
  SmallVector<int64_t> axes;
  for (int64_t dim : getOtherAxes(x, axis))
    axes.push_back(dim < axis ? dim : dim + index.getRank() - 1);
  return axes.empty() ? index : index.apply<ExpandDimsOp>(axes);
}

static RankedTensorType inferSlices(ShapeRule &rule, Value x, Value index,
                                    int64_t axis) {
  RankedTensorType type = getTensorType(x), list = getTensorType(index);
  if (failed(rule.checkAxis(axis, type.getRank())))
    return {};
  if (list.getRank() <= 1)
    return type.clone(replaceAxis(
        type.getShape(), wrapAxis(axis, type.getRank()), list.getShape()));
  (void)rule.fail("index must have rank 0 or 1, but has rank ", list.getRank());
  return {};
}

template <typename Adaptor>
static RankedTensorType inferEmbedded(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = getTensorType(op.getWeight());
  if (type.getRank() != 2) {
    (void)rule.fail("weight must have rank 2, but has rank ", type.getRank());
    return {};
  }
  if (op.getPaddingIdx() < -1 ||
      (!type.isDynamicDim(0) && op.getPaddingIdx() >= type.getDimSize(0))) {
    (void)rule.fail("padding_idx must be -1 or a row of weight (",
                    formatShape(type.getShape()), "), but is ",
                    op.getPaddingIdx());
    return {};
  }
  return type.clone(
      replaceAxis(type.getShape(), 0, getTensorType(op.getX()).getShape()));
}

template <typename Op>
static Expr getRows(ExprBuilder &b, Op op) {
  Expr weight = b(op.getWeight());
  Expr ids = checkIndex(op, b(op.getX()), weight, 0, /*fromEnd=*/false);
  if (op.getPaddingIdx() != -1)
    ids =
        select(equal(ids, b.constant(b.getI64IntegerAttr(op.getPaddingIdx()))),
               -1.0, ids);
  return forWholeSlices(ids, weight, 0);
}

LogicalResult EmbeddingOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(inferEmbedded(rule, op));
}

SmallVector<Value> EmbeddingOp::decompose(ExprBuilder &b) {
  return {b(getWeight()).apply<GatherOrZeroOp>(getRows(b, *this), int64_t(0))};
}

LogicalResult EmbeddingGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(checkFits(rule, {"dout", op.getDout()}, inferEmbedded(rule, op))))
    return failure();
  return rule.yield(op.getWeight().getType());
}

SmallVector<Value> EmbeddingGradOp::decompose(ExprBuilder &b) {
  return {sumAt(b(getWeight()), getRows(b, *this), b(getDout()), 0)};
}

static Expr getSlices(Operation *op, Expr index, Expr x, int64_t axis) {
  return forWholeSlices(checkIndex(op, index, x, axis), x, axis);
}

/// Defines an op that takes whole slices, and its gradient.
#define SLICES_OPS(Op, GradOp)                                                 \
  LogicalResult Op::applyShapeRule(ShapeRule &rule, Adaptor op) {              \
    return rule.yield(                                                         \
        inferSlices(rule, op.getX(), op.getIndex(), op.getAxis()));            \
  }                                                                            \
  SmallVector<Value> Op::decompose(ExprBuilder &b) {                           \
    Expr x = b(getX()), index = getSlices(*this, b(getIndex()), x, getAxis()); \
    return {x.apply<GatherOrZeroOp>(index, getAxis())};                        \
  }                                                                            \
  LogicalResult GradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {          \
    if (failed(checkFits(                                                      \
            rule, {"dout", op.getDout()},                                      \
            inferSlices(rule, op.getX(), op.getIndex(), op.getAxis()))))       \
      return failure();                                                        \
    return rule.yield(op.getX().getType());                                    \
  }                                                                            \
  SmallVector<Value> GradOp::decompose(ExprBuilder &b) {                       \
    Expr x = b(getX()), index = getSlices(*this, b(getIndex()), x, getAxis()); \
    return {sumAt(x, index, b(getDout()), getAxis())};                         \
  }

SLICES_OPS(GatherOp, GatherGradOp)
SLICES_OPS(IndexSelectOp, IndexSelectGradOp)

LogicalResult ScatterOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(checkFits(rule, {"updates", op.getUpdates()},
                       inferSlices(rule, op.getX(), op.getIndex(), 0))))
    return failure();
  return rule.yield(op.getX().getType());
}

SmallVector<Value> ScatterOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), updates = b(getUpdates());
  Scatter scatter = {x, getSlices(*this, b(getIndex()), x, 0), updates, 0};
  if (getOverwrite())
    return {scatter.write(x, updates, "assign")};
  return {scatter.write(scatter.overwrite(x, 0), updates, "add")};
}

LogicalResult ScatterGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(checkFits(rule, {"updates", op.getUpdates()},
                       inferSlices(rule, op.getDout(), op.getIndex(), 0))))
    return failure();
  return rule.yield({op.getDout().getType(), op.getUpdates().getType()});
}

SmallVector<Value> ScatterGradOp::decompose(ExprBuilder &b) {
  Expr d = b(getDout()), updates = b(getUpdates());
  Scatter scatter = {d, getSlices(*this, b(getIndex()), d, 0), updates, 0};
  auto [dx, dupdates] = scatter.pullBack("assign", Expr(), d);
  return {dx, shapedAs(getOverwrite() ? dupdates : scatter.read(d), updates)};
}

//===----------------------------------------------------------------------===//
// Single elements: take_along_axis and put_along_axis
//===----------------------------------------------------------------------===//

static LogicalResult checkSameRank(ShapeRule &rule, Value x, Value index) {
  int64_t rank = getTensorType(x).getRank(),
          own = getTensorType(index).getRank();
  if (rank == own)
    return success();
  return rule.fail("index must have the rank of x (", rank, "), but has rank ",
                   own);
}

template <typename Adaptor>
static RankedTensorType inferTaken(ShapeRule &rule, Adaptor op) {
  RankedTensorType x = getTensorType(op.getX());
  if (failed(checkSameRank(rule, op.getX(), op.getIndex())) ||
      failed(rule.checkAxis(op.getAxis(), x.getRank())))
    return {};
  x = withSize(x, op.getAxis(), 1);
  return rule.broadcastShapes({"x", x}, {"index", op.getIndex()}, -1);
}

/// `x`, stretched to `index` along the other axes. An op finds the sizes, since
/// either of two `?` may turn out to be the 1.
static Expr stretchToIndex(Expr x, Expr index, int64_t axis) {
  ExprBuilder &b = x.getBuilder();
  axis = wrapAxis(axis, x.getRank());
  SmallVector<Size> sizes = b.getSizes(x);
  Size length = std::exchange(sizes[axis], 1);
  sizes = b.getSizes(stretch(index.number(0), sizes) * index);
  sizes[axis] = length;
  return stretch(x, sizes);
}

LogicalResult TakeAlongAxisOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(inferTaken(rule, op));
}

SmallVector<Value> TakeAlongAxisOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), index = checkIndex(*this, b(getIndex()), x, getAxis());
  return {stretchToIndex(x, index, getAxis())
              .apply<GatherOrZeroOp>(index, getAxis())};
}

LogicalResult TakeAlongAxisGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(checkFits(rule, {"dout", op.getDout()}, inferTaken(rule, op))))
    return failure();
  return rule.yield(op.getX().getType());
}

SmallVector<Value> TakeAlongAxisGradOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), index = checkIndex(*this, b(getIndex()), x, getAxis());
  Expr whole = stretchToIndex(x, index, getAxis());
  return {sumLike(sumAt(whole, index, b(getDout()), getAxis()), x)};
}

template <typename Adaptor>
static LogicalResult checkPut(ShapeRule &rule, Adaptor op) {
  if (failed(checkReduce(rule, op.getReduce(), op.getX())) ||
      failed(checkSameRank(rule, op.getX(), op.getIndex())))
    return failure();
  RankedTensorType indexed =
      inferGathered(rule, getTensorType(op.getX()),
                    getTensorType(op.getIndex()), op.getAxis());
  return indexed ? rule.checkStretch({"values", op.getValues()},
                                     {"what is indexed", indexed}, -1)
                 : failure();
}

/// Without `include_self`, its x has a neutral value wherever an update goes.
template <typename Op>
static Scatter getScatter(ExprBuilder &b, Op op) {
  Expr x = b(op.getX());
  Expr index = checkIndex(op, b(op.getIndex()), x, op.getAxis());
  Expr updates =
      stretch(b(op.getValues()), getGatheredSizes(x, index, op.getAxis()));
  Scatter scatter = {x, index, updates, op.getAxis()};
  StringRef reduce = op.getReduce();
  if (op.getIncludeSelf() || reduce == "assign")
    return scatter;
  if (reduce == "add")
    scatter.x = scatter.overwrite(x, 0);
  else if (x.getType().getElementType().isInteger())
    scatter.x = scatter.write(x, updates, "assign");
  else
    scatter.x = scatter.overwrite(x, reduce == "amax" ? -INFINITY : INFINITY);
  return scatter;
}

LogicalResult PutAlongAxisOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return failed(checkPut(rule, op)) ? failure()
                                    : rule.yield(op.getX().getType());
}

SmallVector<Value> PutAlongAxisOp::decompose(ExprBuilder &b) {
  Scatter scatter = getScatter(b, *this);
  return {scatter.write(scatter.x, scatter.updates, getReduce())};
}

LogicalResult PutAlongAxisGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(checkPut(rule, op)) ||
      !rule.unify({"x", op.getX()}, {"out", op.getOut()}))
    return failure();
  return rule.yield({rule.unify({"x", op.getX()}, {"dout", op.getDout()}),
                     op.getValues().getType()});
}

SmallVector<Value> PutAlongAxisGradOp::decompose(ExprBuilder &b) {
  Scatter scatter = getScatter(b, *this);
  auto [dx, dupdates] =
      scatter.pullBack(getReduce(), shapedAs(b(getOut()), getX()),
                       shapedAs(b(getDout()), getX()));
  if (!getIncludeSelf() && getReduce() != "assign")
    dx = scatter.overwrite(dx, 0);
  return {dx, sumLike(dupdates, getValues())};
}
