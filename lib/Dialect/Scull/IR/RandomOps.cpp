//===- RandomOps.cpp - Random bits and dropout ----------------------------===//

#include "Rules.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

static LogicalResult checkSeed(const ShapeRule &rule, Value seed) {
  if (int64_t rank = getTensorType(seed).getRank())
    return rule.fail("seed must have rank 0, but has rank ", rank);
  return success();
}

LogicalResult RandomBitsOp::verify() {
  return checkSeed(ShapeRule(*this), getSeed());
}

/// The position of each element of a tensor of `sizes`, in row-major order.
static Expr getPositions(ExprBuilder &b, RankedTensorType type,
                         ValueRange dynamic) {
  // Vector units are much faster at 32 bits.
  bool isShort = type.hasStaticShape() && type.getNumElements() <= UINT32_MAX;
  type = type.clone(b.getIntegerType(isShort ? 32 : 64, /*isSigned=*/false));
  Expr position = b.number(0, type.getElementType());
  for (auto [axis, size] : llvm::enumerate(
           toSizes(b, getMixedValues(type.getShape(), dynamic, b)))) {
    Expr index = b.make<IotaOp>(type, dynamic, static_cast<int64_t>(axis));
    position =
        axis == 0
            ? index
            : position * b.make<FromIndexOp>(type.clone(ArrayRef<int64_t>()),
                                             size.toValue(b)) +
                  index;
  }
  return position;
}

SmallVector<Value> RandomBitsOp::decompose(ExprBuilder &b) {
  Type word = b.getIntegerType(64, /*isSigned=*/false),
       element = getType().getElementType();
  Expr positions = castTo(getPositions(b, getType(), getSizes()), word);
  Expr bits = castTo(b(getSeed()), word).apply<ThreefryOp>(positions);
  Expr low = castTo(bits, element);
  if (element.isInteger(64))
    return {low};
  return {low.apply<XorOp>(
      castTo(bits.apply<ShiftRightOp>(bits.number(32)), element))};
}

constexpr StringLiteral kUpscale = "upscale_in_train",
                        kDowngrade = "downgrade_in_infer";

template <typename Adaptor>
static LogicalResult checkDropout(ShapeRule &rule, Adaptor op, Value x) {
  if (!(op.getP() >= 0 && op.getP() <= 1))
    return rule.fail("p must be from 0 to 1, but is ", formatNumber(op.getP()));
  if (op.getMode() != kUpscale && op.getMode() != kDowngrade)
    return rule.fail("mode must be \"", kUpscale, "\" or \"", kDowngrade,
                     "\", but is \"", op.getMode(), "\"");
  if (failed(checkSeed(rule, op.getSeed())) ||
      failed(rule.checkAxes("axis", op.getAxis().value_or(ArrayRef<int64_t>()),
                            getTensorType(x).getRank())))
    return failure();
  return rule.yield(x.getType());
}

LogicalResult DropoutOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return checkDropout(rule, op, op.getX());
}

LogicalResult DropoutGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return checkDropout(rule, op, op.getDout());
}

template <typename Op>
static Expr drop(Op op, Expr x) {
  ExprBuilder &b = x.getBuilder();
  double p = op.getP();
  bool upscales = op.getMode() == kUpscale;
  if (op.getIsTest() || p == 0)
    return upscales ? x : x * (1 - p);
  if (p == 1)
    return zerosLike(x);
  SmallVector<Size> sizes = b.getSizes(x);
  if (op.getAxis()) {
    SmallVector<int64_t> own = wrapAxes(*op.getAxis(), x.getRank());
    for (int64_t axis : getAllAxes(x))
      if (!llvm::is_contained(own, axis))
        sizes[axis] = 1;
  }
  Expr bits = b.makeSized<RandomBitsOp>(
      sizes, b.getIntegerType(32, /*isSigned=*/false), op.getSeed());
  Expr isKept = bits > std::ceil(p * 0x1p32) - 1;
  return select(isKept, upscales ? x / (1 - p) : x, 0.0);
}

SmallVector<Value> DropoutOp::decompose(ExprBuilder &b) {
  return {drop(*this, b(getX()))};
}

SmallVector<Value> DropoutGradOp::decompose(ExprBuilder &b) {
  return {drop(*this, b(getDout()))};
}

UNARY_RULE(DropoutOp,
           p(getSeed()).apply<DropoutGradOp>(d, getPAttr(), getIsTestAttr(),
                                             getModeAttr(), getAxisAttr()))
