//===- Moments.h - Sums of powers that stay in range ------------*- C++ -*-===//
//
// Each sum is first taken as it stands. Only the slices where that has
// overflowed, underflowed or cancelled are summed again, scaled. Either way the
// result is in a unit of the slice's own, so that what follows, derivatives of
// every order included, works on numbers near 1.
//
// Values for a whole slice keep the rank of x.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_DIALECT_SCULL_IR_MOMENTS_H
#define SCULL_LIB_DIALECT_SCULL_IR_MOMENTS_H

#include "scull/Dialect/Scull/IR/Expr.h"

namespace mlir::scull {

/// Of the type that arithmetic is done in.
struct FloatRange {
  static const FloatRange &of(Expr x);

  /// The least normal number, and the largest finite one.
  double tiny, largest;
  /// A sum of up to 2^45 products that lies between these has lost nothing.
  double leastSum, mostSum;
  /// These scale the elements of a slice whose sum of squares does not.
  double up, down;
  /// A mean of cotangents below this is lost in the rounding of the largest
  /// number, and `headroom` is more than a sum of them can exceed that by.
  double negligible, headroom;
};

struct Moments {
  /// A power of two near the size of the slice's elements, and its reciprocal.
  /// Differentiation takes both for constants.
  Expr unit, scale;
  /// The elements, or their deviations from the mean, times `scale`.
  Expr scaled;
  /// The sum of the powers of `scaled`.
  Expr total;
  /// The norm of `scaled`, or with an epsilon the root of its mean square plus
  /// that. It is only the value, which comes sooner than by way of `total`.
  Expr root;
  /// Only for deviations, where `scaled` is `offsets - shift`.
  Expr mean, offsets, shift;
};

/// Sums magnitudes.
Moments measureMagnitudes(Expr x, ArrayRef<int64_t> axes);
/// These two sum squares. A mean square far below `epsilon`, which may be null,
/// need not be exact. With `mayUnderflow`, nor need one below 1e-20.
Moments measureSquares(Expr x, ArrayRef<int64_t> axes, Expr epsilon = {},
                       bool mayUnderflow = false);
Moments measureDeviations(Expr x, ArrayRef<int64_t> axes, Expr epsilon = {});

/// (x - mean) * factor, also where the difference overflows.
Expr scaleDeviations(Expr x, Expr mean, Expr factor);

/// The magnitude that has the most weight in a `p`-norm.
Expr findDominant(Expr x, ArrayRef<int64_t> axes, double p);

/// The sum of `terms` where `isRare`, and elsewhere `usual`, at no cost.
Expr sumAgainIf(Expr isRare, Expr terms, ArrayRef<int64_t> axes, Expr usual);

/// (|x| / unit)^exponent, times sign(x) if `odd`, and 0 where x is. These are
/// the terms of a `p`-norm and of its gradient.
Expr powerOfRatio(Expr x, Expr unit, double p, double exponent, bool odd);

/// `magnitude` as the unit for `powerOfRatio`.
Expr asUnit(Expr magnitude);

} // namespace mlir::scull

#endif // SCULL_LIB_DIALECT_SCULL_IR_MOMENTS_H
