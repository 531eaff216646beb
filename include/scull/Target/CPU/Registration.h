//===- Registration.h - A CPU as a target -----------------------*- C++ -*-===//

#ifndef SCULL_TARGET_CPU_REGISTRATION_H
#define SCULL_TARGET_CPU_REGISTRATION_H

#include "scull/Target/Common/Target.h"

namespace mlir::scull {

std::unique_ptr<Target> createCPUTarget();

} // namespace mlir::scull

#endif // SCULL_TARGET_CPU_REGISTRATION_H
