//===- LineOps.h - Plan around scatters, scans and sorts --------*- C++ -*-===//
//
// To the sweeps, the result of a line op is like an argument, and its inputs
// are like results.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_PLANNER_LINEOPS_H
#define SCULL_LIB_PLANNER_LINEOPS_H

#include "mlir/IR/IRMapping.h"
#include "scull/Dialect/Plan/IR/Lines.h"

namespace mlir::scull::plan {

/// The earliest tensor that has the elements of `tensor` in the same order.
Value skipReshapes(Value tensor);

/// Makes each input of `op` a tensor of its own, which is no view.
void normalizeLineOp(ImplicitLocOpBuilder &builder, Operation *op);

/// Values of 16-bit floats are carried in f32. A scatter that assigns to such
/// an argument would so convert all of it, and back, to change a few elements.
/// This does it on the 16 bits, wherever that gives the same.
class NarrowScatters {
public:
  /// Takes a scatter in normal form, and gives what replaces it, if anything.
  Value visit(ImplicitLocOpBuilder &builder, ScatterOp op);
  /// `tensor`, or if that rounds a scatter's result, one with the same elements
  /// in the same order.
  Value skipRounding(Value tensor) const;

private:
  /// The 16-bit tensor that `wide` rounds to, if there is one.
  Value findRounded(Value wide) const;

  DenseMap<Value, Value> rounded;
};

/// The inputs of the line ops that `tensors` are made by, and of the line ops
/// that those are made by.
SmallVector<Value> findInputsOfLineOps(ArrayRef<Value> tensors);

/// Gives each line op the sweeps' `results` as its inputs.
void connectLineOps(Block &body, const IRMapping &results);
/// Runs each as late as it can: after the other readers of what it may
/// overwrite, and after checks. Erases what nothing needs any more.
void placeLineOps(Block &body);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_LINEOPS_H
