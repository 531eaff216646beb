//===- Generics.h - Taking a linalg.generic apart ---------------*- C++ -*-===//

#ifndef SCULL_LIB_CONVERSION_LEGALIZELINALG_GENERICS_H
#define SCULL_LIB_CONVERSION_LEGALIZELINALG_GENERICS_H

#include "scull/Dialect/Plan/IR/Builders.h"

namespace mlir::scull::legalize {

/// The values of the body of `op` that `root` is computed from, and itself.
SetVector<Value> getSources(linalg::GenericOp op, Value root);

/// A tensor of what `value`, of the body of `op`, is at each point of a box of
/// its loops that starts at 0. An index becomes an i64.
Value tabulate(ImplicitLocOpBuilder &b, linalg::GenericOp op, Value value,
               ArrayRef<Size> box);

/// Makes the call fail unless `input` has the sizes of the loops that it runs
/// along.
void requireSizes(ImplicitLocOpBuilder &b, OpOperand &input,
                  ArrayRef<Size> loops);

/// Makes the body read `input` with a `tensor.extract`, as if the loops were at
/// `position`. The operand then only says that the loops have the sizes `box`.
/// `body` stands before the element's first use.
void readByExtract(ImplicitLocOpBuilder &body, OpOperand &input,
                   ValueRange position, ArrayRef<Size> box);

} // namespace mlir::scull::legalize

#endif // SCULL_LIB_CONVERSION_LEGALIZELINALG_GENERICS_H
