//===- Limits.h - The sizes that 32-bit offsets allow -----------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_XPU_LIMITS_H
#define SCULL_LIB_TARGET_XPU_LIMITS_H

#include "scull/Target/Common/SweepInfo.h"

namespace mlir::scull::xpu {

using namespace device;

constexpr int64_t kMaxBufferBytes = INT32_MAX;
/// How many elements one phase may loop over.
constexpr int64_t kMaxPoints = int64_t(1) << 30;

/// Fails with a diagnostic, or makes the launcher check what is not yet known.
LogicalResult checkLimits(const SweepInfo &info);

/// The same for the buffer that `buffer` is a part of, and for the length of a
/// loop, where there is no `condition` or it holds.
LogicalResult checkBytes(
    ImplicitLocOpBuilder &b, Value buffer, Value condition = {},
    const char *rule = "has a tensor of {} bytes, but the XPU's limit is {}");
LogicalResult checkPoints(ImplicitLocOpBuilder &b, Size points,
                          Value condition = {});

} // namespace mlir::scull::xpu

#endif // SCULL_LIB_TARGET_XPU_LIMITS_H
