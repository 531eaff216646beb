//===- Hardware.h - What code generation knows of an XPU --------*- C++ -*-===//

#ifndef SCULL_TARGET_XPU_HARDWARE_H
#define SCULL_TARGET_XPU_HARDWARE_H

#include "scull/Support/Text.h"

namespace mlir::scull::xpu {

struct Hardware {
  static llvm::Expected<Hardware> get(llvm::StringRef arch) {
    if (arch == "xpu2")
      return Hardware{.arch = "xpu2", .clusters = 8};
    if (arch == "xpu3")
      return Hardware{.arch = "xpu3", .clusters = 12};
    return makeError("unknown arch '{0}': expected xpu2 or xpu3", arch);
  }

  llvm::StringRef arch;
  int64_t clusters;
  /// In each cluster.
  int64_t cores = 64;
  /// A core's local memory, the least that its stack needs, and what tiles are
  /// planned for. The rest is for arrays that only later passes add.
  int64_t localBytes = 8192, stackBytes = 1024, localBudget = 6656;
  /// A cluster's shared memory.
  int64_t sharedBytes = 256 << 10;
};

} // namespace mlir::scull::xpu

#endif // SCULL_TARGET_XPU_HARDWARE_H
