//===- Kernel.h - A kernel as XTDK C++ --------------------------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_XPU_EMIT_KERNEL_H
#define SCULL_LIB_TARGET_XPU_EMIT_KERNEL_H

#include "scull/Dialect/XPU/IR/XPU.h"

namespace mlir::scull::xpu {

struct KernelSource {
  /// `name` is that of the function, and of its file.
  static FailureOr<KernelSource> print(KernelOp kernel, StringRef name);

  std::string name, text;
  /// Of its parameters.
  SmallVector<std::string> types;
};

} // namespace mlir::scull::xpu

#endif // SCULL_LIB_TARGET_XPU_EMIT_KERNEL_H
