//===- Storage.h - The order of a tensor's dimensions in memory -*- C++ -*-===//

#ifndef SCULL_DIALECT_PLAN_IR_STORAGE_H
#define SCULL_DIALECT_PLAN_IR_STORAGE_H

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "scull/Dialect/Plan/IR/Builders.h"

namespace mlir::scull::plan {

/// On a transpose: what follows is best computed in the order of its operand.
constexpr StringLiteral kStaysAttr = "plan.stays";

/// Builds a map whose dimension `i` is dimension `order[i]` of `tensor`.
inline Value buildTranspose(ImplicitLocOpBuilder &builder, Value tensor,
                            ArrayRef<int64_t> order) {
  AffineMap identity = builder.getMultiDimIdentityMap(order.size());
  AffineMap map = identity.getSubMap(
      llvm::to_vector_of<unsigned>(invertPermutationVector(order)));
  return buildTensor(builder, {{tensor, map}}, identity,
                     applyPermutation(getSizes(builder, tensor), order),
                     getElementTypeOrSelf(tensor), Combiner::assign,
                     firstElement);
}

} // namespace mlir::scull::plan

#endif // SCULL_DIALECT_PLAN_IR_STORAGE_H
