//===- NormalizeGeneric.h - Split a generic into simple ones ----*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_NORMALIZEGENERIC_H
#define SCULL_LIB_PLANNER_NORMALIZEGENERIC_H

#include "scull/Dialect/Plan/IR/Phase.h"

namespace mlir::scull::plan {

/// Builds one map or reduction for each result of `op`.
FailureOr<SmallVector<Value>> normalizeGeneric(ImplicitLocOpBuilder &builder,
                                               linalg::GenericOp op);

/// `tensor` as something that a kernel can read. A fill becomes a map, and so
/// does tensor.empty, as zeros, to keep results repeatable.
Value makeReadable(ImplicitLocOpBuilder &builder, Value tensor);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_NORMALIZEGENERIC_H
