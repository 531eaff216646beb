//===- Kernels.h - How the kernels of a plan are numbered -------*- C++ -*-===//

#ifndef SCULL_LIB_EXPLAIN_KERNELS_H
#define SCULL_LIB_EXPLAIN_KERNELS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::scull {

/// The sweeps and the line ops of an entry function, in order.
SmallVector<Operation *> getKernels(func::FuncOp function);

} // namespace mlir::scull

#endif // SCULL_LIB_EXPLAIN_KERNELS_H
