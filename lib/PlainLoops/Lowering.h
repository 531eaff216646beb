//===- Lowering.h - The steps from any IR to plain loops --------*- C++ -*-===//

#ifndef SCULL_LIB_PLAINLOOPS_LOWERING_H
#define SCULL_LIB_PLAINLOOPS_LOWERING_H

#include "Host.h"
#include "scull/Support/Size.h"

namespace mlir::scull::plain {

/// Writes what the ops of `plan` and `rt`, and `scull.loop`, mean in upstream's
/// ops.
void expandOwnOps(ModuleOp module, Host &host);
void expandLineOp(Operation *op);

/// Makes functions of a GPU's kernels, which the host runs as fibers.
void expandLaunches(ModuleOp module);
/// Makes a contraction whose weight lies in panels an ordinary one.
void unpackPanels(ModuleOp module);

/// On buffers: makes sums exact, and then adds noise to them and to functions.
void addNoise(ModuleOp module);
/// Whether `op` is a math function that a target rounds in its own way.
bool isInexact(Operation *op);
/// Rewrites the scalar ops that upstream would round badly, or let trap.
void mendArithmetic(ModuleOp module);
/// A scalar as another type. Integers are signed.
Value convert(ImplicitLocOpBuilder &b, Value value, Type type);

/// On loops: ends the call at the first access that is out of bounds.
void checkBounds(ModuleOp module, Host &host);

/// Runs `body` for each index from 0 up to `count`.
void buildLoop(ImplicitLocOpBuilder &b, Size count,
               function_ref<void(Size)> body);
/// The indices of the element that is at `flat` in row-major order.
SmallVector<Value> unflatten(ImplicitLocOpBuilder &b, Value shaped, Size flat);
/// That element, of a tensor or a buffer.
Value loadFlat(ImplicitLocOpBuilder &b, Value shaped, Size flat);
/// A dense copy of a tensor.
Value copyToBuffer(ImplicitLocOpBuilder &b, Value tensor);
Value toTensor(ImplicitLocOpBuilder &b, Value buffer, Type type);

} // namespace mlir::scull::plain

#endif // SCULL_LIB_PLAINLOOPS_LOWERING_H
