//===- HostOps.h - The ops of a function outside its kernels ----*- C++ -*-===//

#ifndef SCULL_SUPPORT_HOSTOPS_H
#define SCULL_SUPPORT_HOSTOPS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::scull {

/// Whether the regions of `op`, in a function on buffers, may launch kernels.
inline bool isHostFlow(Operation *op) {
  return isa<scf::IfOp, scf::WhileOp>(op);
}

/// The ops of `function`, and of its branches and loops, in the text's order.
template <typename Op = Operation *>
SmallVector<Op> getHostOps(Operation *function) {
  SmallVector<Op> found;
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == function)
      return WalkResult::advance();
    if constexpr (std::is_pointer_v<Op>)
      found.push_back(op);
    else if (auto wanted = dyn_cast<Op>(op))
      found.push_back(wanted);
    return isHostFlow(op) ? WalkResult::advance() : WalkResult::skip();
  });
  return found;
}

} // namespace mlir::scull

#endif // SCULL_SUPPORT_HOSTOPS_H
