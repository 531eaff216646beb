//===- PoolOps.cpp - Pools and window reductions --------------------------===//

#include "Rules.h"

#include "scull/Dialect/Scull/IR/Sliding.h"

using namespace mlir;
using namespace mlir::scull;

//===----------------------------------------------------------------------===//
// Window reductions
//===----------------------------------------------------------------------===//

static LogicalResult checkKernel(ShapeRule &rule, const Sliding &sliding) {
  if (sliding.kernel.empty())
    return rule.fail("needs a kernel_size");
  // A tap's number is an i32.
  int64_t taps = 1;
  for (int64_t length : sliding.kernel)
    if (llvm::MulOverflow(taps, length, taps) || taps > INT32_MAX)
      return rule.fail("kernel_size must have fewer than 2^31 elements");
  return success();
}

/// The type that has an element for each window of x. Null on failure.
template <typename Adaptor>
static RankedTensorType inferWindows(ShapeRule &rule, Adaptor op) {
  Sliding sliding = Sliding::of(op);
  RankedTensorType x = getTensorType(op.getX());
  if (failed(sliding.check(rule, x)) || failed(checkKernel(rule, sliding)))
    return {};
  auto shape = sliding.inferShape(rule, x, sliding.kernel);
  return failed(shape) ? nullptr : x.clone(*shape);
}

/// Checks that `operand`, unless it is null, has an element for each window.
static bool fitsWindows(ShapeRule &rule, RankedTensorType windows,
                        StringRef name, Value operand) {
  if (!windows || !operand)
    return windows != nullptr;
  if (getElementTypeOrSelf(operand).isInteger())
    windows = windows.clone(getElementTypeOrSelf(operand));
  return rule.unify({name, operand}, {"the windows", windows}) != nullptr;
}

LogicalResult ReduceWindowSumOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType windows = inferWindows(rule, op);
  if (!fitsWindows(rule, windows, "taps", op.getTaps()))
    return failure();
  return rule.yield(windows);
}

LogicalResult ReduceWindowMaxOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(inferWindows(rule, op));
}

LogicalResult FindInWindowOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType windows = inferWindows(rule, op);
  if (!fitsWindows(rule, windows, "wanted", op.getWanted()))
    return failure();
  return rule.yield(windows.clone(IntegerType::get(windows.getContext(), 32)));
}

LogicalResult SpreadWindowOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType windows = inferWindows(rule, op);
  if (!fitsWindows(rule, windows, "dout", op.getDout()) ||
      !fitsWindows(rule, windows, "taps", op.getTaps()))
    return failure();
  return rule.yield(op.getX().getType());
}

static Expr spreadToPeaks(const Sliding &sliding, Expr d, Expr x, Expr peaks) {
  return sliding.apply<SpreadWindowOp>(x, d,
                                       sliding.apply<FindInWindowOp>(x, peaks));
}

UNARY_RULE(ReduceWindowSumOp,
           Sliding::of(*this).apply<SpreadWindowOp>(x, d, getTaps()))
UNARY_RULE(ReduceWindowMaxOp, spreadToPeaks(Sliding::of(*this), d, x, y))

void SpreadWindowOp::pullBack(Pullback &p) {
  p.add(getDout(),
        Sliding::of(*this).apply<ReduceWindowSumOp>(p.of(getOut()), getTaps()));
}

//===----------------------------------------------------------------------===//
// pool
//===----------------------------------------------------------------------===//

template <typename Adaptor>
static FailureOr<RankedTensorType> inferPool(ShapeRule &rule, Adaptor op) {
  Sliding sliding = Sliding::of(op);
  RankedTensorType x = getTensorType(op.getX());
  if (!llvm::is_contained({"max", "avg"}, op.getPoolingType()))
    return rule.fail("pooling_type must be max or avg, but is '",
                     op.getPoolingType(), "'");
  if (!op.getGlobalPooling() && !op.getAdaptive())
    return inferWindows(rule, op);
  if (failed(sliding.check(rule, x)) ||
      (!op.getGlobalPooling() && failed(checkKernel(rule, sliding))))
    return failure();
  if (llvm::any_of(sliding.paddings, std::identity()) ||
      llvm::any_of(sliding.dilations, [](int64_t each) { return each != 1; }))
    return rule.fail("a global or adaptive pool has no padding or dilation");
  SmallVector<int64_t> shape(x.getShape());
  for (int64_t axis : llvm::seq(x.getRank() - 2)) {
    int64_t dim = sliding.getDim(axis);
    if (shape[dim] == 0 && op.getPoolingType() == "max")
      return rule.fail("dimension ", dim, " of x is empty, so has no maximum");
    shape[dim] = op.getGlobalPooling() ? 1 : sliding.kernel[axis];
  }
  return x.clone(shape);
}

LogicalResult PoolOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(inferPool(rule, op).value_or(nullptr));
}

LogicalResult PoolGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType windows = inferPool(rule, op).value_or(nullptr);
  if (!fitsWindows(rule, windows, "out", op.getOut()) ||
      !fitsWindows(rule, windows, "dout", op.getDout()))
    return failure();
  return rule.yield(op.getX().getType());
}

namespace {
/// The windows of an adaptive pool along one dimension of x, as a mask. They
/// get a dimension of their own, before that one.
class UnevenWindows {
public:
  UnevenWindows(Expr x, int64_t dim, int64_t count);

  Expr reduce(bool isMax) const;
  /// The gradient of `reduce`.
  Expr spread(Expr d, bool isMax) const;

private:
  Expr getLengths() const;

  int64_t dim;
  Expr x, places, inside;
};

/// Computes a pool in the cheapest way that its windows allow.
class Pool {
public:
  template <typename Op>
  Pool(ExprBuilder &b, Op op);
  Pool(const Pool &) = delete;

  Expr reduce() const;
  Expr spread(Expr d) const;

private:
  /// What the sum of each window is divided by.
  Expr countTaps() const;
  /// One for each spatial dimension, the last first, so that the first maximum
  /// of each is the first in row-major order.
  SmallVector<UnevenWindows> getSteps() const;

  Sliding sliding;
  Expr x;
  bool isMax, isExclusive, isGlobal, isUneven = false;
  SmallVector<int64_t> dims, counts, lengths;
};
} // namespace

UnevenWindows::UnevenWindows(Expr image, int64_t dim, int64_t count)
    : dim(dim), x(image.apply<ExpandDimsOp>(ArrayRef(dim))) {
  ExprBuilder &b = x.getBuilder();
  Size size = b.getSizes(image)[dim];
  Expr windows = indicesAlong(b, count, dim, x.getRank(), b.getI64Type());
  places = indicesAlong(b, size, dim + 1, x.getRank(), b.getI64Type());
  Expr length = b.make<FromIndexOp>(RankedTensorType::get({}, b.getI64Type()),
                                    size.toValue(b));
  auto scale = static_cast<double>(count);
  inside = ((places + 1.0) * scale > windows * length) &
           (places * scale < (windows + 1.0) * length);
}

Expr UnevenWindows::getLengths() const {
  return sum(select(inside, x.number(1), 0.0), dim + 1, /*keepDims=*/false);
}

Expr UnevenWindows::reduce(bool isMax) const {
  if (isMax)
    return select(inside, x, -INFINITY).apply<ReduceMaxOp>(ArrayRef(dim + 1));
  return sum(select(inside, x, 0.0), dim + 1, /*keepDims=*/false) /
         getLengths();
}

Expr UnevenWindows::spread(Expr d, bool isMax) const {
  int64_t along = dim + 1;
  Expr takers = inside;
  if (isMax) {
    Expr peaks = reduce(isMax).apply<ExpandDimsOp>(ArrayRef(along));
    Expr isPeak = inside & (equal(x, peaks) | ~equal(x, x));
    takers = equal(places, select(isPeak, places, 0x1p62)
                               .apply<ReduceMinOp>(ArrayRef(along),
                                                   /*keepdims=*/true));
  } else {
    d = d / getLengths();
  }
  return sum(select(takers, d.apply<ExpandDimsOp>(ArrayRef(along)), 0.0), dim,
             /*keepDims=*/false);
}

template <typename Op>
Pool::Pool(ExprBuilder &b, Op op)
    : sliding(Sliding::of(op)), x(b(op.getX())),
      isMax(op.getPoolingType() == "max"), isExclusive(op.getExclusive()),
      isGlobal(op.getGlobalPooling() || op.getAdaptive()) {
  if (!isGlobal)
    return;
  int64_t taps = 1;
  for (int64_t axis : llvm::seq(x.getRank() - 2)) {
    dims.push_back(sliding.getDim(axis));
    counts.push_back(op.getGlobalPooling() ? 1 : sliding.kernel[axis]);
    int64_t size = x.getType().getDimSize(dims.back());
    lengths.push_back(std::clamp<int64_t>(size / counts.back(), 1, kMaxExtent));
    taps = std::min(taps * lengths.back(), kMaxExtent);
    isGlobal &= counts.back() == 1;
    isUneven |= lengths.back() * counts.back() != size || taps == kMaxExtent;
  }
  sliding = {.strides = lengths,
             .algorithm = "EXPLICIT",
             .format = sliding.format,
             .kernel = lengths};
}

Expr Pool::countTaps() const {
  if (!sliding.roundsUp && !(isExclusive && sliding.isPadded()))
    return x.number(static_cast<double>(llvm::product_of(sliding.kernel)));
  ExprBuilder &b = x.getBuilder();
  SmallVector<Size> sizes(x.getRank(), 1);
  for (auto [index, axis] : llvm::enumerate(sliding.getAxes(
           b.getSizes(x), llvm::to_vector_of<Size>(sliding.kernel))))
    sizes[sliding.getDim(static_cast<int64_t>(index))] =
        axis.size + (isExclusive ? 0 : axis.low + axis.high);
  Sliding overOnes = sliding;
  if (!isExclusive) {
    overOnes.paddings = {};
    overOnes.algorithm = "EXPLICIT";
  }
  Expr counts = overOnes.apply<ReduceWindowSumOp>(
      b.makeSized<BroadcastToOp>(sizes, x.getType().getElementType(),
                                 x.number(1)),
      Value());
  // A window may lie past the padding, and is then zeros like that.
  return isExclusive ? counts : counts.apply<MaximumOp>(x.number(1));
}

SmallVector<UnevenWindows> Pool::getSteps() const {
  SmallVector<UnevenWindows> steps;
  for (auto [dim, count] :
       llvm::zip(llvm::reverse(dims), llvm::reverse(counts)))
    steps.emplace_back(steps.empty() ? x : steps.back().reduce(isMax), dim,
                       count);
  return steps;
}

Expr Pool::reduce() const {
  if (isGlobal)
    return isMax ? x.apply<ReduceMaxOp>(dims, /*keepdims=*/true)
                 : mean(x, dims, /*keepDims=*/true);
  if (isUneven)
    return getSteps().back().reduce(isMax);
  return isMax ? sliding.apply<ReduceWindowMaxOp>(x)
               : sliding.apply<ReduceWindowSumOp>(x, Value()) / countTaps();
}

Expr Pool::spread(Expr d) const {
  if (isGlobal && !isMax)
    return broadcastLike(d / countAlong(x, dims), x);
  if (isUneven) {
    SmallVector<UnevenWindows> steps = getSteps();
    for (const UnevenWindows &step : llvm::reverse(steps))
      d = step.spread(d, isMax);
    return d;
  }
  return isMax ? spreadToPeaks(sliding, d, x, reduce())
               : sliding.apply<SpreadWindowOp>(x, d / countTaps(), Value());
}

SmallVector<Value> PoolOp::decompose(ExprBuilder &b) {
  return {Pool(b, *this).reduce()};
}

UNARY_RULE(PoolOp, Pool(x.getBuilder(), *this).spread(d))

SmallVector<Value> PoolGradOp::decompose(ExprBuilder &b) {
  Pool pool(b, *this);
  return {
      pool.spread(shapedAs(shapedAs(b(getDout()), getOut()), pool.reduce()))};
}
