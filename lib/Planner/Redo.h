//===- Redo.h - Build an op again at other indices --------------*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_REDO_H
#define SCULL_LIB_PLANNER_REDO_H

#include "scull/Dialect/Plan/IR/Phase.h"

namespace mlir::scull::plan {

/// Gives what stands for the index along one loop of the old op.
using IndexFn = function_ref<Value(ImplicitLocOpBuilder &, uint64_t)>;

/// Whether `op`, in normal form, is a map whose loops are its dimensions.
bool isMap(linalg::GenericOp op);

/// Clones what the body of `op` computes for one element. Reads happen only
/// where `mask`, if there is one, is set.
Value cloneBody(ImplicitLocOpBuilder &builder, linalg::GenericOp op,
                ValueRange elements, IndexFn getIndex, Value mask = {});

/// Builds a tensor of `sizes` as `op` does, from other inputs.
Value redoOp(ImplicitLocOpBuilder &builder, linalg::GenericOp op,
             ArrayRef<Indexed> inputs, AffineMap outputMap,
             ArrayRef<Size> sizes, IndexFn getIndex);

/// Whether at most one op needs the elements of `tensor`.
bool hasOneReader(Value tensor);
bool isOnlyReadBy(Value tensor, const DenseSet<Operation *> &ops);

/// The op that computes `tensor`, and a few of those before it that nothing
/// else needs. Redoing all of them repeats no work.
DenseSet<Operation *> findExclusiveOps(Value tensor, bool withReductions);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_REDO_H
