//===- Passes.h - Passes of the GPU target ----------------------*- C++ -*-===//

#ifndef SCULL_TARGET_GPU_PASSES_H
#define SCULL_TARGET_GPU_PASSES_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Pass/Pass.h"

namespace mlir::scull {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "scull/Target/GPU/Passes.h.inc"

} // namespace mlir::scull

#endif // SCULL_TARGET_GPU_PASSES_H
