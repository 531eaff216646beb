//===- RareSums.h - Sums that most slices can skip --------------*- C++ -*-===//
//
// A sum of `select(mask, term, 0)` stays 0 wherever the mask is not set. If the
// select is marked unlikely, the planner gives the sum a phase of its own, and
// a target may test the mask first. The mark never changes a result.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_DIALECT_PLAN_IR_RARESUMS_H
#define SCULL_DIALECT_PLAN_IR_RARESUMS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::scull::plan {

/// On an arith.select: its condition seldom holds.
constexpr StringLiteral kUnlikelyAttr = "plan.unlikely";

/// The input of `op` that `element` is an unlikely select on, if it is one.
OpOperand *getUnlikelyMask(linalg::GenericOp op, Value element);

/// The input of `phase` without which it adds only zeros, if it has one.
OpOperand *getRareMask(linalg::GenericOp phase);

} // namespace mlir::scull::plan

#endif // SCULL_DIALECT_PLAN_IR_RARESUMS_H
