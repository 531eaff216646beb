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

/// r and n with x = r + n * pi / 2 (mod 2 pi), where |x| is at least 2^16.
SmallVector<Lanes, 2> reduceHugeAngle(Lanes x);

} // namespace mlir::scull::lanes

#endif // SCULL_LIB_CONVERSION_EXPANDMATH_FUNCTIONS_H
