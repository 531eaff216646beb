//===- Summary.h - How a sweep would be tiled for an XPU --------*- C++ -*-===//

#ifndef SCULL_TARGET_XPU_SUMMARY_H
#define SCULL_TARGET_XPU_SUMMARY_H

#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Target/Common/TilingSummary.h"
#include "scull/Target/XPU/Hardware.h"

namespace mlir::scull::xpu {

/// For a sweep on buffers with static sizes. Gives nothing if scull-xpu-tile
/// would split it.
std::optional<TilingSummary> summarizeTiling(plan::SweepOp sweep,
                                             const Hardware &target);

} // namespace mlir::scull::xpu

#endif // SCULL_TARGET_XPU_SUMMARY_H
