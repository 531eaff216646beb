//===- Passes.h - Passes of the XPU target ---------------------*- C++ -*-===//

#ifndef SCULL_TARGET_XPU_PASSES_H
#define SCULL_TARGET_XPU_PASSES_H

#include "mlir/Pass/Pass.h"
#include "scull/Dialect/XPU/IR/XPU.h"

namespace mlir::scull {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "scull/Target/XPU/Passes.h.inc"

} // namespace mlir::scull

#endif // SCULL_TARGET_XPU_PASSES_H
