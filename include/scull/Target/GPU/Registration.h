//===- Registration.h - GPUs as targets -------------------------*- C++ -*-===//

#ifndef SCULL_TARGET_GPU_REGISTRATION_H
#define SCULL_TARGET_GPU_REGISTRATION_H

#include "scull/Target/Common/Target.h"

namespace mlir::scull {

std::unique_ptr<Target> createCUDATarget();
std::unique_ptr<Target> createOpenCLTarget();

} // namespace mlir::scull

#endif // SCULL_TARGET_GPU_REGISTRATION_H
