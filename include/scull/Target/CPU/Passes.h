//===- Passes.h - Passes of the CPU target ---------------------*- C++ -*-===//

#ifndef SCULL_TARGET_CPU_PASSES_H
#define SCULL_TARGET_CPU_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::scull {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "scull/Target/CPU/Passes.h.inc"

} // namespace mlir::scull

#endif // SCULL_TARGET_CPU_PASSES_H
