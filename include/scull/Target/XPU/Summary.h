//===- Summary.h - How a sweep would be tiled for an XPU --------*- C++ -*-===//

#ifndef SCULL_TARGET_XPU_SUMMARY_H
#define SCULL_TARGET_XPU_SUMMARY_H

#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Target/XPU/Target.h"

namespace mlir::scull::xpu {

struct TilingSummary {
  /// For a sweep on buffers with static sizes. Gives nothing if scull-xpu-tile
  /// would split it.
  static std::optional<TilingSummary> of(plan::SweepOp sweep,
                                         const Target &target);

  int64_t tiles;
  /// Of the results that combine across launches.
  int64_t partialBytes;
};

} // namespace mlir::scull::xpu

#endif // SCULL_TARGET_XPU_SUMMARY_H
