//===- Flow.h - What branches and loops hand on -----------------*- C++ -*-===//

#ifndef SCULL_LIB_CONVERSION_SCULLTOLINALG_FLOW_H
#define SCULL_LIB_CONVERSION_SCULLTOLINALG_FLOW_H

#include "mlir/IR/Block.h"

namespace mlir::scull {

/// Has the flow ops of `body` hand on 16-bit floats as f32, so that they round
/// no more than straight-line code does.
void widenFlow(Block &body);

} // namespace mlir::scull

#endif // SCULL_LIB_CONVERSION_SCULLTOLINALG_FLOW_H
