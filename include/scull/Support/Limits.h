//===- Limits.h - The limits on programs and tensors ------------*- C++ -*-===//

#ifndef SCULL_SUPPORT_LIMITS_H
#define SCULL_SUPPORT_LIMITS_H

#include <cstdint>

namespace mlir::scull {

constexpr int64_t kMaxRank = 32;

/// Far above any memory, and low enough that sums of sizes cannot overflow.
constexpr int64_t kMaxTensorBytes = int64_t(1) << 50;

/// The longest axis that is sorted, whose indices are kept in 32 bits.
constexpr int64_t kMaxSortedLength = int64_t(1) << 31;

/// How deeply brackets may nest in a program's text. MLIR's parser recurses.
constexpr int64_t kMaxNestingDepth = 200;

/// How many ops an entry function may have once its calls are inlined.
constexpr int64_t kMaxOps = 1'000'000;

} // namespace mlir::scull

#endif // SCULL_SUPPORT_LIMITS_H
