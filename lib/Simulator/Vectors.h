//===- Vectors.h - The meaning of the vector instructions -------*- C++ -*-===//

#ifndef SCULL_LIB_SIMULATOR_VECTORS_H
#define SCULL_LIB_SIMULATOR_VECTORS_H

#include "Kernel.h"
#include "llvm/ADT/StringRef.h"

namespace mlir::scull::xpu::sim {

/// An instruction without its mask. One of the functions is set.
struct VectorOp {
  /// `mul`, or `add`, is such a `name`.
  static VectorOp find(llvm::StringRef name, bool isFloat);

  void (*compute)(Vector &result, const Vector &a, const Vector &b,
                  const Vector &c, uint64_t seed) = nullptr;
  /// Gives the mask, and above it the mask's uninitialised bits.
  uint64_t (*compare)(const Vector &a, const Vector &b) = nullptr;
  int flopsPerLane = 0;
};

void copyVector(Vector &result, const Vector &source);
void splat(Vector &result, uint32_t bits, uint32_t undefined);
/// Takes from `held` the lanes that `mask` lacks. Gives how many it has.
uint64_t applyMask(Vector &result, const Vector &held, uint32_t mask,
                   uint32_t maskUndefined);

} // namespace mlir::scull::xpu::sim

#endif // SCULL_LIB_SIMULATOR_VECTORS_H
