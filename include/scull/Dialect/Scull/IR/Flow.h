//===- Flow.h - Branches and loops on tensors -------------------*- C++ -*-===//
//
// The flow ops are `scull.loop`, `scf.if` and `scf.while`. A `while` carries
// its mask first, and its first region only reads that and passes all on.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_DIALECT_SCULL_IR_FLOW_H
#define SCULL_DIALECT_SCULL_IR_FLOW_H

#include "scull/Dialect/Scull/IR/Expr.h"

namespace mlir::scull {

bool isFlowOp(Operation *op);
/// Whether `op` is a flow op, or ends one of its regions.
bool isFlowBoundary(Operation *op);
bool hasFlowOps(Block &block);

/// The mask that decides an `scf.if` or `scf.while`. Null if its condition is
/// some other i1, or if the `while` has not the form above.
Value getDecidingMask(Operation *op);

/// The sizes of `tensor` once its function is linalg, taken from the ops that
/// define its shape, on whichever side of a flow op they are.
SmallVector<Size> traceSizes(ImplicitLocOpBuilder &b, Value tensor);

/// Visits the ops of `block` and of the flow ops in it, in the order of the
/// text. `visit` may move or erase an op that is not a flow op.
void walkFlow(Block &block, function_ref<void(Operation *)> visit);

/// The operands of `op`, and the values that its regions capture.
SetVector<Value> getOperandsAndCaptures(Operation *op);

/// Builds a loop around the ops that `step` builds from the carried values and
/// the rows. It gives the next carried values and then the rows to stack.
LoopOp buildLoop(
    ExprBuilder &b, Value steps, ValueRange inits, ValueRange inputs,
    bool reverse,
    function_ref<SmallVector<Value>(ValueRange carried, ValueRange rows)> step);

/// Builds a branch on `mask`. `side` is called with true and then with false,
/// and must give the same types.
ValueRange buildIf(ExprBuilder &b, Value mask,
                   function_ref<SmallVector<Value>(bool)> side);
/// Builds a `while` around `step`. Its mask is the first of the carried values.
ValueRange buildWhile(ExprBuilder &b, ValueRange inits,
                      function_ref<SmallVector<Value>(ValueRange)> step);
/// Builds a `custom_gradient` around the ops that `rule` builds from the seeds.
ValueRange
buildCustomGradient(ExprBuilder &b, ValueRange outputs, ValueRange inputs,
                    function_ref<SmallVector<Value>(ValueRange)> rule);

/// Builds `body` again on `arguments`, and gives what its terminator takes.
SmallVector<Value> cloneBody(OpBuilder &b, Block &body, ValueRange arguments);

/// Adds to `results` the carried values from which those of `loop` are
/// computed. Only values that `follows` accepts lead to others.
void addCarriedSources(LoopOp loop, BitVector &results,
                       function_ref<bool(Value)> follows);

/// Erases the ops of `block` that nothing needs, and such results and rows of
/// its flow ops.
void pruneFlow(Block &block);

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_IR_FLOW_H
