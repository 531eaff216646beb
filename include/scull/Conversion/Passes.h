//===- Passes.h - Conversions that every target shares ---------*- C++ -*-===//

#ifndef SCULL_CONVERSION_PASSES_H
#define SCULL_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::scull {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "scull/Conversion/Passes.h.inc"

/// The dialects of other compilers that these passes take.
void registerForeignDialects(DialectRegistry &registry);

} // namespace mlir::scull

#endif // SCULL_CONVERSION_PASSES_H
