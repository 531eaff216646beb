//===- Passes.h - Passes on the scull dialect ------------------*- C++ -*-===//

#ifndef SCULL_DIALECT_SCULL_TRANSFORMS_PASSES_H
#define SCULL_DIALECT_SCULL_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::scull {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "scull/Dialect/Scull/Transforms/Passes.h.inc"

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_TRANSFORMS_PASSES_H
