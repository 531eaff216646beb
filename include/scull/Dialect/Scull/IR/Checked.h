//===- Checked.h - Build ops from what users have written -------*- C++ -*-===//

#ifndef SCULL_DIALECT_SCULL_IR_CHECKED_H
#define SCULL_DIALECT_SCULL_IR_CHECKED_H

#include "mlir/IR/Builders.h"

namespace mlir::scull {

/// Builds the op `name`, unless it would be invalid, which is a diagnostic.
/// `result` is for the ops that do not infer theirs. An optional operand may be
/// null, and the last ones may be left out.
FailureOr<Operation *> createChecked(ImplicitLocOpBuilder &builder,
                                     OperationName name, ValueRange operands,
                                     ArrayRef<NamedAttribute> attributes,
                                     Type result = {});

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_IR_CHECKED_H
