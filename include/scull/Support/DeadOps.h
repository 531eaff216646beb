//===- DeadOps.h - Erase what nothing needs ---------------------*- C++ -*-===//

#ifndef SCULL_SUPPORT_DEADOPS_H
#define SCULL_SUPPORT_DEADOPS_H

#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::scull {

/// Erases the ops of `block` that nothing needs.
inline void eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

} // namespace mlir::scull

#endif // SCULL_SUPPORT_DEADOPS_H
