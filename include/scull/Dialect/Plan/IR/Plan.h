//===- Plan.h - The plan dialect --------------------------------*- C++ -*-===//

#ifndef SCULL_DIALECT_PLAN_IR_PLAN_H
#define SCULL_DIALECT_PLAN_IR_PLAN_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "scull/Support/Size.h"

namespace mlir::scull::plan {

/// How a reduction joins two values. `assign` stands for no reduction.
using Combiner = arith::AtomicRMWKind;

/// A tensor or buffer of a sweep, and how it lies in the sweep's domain.
struct SweepOperand {
  Value value;
  /// For each of its dimensions, the dimension of the domain.
  SmallVector<int64_t> dims;
  Combiner combiner = Combiner::assign;

  bool isReduction() const { return combiner != Combiner::assign; }
  bool has(int64_t dim) const { return llvm::is_contained(dims, dim); }
};

/// Where a tensor's elements lie in the tensor that holds them in memory.
struct Layout {
  /// The layout of `tensor`, looking through a view.
  static Layout of(ImplicitLocOpBuilder &builder, Value tensor);
  /// All of `base`, in order, with these sizes.
  static Layout reshaped(Value base, ArrayRef<Size> sizes);

  /// A tensor with this layout: a view, or the base itself.
  Value materialize(ImplicitLocOpBuilder &builder) const;

  Value base;
  Size offset;
  SmallVector<Size> sizes, strides;
  /// Whether this is all of the base, in order.
  bool isReshape = false;
};

/// The tensor that holds the elements of `tensor`.
Value getViewBase(Value tensor);

/// Whether `function` is on tensors and has no sweeps yet.
bool needsPlanning(FunctionOpInterface function);

} // namespace mlir::scull::plan

#include "scull/Dialect/Plan/IR/PlanDialect.h.inc"

#define GET_OP_CLASSES
#include "scull/Dialect/Plan/IR/PlanOps.h.inc"

#endif // SCULL_DIALECT_PLAN_IR_PLAN_H
