//===- Registration.h - An XPU as a target ----------------------*- C++ -*-===//

#ifndef SCULL_TARGET_XPU_REGISTRATION_H
#define SCULL_TARGET_XPU_REGISTRATION_H

#include "scull/Target/Common/Target.h"

namespace mlir::scull {

std::unique_ptr<Target> createXPUTarget();

} // namespace mlir::scull

#endif // SCULL_TARGET_XPU_REGISTRATION_H
