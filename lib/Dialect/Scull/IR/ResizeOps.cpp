//===- ResizeOps.cpp - Nearest and linear resizing ------------------------===//

#include "Rules.h"

#include "scull/Dialect/Scull/IR/Resizing.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

/// With these, no product of a size and a term of a scale overflows.
constexpr double kMaxScale = 0x1p16;
constexpr int64_t kMaxSourceSize = int64_t(1) << 36;

/// The simplest fraction that an f32 cannot tell from `number`, so that 0.7 of
/// 90 elements is 63, however the 0.7 was stored.
static std::pair<int64_t, int64_t> toFraction(double number) {
  int64_t top = 1, bottom = 0, lastTop = 0, lastBottom = 1;
  for (double rest = number;; rest = 1 / (rest - std::floor(rest))) {
    auto whole = static_cast<int64_t>(rest);
    lastTop = std::exchange(top, whole * top + lastTop);
    lastBottom = std::exchange(bottom, whole * bottom + lastBottom);
    if (std::abs(static_cast<double>(top) / static_cast<double>(bottom) -
                 number) <= number * 0x1p-24)
      return {top, bottom};
  }
}

SmallVector<ResizedAxis, 3> Resizing::getAxes(ArrayRef<Size> sizes) const {
  SmallVector<ResizedAxis, 3> axes;
  for (int64_t index : llvm::seq(std::ssize(sizes) - 2)) {
    int64_t dim = Sliding{.format = format}.getDim(index);
    auto [top, bottom] = toFraction(scale.empty() ? 1 : scale[index]);
    Size from = sizes[dim];
    Size to = size.empty() ? from * top / bottom : size[index];
    if (alignsCorners)
      axes.push_back({dim, from, to, from - 1, max(to - 1, 1)});
    else if (scale.empty())
      axes.push_back({dim, from, to, from, to});
    else
      axes.push_back({dim, from, to, bottom, top});
  }
  return axes;
}

static LogicalResult checkSettings(ShapeRule &rule, const Resizing &resizing,
                                   RankedTensorType x) {
  if (failed(Sliding{.algorithm = "EXPLICIT", .format = resizing.format}.check(
          rule, x)) ||
      failed(checkExtents(rule, "size", resizing.size, x, 1)))
    return failure();
  if (!resizing.isLinear() && resizing.method != "nearest")
    return rule.fail("interp_method must be nearest or linear, but is '",
                     resizing.method, "'");
  if (resizing.isLinear() && !isa<FloatType>(x.getElementType()))
    return rule.fail("linear resizing needs floats, but x has ",
                     x.getElementType());
  if (resizing.alignMode != 0 && resizing.alignMode != 1)
    return rule.fail("align_mode must be 0 or 1, but is ", resizing.alignMode);
  if (resizing.scale.empty())
    return resizing.size.empty() ? rule.fail("needs a size or a scale")
                                 : success();
  if (std::ssize(resizing.scale) != x.getRank() - 2)
    return rule.fail("scale must have one entry for each of x's ",
                     countOf(x.getRank() - 2, "spatial dimension"),
                     ", but has ", resizing.scale.size());
  for (double entry : resizing.scale)
    if (std::isnan(entry) || entry < 1 / kMaxScale || entry > kMaxScale)
      return rule.fail("scale must be from 2^-16 to 2^16, not ",
                       formatNumber(entry));
  return success();
}

RankedTensorType Resizing::inferType(ShapeRule &rule,
                                     RankedTensorType x) const {
  if (failed(checkSettings(rule, *this, x)))
    return {};
  SmallVector<int64_t> shape(x.getShape());
  auto standIns = llvm::map_to_vector(shape, [](int64_t each) {
    return Size(std::clamp<int64_t>(each, 0, kMaxSourceSize));
  });
  for (const ResizedAxis &axis : getAxes(standIns)) {
    int64_t &length = shape[axis.dim];
    if (length == 0 || length > kMaxSourceSize) {
      (void)rule.fail("dimension ", axis.dim,
                      " of x must have from 1 to 2^36 elements, but has ",
                      length);
      return {};
    }
    if (ShapedType::isStatic(length) || !size.empty())
      length = axis.to.getStatic();
  }
  return x.clone(shape);
}

LogicalResult InterpolateOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(Resizing::of(op).inferType(rule, getTensorType(op.getX())));
}

LogicalResult InterpolateGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType x = getTensorType(op.getX());
  RankedTensorType resized = Resizing::of(op).inferType(rule, x);
  if (!resized || !rule.unify({"dout", op.getDout()}, {"x resized", resized}))
    return failure();
  return rule.yield(x);
}

//===----------------------------------------------------------------------===//
// Formulas
//===----------------------------------------------------------------------===//

namespace {
/// Resizes one dimension of an image.
class Step {
public:
  Step(Operation *op, const Resizing &resizing, Expr x,
       const ResizedAxis &axis);

  Expr resize() const;
  /// The gradient of `resize`.
  Expr spread(Expr d) const;

private:
  Expr toInteger(Size size) const {
    return b.make<FromIndexOp>(RankedTensorType::get({}, b.getI64Type()),
                               size.toValue(b));
  }
  /// The sizes of x, with a dimension for the copies of each element.
  SmallVector<Size> getSizesWithCopies() const;
  Expr findNearest(Expr counter, bool rounds) const;
  void addNeighbours(Expr top, Expr bottom);

  /// The elements of x that go into each of the result. `weight` may be null.
  struct Tap {
    Expr index, weight;
  };

  ExprBuilder &b;
  Expr x;
  ResizedAxis axis;
  /// If each element is only repeated, which needs no gather.
  std::optional<int64_t> copies;
  SmallVector<Tap, 2> taps;
};
} // namespace

static std::optional<int64_t> countCopies(const Resizing &resizing,
                                          const ResizedAxis &axis) {
  if (axis.from.isSameAs(axis.to))
    return 1;
  if (resizing.isLinear() || resizing.alignsCorners ||
      !axis.numerator.isStatic() || !(axis.denominator % axis.numerator).is(0))
    return std::nullopt;
  // Only the inverse of a power of 2 is the same in f32.
  int64_t count = (axis.denominator / axis.numerator).getStatic();
  bool fills = resizing.size.empty() || (axis.from * count).isSameAs(axis.to);
  return fills && llvm::isPowerOf2_64(count) ? std::optional(count)
                                             : std::nullopt;
}

Step::Step(Operation *op, const Resizing &resizing, Expr x,
           const ResizedAxis &axis)
    : b(x.getBuilder()), x(x), axis(axis), copies(countCopies(resizing, axis)) {
  if (copies)
    return;
  Expr counter =
      indicesAlong(b, axis.to, axis.dim, x.getRank(), b.getI64Type());
  Expr keepsSize = equal(toInteger(axis.from), toInteger(axis.to));
  Expr top = select(keepsSize, 1.0, toInteger(axis.numerator));
  Expr bottom = select(keepsSize, 1.0, toInteger(max(axis.denominator, 1)));
  if (resizing.placesCentres())
    addNeighbours((counter * 2.0 + 1.0) * top - bottom, bottom * 2.0);
  else if (resizing.isLinear())
    addNeighbours(counter * top, bottom);
  else
    taps = {{select(keepsSize, counter,
                    findNearest(counter, resizing.alignsCorners))}};
  // A `?` may turn out to be 0, which leaves nothing to resize.
  if (!axis.from.isStatic() && axis.to.isStatic())
    taps[0].index = checkIndex(op, taps[0].index, x, axis.dim, false);
}

/// Paddle and PyTorch find the position in f32, and its rounding picks sides.
Expr Step::findNearest(Expr counter, bool rounds) const {
  Type real = b.getF32Type();
  Size denominator = max(axis.denominator, 1);
  Expr top = toInteger(axis.numerator), bottom = toInteger(denominator);
  // Only the terms of a scale, which are known, can be too long for an f32.
  Expr ratio = axis.numerator.isStatic() && denominator.isStatic()
                   ? b.number(static_cast<double>(axis.numerator.getStatic()) /
                                  static_cast<double>(denominator.getStatic()),
                              real)
                   : castTo(top, real) / castTo(bottom, real);
  Expr position = castTo(counter, real) * ratio;
  Expr rounded = castTo(position, b.getI64Type()), exact = counter * top;
  if (rounds) {
    rounded = select(position - position.apply<FloorOp>() >= 0.5, rounded + 1.0,
                     rounded);
    exact = exact + toInteger(denominator / 2);
  }
  Expr isShort =
      toInteger(max(axis.from, axis.to)) < toInteger(kMaxRoundedSize);
  return select(isShort, rounded, exact.apply<QuotientOp>(bottom))
      .apply<MinimumOp>(toInteger(max(axis.from - 1, 0)));
}

/// The position is `top / bottom`. Both are whole, so the indices are exact.
void Step::addNeighbours(Expr top, Expr bottom) {
  top = top.apply<MinimumOp>(toInteger(axis.from - 1) * bottom)
            .apply<MaximumOp>(top.number(0));
  Expr low = top.apply<QuotientOp>(bottom);
  Expr rest = top - low * bottom;
  auto toWeight = [&](Expr part) {
    Type element = x.getType().getElementType();
    Type real = getComputeType(element);
    Expr weight = castTo(part, real) / castTo(bottom, real);
    return real == element
               ? weight
               : b.make<RetypeOp>(weight.getType().clone(element), weight);
  };
  // A neighbour with no weight is not read, since it may be infinite.
  taps = {{low, toWeight(bottom - rest)},
          {select(rest > 0.0, low + 1.0, -1.0), toWeight(rest)}};
}

SmallVector<Size> Step::getSizesWithCopies() const {
  SmallVector<Size> sizes = b.getSizes(x);
  sizes.insert(sizes.begin() + axis.dim + 1, copies.value_or(1));
  return sizes;
}

Expr Step::resize() const {
  if (copies == 1)
    return x;
  if (copies) {
    SmallVector<Size> sizes = b.getSizes(x);
    sizes[axis.dim] = axis.to;
    return reshape(b.makeSized<BroadcastToOp>(
                       getSizesWithCopies(), x.getType().getElementType(),
                       x.apply<ExpandDimsOp>(ArrayRef(axis.dim + 1))),
                   sizes);
  }
  Expr total;
  for (auto [index, weight] : taps)
    total = shiftBy(scaleBy(x.apply<GatherOrZeroOp>(index, axis.dim), weight),
                    total);
  return total;
}

Expr Step::spread(Expr d) const {
  if (copies == 1)
    return d;
  if (copies)
    return sum(reshape(d, getSizesWithCopies()), axis.dim + 1,
               /*keepDims=*/false);
  Expr total = zerosLike(x);
  for (auto [index, weight] : taps)
    total = total.apply<ScatterOrDropOp>(index, scaleBy(d, weight), axis.dim,
                                         StringRef("add"));
  return total;
}

/// The innermost dimension is gathered element by element, so it goes first,
/// while an image that grows is still small.
template <typename Op>
static std::pair<std::vector<Step>, Expr> getSteps(ExprBuilder &b, Op op) {
  Resizing resizing = Resizing::of(op);
  Expr x = b(op.getX());
  SmallVector<ResizedAxis, 3> axes = resizing.getAxes(b.getSizes(x));
  std::vector<Step> steps;
  for (const ResizedAxis &axis : llvm::reverse(axes))
    x = steps.emplace_back(op, resizing, x, axis).resize();
  return {std::move(steps), x};
}

SmallVector<Value> InterpolateOp::decompose(ExprBuilder &b) {
  return {getSteps(b, *this).second};
}

UNARY_RULE(InterpolateOp, Resizing::of(*this).apply<InterpolateGradOp>(x, d))

SmallVector<Value> InterpolateGradOp::decompose(ExprBuilder &b) {
  auto [steps, resized] = getSteps(b, *this);
  Expr d = shapedAs(b(getDout()), resized);
  for (const Step &step : llvm::reverse(steps))
    d = step.spread(d);
  return {d};
}

void InterpolateGradOp::pullBack(Pullback &p) {
  p.add(getDout(), Resizing::of(*this).apply<InterpolateOp>(p.of(getDx())));
}
