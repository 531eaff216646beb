//===- Exponents.h - Exponents that deserve code of their own ---*- C++ -*-===//

#ifndef SCULL_SUPPORT_EXPONENTS_H
#define SCULL_SUPPORT_EXPONENTS_H

#include <cmath>

namespace mlir::scull {

/// A power with such an exponent, or one of its derivatives, is computed by
/// multiplying if the exponent is a constant. That is faster and rounds
/// differently, so the JIT never passes one at run time.
inline bool isSimpleExponent(double exponent) {
  return std::abs(exponent) <= 8 && std::trunc(2 * exponent) == 2 * exponent;
}

} // namespace mlir::scull

#endif // SCULL_SUPPORT_EXPONENTS_H
