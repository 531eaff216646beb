//===- Prologue.h - Sizes and checks before any work ------------*- C++ -*-===//

#ifndef SCULL_DIALECT_RT_TRANSFORMS_PROLOGUE_H
#define SCULL_DIALECT_RT_TRANSFORMS_PROLOGUE_H

#include "mlir/IR/Block.h"

namespace mlir::scull::rt {

/// Moves the ops of an entry function that only compute or check sizes to its
/// start, dropping repeated checks. Returns the first op after them.
Operation *gatherPrologue(Block &body);

} // namespace mlir::scull::rt

#endif // SCULL_DIALECT_RT_TRANSFORMS_PROLOGUE_H
