//===- Contraction.h - Sums of products that stay whole ---------*- C++ -*-===//
//
// A contraction is a linalg.generic that sums a marked product of two inputs.
// The mark keeps it apart from a sum that a multiplication was inlined into.
// A target may use fused multiply-adds for it, and must sum in the order of its
// loops.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_DIALECT_PLAN_IR_CONTRACTION_H
#define SCULL_DIALECT_PLAN_IR_CONTRACTION_H

#include "scull/Dialect/Plan/IR/Phase.h"

namespace mlir::scull::plan {

/// On the arith.mulf or arith.muli of a contraction.
constexpr StringLiteral kProductAttr = "plan.product";

/// One side of a contraction's product.
struct Factor {
  Indexed getIndexed() const;

  OpOperand *input;
  /// What turns an element of the input into the factor, in order.
  SmallVector<Operation *, 2> casts;
};
using Factors = std::array<Factor, 2>;

std::optional<Factors> matchContraction(linalg::GenericOp op);
inline bool isContraction(linalg::GenericOp op) {
  return matchContraction(op).has_value();
}

/// Marks `op`, which is a contraction by upstream's definition. One that uses
/// no element twice stays an ordinary sum.
void markContraction(linalg::GenericOp op);

/// Whether `op` only moves the elements of one input, or widens them. A
/// contraction does that as it reads.
bool isConversion(linalg::GenericOp op);

} // namespace mlir::scull::plan

#endif // SCULL_DIALECT_PLAN_IR_CONTRACTION_H
