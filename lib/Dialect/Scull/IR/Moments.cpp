//===- Moments.cpp - Sums of powers that stay in range --------------------===//

#include "Moments.h"

#include <cfloat>

using namespace mlir;
using namespace mlir::scull;

const FloatRange &FloatRange::of(Expr x) {
  static constexpr FloatRange kSingle = {FLT_MIN, FLT_MAX, 0x1p-76, 0x1p124,
                                         0x1p100, 0x1p-88, 0x1p96,  0x1p48};
  static constexpr FloatRange kDouble = {DBL_MIN, DBL_MAX,  0x1p-200, 0x1p1020,
                                         0x1p590, 0x1p-540, 0x1p960,  0x1p128};
  return x.getType().getElementType().isF64() ? kDouble : kSingle;
}

static Expr clamp(Expr x, double lowest, double highest) {
  return select(x < lowest, lowest, select(x > highest, highest, x));
}

Expr scull::sumAgainIf(Expr isRare, Expr terms, ArrayRef<int64_t> axes,
                       Expr usual) {
  Expr masked = isRare.apply<SelectOp>(terms, terms.number(0),
                                       /*unlikely=*/true);
  return select(isRare, sum(masked, axes, true), usual);
}

namespace {
/// What the elements of each slice are multiplied by before they are summed
/// again, and its reciprocal. Both are 1 on the usual slice.
struct Rescue {
  Rescue(Expr isLarge, Expr isSmall, Expr like);

  Expr isNeeded, scale, unit;
};
} // namespace

/// `isSmall` may be null.
Rescue::Rescue(Expr isLarge, Expr isSmall, Expr like)
    : isNeeded(isLarge), scale(like.number(1)), unit(scale) {
  const FloatRange &range = FloatRange::of(like);
  if (!isSmall.isNull()) {
    isNeeded = isLarge | isSmall;
    scale = select(isSmall, range.up, scale);
    unit = select(isSmall, 1 / range.up, unit);
  }
  scale = select(isLarge, range.down, scale);
  unit = select(isLarge, 1 / range.down, unit);
}

/// `total` and `root` are as the rescue left them. Gives them in the new unit,
/// with no derivatives yet. That is 1 unless `mayScale` is null or holds.
static Moments changeUnit(Expr total, Expr root, int power,
                          const Rescue &rescue, Expr mayScale = {}) {
  double tiny = FloatRange::of(total).tiny;
  Expr unit = clamp(root.apply<BinadeOp>() * rescue.unit, tiny, 1 / tiny);
  mayScale = mayScale.isNull() ? root > 0.0 : mayScale & (root > 0.0);
  unit = stopGradient(select(mayScale, unit, 1.0));
  Expr scale = 1.0 / unit, change = rescue.unit * scale;
  return {.unit = unit,
          .scale = scale,
          .total = power == 1 ? total * change : total * change * change,
          .root = root * change};
}

static Expr getRoot(Expr squares, Expr count, Expr epsilon, Expr scale) {
  return sqrt(epsilon.isNull() ? squares
                               : squares / count + epsilon * scale * scale);
}

/// Null if `epsilon` is known to hide whatever underflows.
static Expr findUnderflow(Expr squares, Expr epsilon) {
  double least = FloatRange::of(squares).leastSum;
  if (epsilon.isNull())
    return squares < least;
  if (matchUniformNumber(epsilon) >= least)
    return {};
  return (squares < least) & (abs(epsilon) < least);
}

Moments scull::measureMagnitudes(Expr x, ArrayRef<int64_t> axes) {
  Expr total = sum(abs(x), axes, true);
  Rescue rescue(total > FloatRange::of(x).mostSum, Expr(), x);
  total = sumAgainIf(rescue.isNeeded, abs(x) * rescue.scale, axes, total);

  Moments moments = changeUnit(total, total, 1, rescue);
  moments.scaled = x * moments.scale;
  moments.total =
      straightThrough(moments.total, sum(abs(moments.scaled), axes, true));
  return moments;
}

Moments scull::measureSquares(Expr x, ArrayRef<int64_t> axes, Expr epsilon,
                              bool mayUnderflow) {
  Expr squares = sum(square(x), axes, true);
  Rescue rescue(squares > FloatRange::of(x).mostSum,
                mayUnderflow ? Expr() : findUnderflow(squares, epsilon), x);
  squares =
      sumAgainIf(rescue.isNeeded, square(x * rescue.scale), axes, squares);

  Moments moments = changeUnit(
      squares, getRoot(squares, countAlong(x, axes), epsilon, rescue.scale), 2,
      rescue);
  moments.scaled = x * moments.scale;
  moments.total =
      straightThrough(moments.total, sum(square(moments.scaled), axes, true));
  return moments;
}

/// Deviations are taken from a pivot near the mean, and then corrected by their
/// own mean, the drift. The mean itself would be rounded, by more than the
/// deviations of nearly equal elements.
Moments scull::measureDeviations(Expr x, ArrayRef<int64_t> axes, Expr epsilon) {
  const FloatRange &range = FloatRange::of(x);
  Expr count = countAlong(x, axes);
  Expr pivot = clamp(sum(x * (0.5 / count), axes, true) * 2.0, -range.largest,
                     range.largest);
  // Around a huge pivot, even offsets of one ulp may add up to infinity.
  Expr isHuge = abs(pivot) > std::sqrt(range.mostSum);
  Expr damped =
      sum((x - pivot) * select(isHuge, x.number(range.down), 1.0), axes, true);
  Expr undamp = select(isHuge, x.number(1 / range.down), 1.0);
  Expr offsets = damped * undamp, drift = damped / count * undamp;
  Expr squares = sum(square(x - pivot), axes, true);

  // Around a larger pivot no deviation underflows, and the pivot must not
  // overflow when it is scaled up.
  Expr isSmall = findUnderflow(squares, epsilon);
  if (!isSmall.isNull())
    isSmall = isSmall & (abs(pivot) < 0x1p-10);
  Rescue rescue(squares > range.mostSum, isSmall, x);
  // From the number nearest to the mean, the drift is at most the standard
  // deviation, so that correcting for it cancels one bit at most.
  Expr isRare = rescue.isNeeded | (square(drift) * (count * 2.0) > squares);
  pivot = stopGradient(
      select(isRare & (abs(drift) < INFINITY), pivot + drift, pivot));
  Expr again = x * rescue.scale - pivot * rescue.scale;
  offsets = sumAgainIf(isRare, again, axes, offsets);
  drift = offsets / count;
  squares =
      sumAgainIf(isRare, square(again), axes, squares) - square(drift) * count;
  squares = select(squares < 0.0, 0.0, squares);
  Expr mean = pivot + drift * rescue.unit;
  // Scaled down, epsilon would vanish where it is all that there is.
  Expr isUneven = squares > 0.0;
  rescue.scale = select(isUneven, rescue.scale, 1.0);
  rescue.unit = select(isUneven, rescue.unit, 1.0);

  // Equal elements may be too large for the unit of epsilon.
  Moments moments =
      changeUnit(squares, getRoot(squares, count, epsilon, rescue.scale), 2,
                 rescue, isUneven | (abs(pivot) < 1.0));
  Expr change = rescue.unit * moments.scale;
  moments.offsets = x * moments.scale - pivot * moments.scale;
  // Divided last, since the drift of subnormals falls between them.
  moments.shift =
      straightThrough(offsets * change, sum(moments.offsets, axes, true)) /
      count;
  // The gradient then negates one sum, and not each of its terms.
  moments.scaled = moments.offsets + -moments.shift;
  // In this form the gradient needs its two sums in one pass.
  moments.total =
      straightThrough(moments.total, sum(square(moments.offsets), axes, true) -
                                         square(moments.shift) * count);
  moments.mean = mean;
  return moments;
}

Expr scull::scaleDeviations(Expr x, Expr mean, Expr factor) {
  // Halving is exact but for subnormals, which such a mean absorbs.
  Expr half = select(abs(mean) > 0x1p100, x.number(0.5), 1.0);
  return (x * half - mean * half) * (factor / half);
}

Expr scull::findDominant(Expr x, ArrayRef<int64_t> axes, double p) {
  if (p < 0)
    return abs(x).apply<ReduceMinOp>(axes, /*keepdims=*/true);
  return abs(x).apply<ReduceMaxOp>(axes, /*keepdims=*/true,
                                   /*allow_empty=*/!std::isinf(p));
}

Expr scull::asUnit(Expr magnitude) {
  // A norm does not depend on its unit, so neither do its derivatives.
  magnitude = stopGradient(magnitude);
  return select((magnitude > 0.0) & (magnitude < INFINITY), magnitude, 1.0);
}

Expr scull::powerOfRatio(Expr x, Expr unit, double p, double exponent,
                         bool odd) {
  // For an even p these are polynomials, with derivatives at 0 to keep.
  if (p > 0 && std::fmod(p, 2) == 0 && p - 1 != p)
    return pow(x / unit, exponent);
  Expr isZero = equal(x, 0.0);
  Expr magnitude = select(isZero, 1.0, abs(x));
  // A small power makes much of a ratio that is too small to represent.
  Expr power = exponent > 0 && exponent < 1
                   ? pow(magnitude, exponent) / pow(unit, exponent)
               : exponent < 0 && exponent > -1
                   ? pow(unit, -exponent) / pow(magnitude, -exponent)
                   : pow(select(isZero, 1.0, magnitude / unit), exponent);
  return select(isZero, 0.0, odd ? sign(x) * power : power);
}
