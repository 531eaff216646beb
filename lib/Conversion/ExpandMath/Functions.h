//===- Functions.h - Math functions as arithmetic ---------------*- C++ -*-===//
//
// Each takes f32 or f64, and is right over the whole range: subnormals,
// infinities and NaN included.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_CONVERSION_EXPANDMATH_FUNCTIONS_H
#define SCULL_LIB_CONVERSION_EXPANDMATH_FUNCTIONS_H

#include "Lanes.h"

namespace mlir::scull::lanes {

Lanes exp(Lanes x);
Lanes expm1(Lanes x);
Lanes tanh(Lanes x);
Lanes erf(Lanes x);
Lanes log(Lanes x);
Lanes log1p(Lanes x);
Lanes pow(Lanes x, Lanes y);
Lanes sin(Lanes x);
Lanes cos(Lanes x);
Lanes atan2(Lanes y, Lanes x);
Lanes fmod(Lanes x, Lanes y);

/// The value of `y`, if it is a constant for which `pow` takes only a few ops.
std::optional<double> getSimpleExponent(Value y);

/// r and n with x = r + n * pi / 2 (mod 2 pi), where |x| is at least 2^16.
SmallVector<Lanes, 2> reduceHugeAngle(Lanes x);
/// The same for any x. What `reduceHuge` builds runs only for a huge one.
SmallVector<Lanes, 2>
reduceAngle(Lanes x, function_ref<SmallVector<Lanes, 2>(Lanes)> reduceHuge);
/// sin(x + quarters * pi / 2), from the two parts of x that are `reduced`.
Lanes shiftedSine(Lanes x, ArrayRef<Lanes> reduced, int quarters);

} // namespace mlir::scull::lanes

#endif // SCULL_LIB_CONVERSION_EXPANDMATH_FUNCTIONS_H
