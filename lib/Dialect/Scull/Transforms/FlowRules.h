//===- FlowRules.h - What the passes do with branches and loops -*- C++ -*-===//

#ifndef SCULL_LIB_DIALECT_SCULL_TRANSFORMS_FLOWRULES_H
#define SCULL_LIB_DIALECT_SCULL_TRANSFORMS_FLOWRULES_H

#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Dialect/Scull/IR/Pullback.h"

namespace mlir::scull {

/// The derivative rule of a flow op.
LogicalResult pullBackFlow(Operation *op, Pullback &pullback, ExprBuilder &b);

/// Refines the types of a flow op, and those in its regions by `refineBlock`.
LogicalResult refineFlow(Operation *op,
                         function_ref<LogicalResult(Block &)> refineBlock);

/// Makes one loop of any that differ only in what they stack, as a loop and the
/// one that serves its backward pass do.
void mergeLoops(Block &block);

} // namespace mlir::scull

#endif // SCULL_LIB_DIALECT_SCULL_TRANSFORMS_FLOWRULES_H
