//===- Partials.h - Reductions across clusters ------------------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_XPU_PARTIALS_H
#define SCULL_LIB_TARGET_XPU_PARTIALS_H

#include "scull/Dialect/XPU/IR/XPU.h"

namespace mlir::scull::xpu {

/// Sends each `xpu.reduce` that has several rows to a buffer of partial
/// results, and adds sweeps after `grid` that combine those.
LogicalResult splitReductions(GridOp grid);

} // namespace mlir::scull::xpu

#endif // SCULL_LIB_TARGET_XPU_PARTIALS_H
