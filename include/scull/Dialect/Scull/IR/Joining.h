//===- Joining.h - Concatenation in terms of primitives ---------*- C++ -*-===//

#ifndef SCULL_DIALECT_SCULL_IR_JOINING_H
#define SCULL_DIALECT_SCULL_IR_JOINING_H

#include "scull/Dialect/Scull/IR/Expr.h"

namespace mlir::scull {

/// `base`, with `x` in the place of the window that starts at `offsets`.
Expr placeAt(Expr x, Expr base, ArrayRef<Size> offsets);

/// The concatenation of `parts` along `axis`, which counts from the front.
Expr join(ExprBuilder &builder, ValueRange parts, int64_t axis);

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_IR_JOINING_H
