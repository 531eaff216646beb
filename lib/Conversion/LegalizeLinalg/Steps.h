//===- Steps.h - The steps of scull-legalize-linalg -------------*- C++ -*-===//
//
// Each leaves alone what it has no rule for, and the planner then refuses that
// by name.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_CONVERSION_LEGALIZELINALG_STEPS_H
#define SCULL_LIB_CONVERSION_LEGALIZELINALG_STEPS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::scull::legalize {

/// Makes a convolution or a pool of the scull dialect of `op`, if it is one.
void raiseSliding(linalg::LinalgOp op);

/// Replaces an op on whole tensors that the planner does not take.
LogicalResult rewriteTensorOp(Operation *op);

/// Unrolls the loops in a body, and runs both sides of its branches.
void flattenBody(linalg::GenericOp op);

/// Whether each output is a map, or a reduction with one combining op.
bool hasPlainUpdates(linalg::GenericOp op);
/// Makes plain reductions of a maximum or a minimum that keeps its place.
LogicalResult splitExtremum(linalg::GenericOp op);
/// Runs the steps of a reduction one after the other, in an `scf.for`.
void reduceInLoop(linalg::GenericOp op);

bool hasLinearIndices(AffineMap map);
/// Reads each input whose indices are not linear with a `tensor.extract`.
void extractNonLinearInputs(linalg::GenericOp op);
/// Replaces each `tensor.extract` and each `cf.assert` of a body.
void lowerReadsAndAssertions(linalg::GenericOp op);
/// `text`, with nothing that a check's message would take for a value's place.
std::string escapeMessage(StringRef text);

/// Whether `op` is a function that not every target has.
bool isRareMath(Operation *op);
void expandRareMath(Operation *op);

} // namespace mlir::scull::legalize

#endif // SCULL_LIB_CONVERSION_LEGALIZELINALG_STEPS_H
