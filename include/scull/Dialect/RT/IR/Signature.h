//===- Signature.h - The types that a caller sees ---------------*- C++ -*-===//

#ifndef SCULL_DIALECT_RT_IR_SIGNATURE_H
#define SCULL_DIALECT_RT_IR_SIGNATURE_H

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::scull::rt {

/// Marks an argument or a result that was a tensor of unsigned integers, and is
/// now signless, as arith and linalg need.
constexpr StringLiteral kUnsignedAttr = "rt.unsigned";

/// The type of `function`, which is on tensors, with those unsigned again.
FunctionType getSignature(FunctionOpInterface function);

} // namespace mlir::scull::rt

#endif // SCULL_DIALECT_RT_IR_SIGNATURE_H
