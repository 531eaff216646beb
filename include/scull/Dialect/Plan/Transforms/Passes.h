//===- Passes.h - Passes on sweeps and their phases ------------*- C++ -*-===//

#ifndef SCULL_DIALECT_PLAN_TRANSFORMS_PASSES_H
#define SCULL_DIALECT_PLAN_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::scull {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "scull/Dialect/Plan/Transforms/Passes.h.inc"

} // namespace mlir::scull

#endif // SCULL_DIALECT_PLAN_TRANSFORMS_PASSES_H
