//===- ScalarKernels.h - Line ops for devices with many threads -*- C++ -*-===//
//
// Scans, sorts and scatters become a few kernels whose threads never meet: each
// loads and stores single elements, and no two store the same one. So results
// do not depend on the order of the threads, and no atomics are needed.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_TARGET_COMMON_SCALARKERNELS_H
#define SCULL_TARGET_COMMON_SCALARKERNELS_H

#include "scull/Dialect/Plan/IR/Lines.h"

namespace mlir::scull::device {

/// How a target runs such kernels. Buffers are the host's, whole and dense.
class ScalarDevice {
public:
  virtual ~ScalarDevice() = default;

  /// Builds a kernel that runs `body` for each number below `count`.
  virtual void launch(ImplicitLocOpBuilder &b, Size count,
                      function_ref<void(Size)> body) = 0;
  /// These two are for such a body.
  virtual Value load(ImplicitLocOpBuilder &b, Value buffer, Size index) = 0;
  virtual void store(ImplicitLocOpBuilder &b, Value element, Value buffer,
                     Size index) = 0;
};

/// Replaces the line ops of `function`, which must be on buffers.
LogicalResult lowerLineOps(Operation *function, ScalarDevice &device);

} // namespace mlir::scull::device

#endif // SCULL_TARGET_COMMON_SCALARKERNELS_H
