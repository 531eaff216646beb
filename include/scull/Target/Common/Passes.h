//===- Passes.h - Passes that the targets share -----------------*- C++ -*-===//

#ifndef SCULL_TARGET_COMMON_PASSES_H
#define SCULL_TARGET_COMMON_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::scull {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "scull/Target/Common/Passes.h.inc"

} // namespace mlir::scull

#endif // SCULL_TARGET_COMMON_PASSES_H
