//===- NormLayerOps.cpp - Paddle's norm layers ----------------------------===//
//
// Each only arranges its operands for `standardize`.
//
//===----------------------------------------------------------------------===//

#include "Moments.h"
#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;

static StandardizeOp standardize(Expr x, ArrayRef<int64_t> axes, double epsilon,
                                 Expr scale, Expr bias, bool centered = true) {
  return StandardizeOp::create(x.getBuilder(), x, x.number(epsilon), scale,
                               bias, axes, centered);
}

/// The results of a layer that gives its statistics.
template <typename Op>
static SmallVector<Value> normalize(Op op, Expr x, ArrayRef<int64_t> axes,
                                    Expr scale, Expr bias) {
  ExprBuilder &b = x.getBuilder();
  StandardizeOp normal = standardize(x, axes, op.getEpsilon(), scale, bias);
  Value spread = op.getInverseStd() ? normal.getRstd() : normal.getVariance();
  return {normal.getOut(), sum(b(normal.getMean()), axes, false),
          sum(b(spread), axes, false)};
}

static SmallVector<int64_t> getAxesFrom(Expr x, int64_t first) {
  return llvm::to_vector(llvm::seq(first, x.getRank()));
}

//===----------------------------------------------------------------------===//
// Norms of the last dimensions
//===----------------------------------------------------------------------===//

/// Paddle keeps the weights of several dimensions as one vector.
static bool isFlattened(Value weight, size_t normalizedRank) {
  return weight && getTensorType(weight).getRank() == 1 && normalizedRank > 1;
}

/// `first` is in range.
static LogicalResult checkTrailing(ShapeRule &rule, StringRef name,
                                   Value weight, RankedTensorType x,
                                   int64_t first) {
  ArrayRef<int64_t> shape =
      x.getShape().drop_front(wrapAxis(first, x.getRank()));
  if (!isFlattened(weight, shape.size()))
    return checkOptional(rule, name, weight,
                         {"the normalised dimensions", x.clone(shape)});
  int64_t count = ShapedType::isDynamicShape(shape) ? ShapedType::kDynamic
                                                    : llvm::product_of(shape);
  return success(rule.unify({name, weight}, {"the normalised elements",
                                             x.clone({count})}) != nullptr);
}

static Expr unflatten(Value weight, Expr x, ArrayRef<int64_t> axes) {
  ExprBuilder &b = x.getBuilder();
  if (!isFlattened(weight, axes.size()))
    return b(weight);
  return reshape(b(weight), ArrayRef(b.getSizes(x)).take_back(axes.size()));
}

LogicalResult LayerNormOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType x = getTensorType(op.getX());
  int64_t first = op.getBeginNormAxis();
  if (failed(rule.checkAxis(first, x.getRank())) ||
      failed(checkTrailing(rule, "scale", op.getScale(), x, first)) ||
      failed(checkTrailing(rule, "bias", op.getBias(), x, first)))
    return failure();
  Type rows = x.clone(x.getShape().take_front(wrapAxis(first, x.getRank())));
  return rule.yield({x, rows, rows});
}

SmallVector<Value> LayerNormOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  auto axes = getAxesFrom(x, wrapAxis(getBeginNormAxis(), x.getRank()));
  Expr scale = unflatten(getScale(), x, axes),
       bias = unflatten(getBias(), x, axes);
  return normalize(*this, x, axes, scale, bias);
}

LogicalResult RmsNormOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType x = getTensorType(op.getX());
  int64_t first = op.getBeginNormAxis();
  if (failed(rule.checkAxis(first, x.getRank())) ||
      failed(checkTrailing(rule, "scale", op.getScale(), x, first)))
    return failure();
  return rule.yield(x);
}

SmallVector<Value> RmsNormOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  auto axes = getAxesFrom(x, wrapAxis(getBeginNormAxis(), x.getRank()));
  return {standardize(x, axes, getEpsilon(), unflatten(getScale(), x, axes),
                      Expr(), /*centered=*/false)
              .getOut()};
}

//===----------------------------------------------------------------------===//
// Norms of channels
//===----------------------------------------------------------------------===//

static int64_t getChannelAxis(Value x, StringRef format) {
  return format.starts_with("NC") ? 1 : getTensorType(x).getRank() - 1;
}

/// Checks that each of `vectors` is null or has an element for each channel,
/// and gives the type that they have.
static RankedTensorType
checkChannels(ShapeRule &rule, Value x, StringRef format,
              ArrayRef<std::pair<StringRef, Value>> vectors) {
  static constexpr std::array<StringRef, 7> kFormats = {
      "NC", "NCL", "NCHW", "NCDHW", "NLC", "NHWC", "NDHWC"};
  RankedTensorType type = getTensorType(x);
  if (!llvm::is_contained(kFormats, format)) {
    (void)rule.fail("data_format must be one of ", kFormats, ", but is '",
                    format, "'");
    return {};
  }
  if (type.getRank() < 2) {
    (void)rule.fail("x must have samples and channels, but has rank ",
                    type.getRank());
    return {};
  }
  type = type.clone({type.getDimSize(getChannelAxis(x, format))});
  for (auto [name, vector] : vectors)
    if (vector && !rule.unify({name, vector}, {"the channels of x", type}))
      return {};
  return type;
}

LogicalResult GroupNormOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType channels =
      checkChannels(rule, op.getX(), op.getDataFormat(),
                    {{"scale", op.getScale()}, {"bias", op.getBias()}});
  if (!channels)
    return failure();
  int64_t groups = op.getGroups();
  if (groups < 1)
    return rule.fail("groups must be positive, but is ", groups);
  if (channels.hasStaticShape() && channels.getDimSize(0) % groups != 0)
    return rule.fail("groups (", groups, ") must divide the channels (",
                     channels.getDimSize(0), ")");
  RankedTensorType x = getTensorType(op.getX());
  Type statistics = x.clone({x.getDimSize(0), groups});
  return rule.yield({x, statistics, statistics});
}

SmallVector<Value> GroupNormOp::decompose(ExprBuilder &b) {
  int64_t axis = getChannelAxis(getX(), getDataFormat());
  SmallVector<Size> sizes = b.getSizes(getX());
  sizes[axis] = sizes[axis] / getGroups();
  sizes.insert(sizes.begin() + axis, getGroups());
  Expr grouped = reshape(b(getX()), sizes);

  SmallVector<Size> weightSizes(sizes.size() - axis, 1);
  llvm::copy(ArrayRef(sizes).slice(axis, 2), weightSizes.begin());
  auto group = [&](Value weight) {
    return weight ? reshape(b(weight), weightSizes) : Expr();
  };
  SmallVector<int64_t> axes = getAxesFrom(grouped, 1);
  llvm::erase(axes, axis);
  Expr scale = group(getScale()), bias = group(getBias());
  SmallVector<Value> results = normalize(*this, grouped, axes, scale, bias);
  results.front() = reshapeLike(b(results.front()), getX());
  return results;
}

LogicalResult InstanceNormOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (!checkChannels(rule, op.getX(), "NC",
                     {{"scale", op.getScale()}, {"bias", op.getBias()}}))
    return failure();
  RankedTensorType x = getTensorType(op.getX());
  Type statistics = x.clone(x.getShape().take_front(2));
  return rule.yield({x, statistics, statistics});
}

SmallVector<Value> InstanceNormOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), scale = alongAxis(b(getScale()), x, 1),
       bias = alongAxis(b(getBias()), x, 1);
  return normalize(*this, x, getAxesFrom(x, 2), scale, bias);
}

LogicalResult BatchNormOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  Type channels = checkChannels(rule, op.getX(), op.getDataFormat(),
                                {{"mean", op.getMean()},
                                 {"variance", op.getVariance()},
                                 {"scale", op.getScale()},
                                 {"bias", op.getBias()}});
  return rule.yield(
      {op.getX().getType(), channels, channels, channels, channels});
}

SmallVector<Value> BatchNormOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  int64_t axis = getChannelAxis(x, getDataFormat());
  auto spread = [&](Value vector) { return alongAxis(b(vector), x, axis); };
  Expr scale = spread(getScale()), bias = spread(getBias());
  Expr oldMean = stopGradient(b(getMean())),
       oldVariance = stopGradient(b(getVariance()));
  if (getUseGlobalStats() || (getIsTest() && !getTrainableStatistics())) {
    Expr rstd = (oldVariance + getEpsilon()).apply<RsqrtOp>();
    Expr factor = scaleBy(spread(rstd), scale);
    return {shiftBy(scaleDeviations(x, spread(oldMean), factor), bias), oldMean,
            oldVariance, oldMean, rstd};
  }

  SmallVector<int64_t> axes = getOtherAxes(x, axis);
  StandardizeOp normal = standardize(x, axes, getEpsilon(), scale, bias);
  auto flatten = [&](Value kept) { return sum(b(kept), axes, false); };
  auto update = [&](Expr old, Expr fresh) {
    return shapedAs(old, fresh) * getMomentum() + fresh * (1 - getMomentum());
  };
  Expr mean = flatten(normal.getMean()),
       variance = flatten(normal.getVariance()), count = countAlong(x, axes);
  if (getCorrection() != 0)
    variance = variance * (count / (count - getCorrection()));
  return {normal.getOut(), update(oldMean, mean), update(oldVariance, variance),
          mean, flatten(normal.getRstd())};
}
