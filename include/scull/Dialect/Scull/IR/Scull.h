//===- Scull.h - The scull dialect ------------------------------*- C++ -*-===//

#ifndef SCULL_DIALECT_SCULL_IR_SCULL_H
#define SCULL_DIALECT_SCULL_IR_SCULL_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "scull/Dialect/Scull/IR/ShapeRule.h"

namespace mlir::scull {

class ExprBuilder;
class Pullback;

/// Checks that Scull can hold tensors of `type`: its element type, its rank and
/// its size in bytes.
LogicalResult verifyTensorType(Type type,
                               function_ref<InFlightDiagnostic()> emitError);

/// The type in which values of `elementType` are computed: f32 for the 16-bit
/// floats, and otherwise the type itself.
Type getComputeType(Type elementType);

/// The value of every element of `tensor`, if it is known to be one number.
std::optional<double> matchUniformNumber(Value tensor);

/// Between a list of axes and an attribute that holds one axis or an array.
SmallVector<int64_t> unpackAxes(Attribute axes);
Attribute packAxes(Builder builder, ArrayRef<int64_t> axes);

/// The `axis` at which the operands of a pointwise op are placed.
int64_t getPlacementAxis(Operation *op);

/// Whether `op` or its decomposition may fail a call for the values that it
/// gets.
bool mayCheckValues(Operation *op);

/// The location of `op`, named after it unless it has a name already. Ops that
/// replace it take this, so that later messages can name what the user wrote.
Location getNamedLocation(Operation *op);

namespace detail {
LogicalResult verifyCommonRules(Operation *op);
LogicalResult verifySizes(Operation *op, ValueRange sizes);
} // namespace detail

/// The limits on types, and that every attribute is one that the op reads.
template <typename Op>
struct CommonRules : OpTrait::TraitBase<Op, CommonRules> {
  static LogicalResult verifyTrait(Operation *op) {
    return detail::verifyCommonRules(op);
  }
};

/// Each element of the result depends only on the elements of the operands that
/// broadcast to it.
template <typename Op>
struct Pointwise : OpTrait::TraitBase<Op, Pointwise> {};

/// The same of an op that decomposes.
template <typename Op>
struct Elementwise : OpTrait::TraitBase<Op, Elementwise> {};

/// An op that a target may lack, and then refuses.
template <typename Op>
struct Advanced : OpTrait::TraitBase<Op, Advanced> {};

/// The last operands give the size of each `?` of the result.
template <typename Op>
struct Sized : OpTrait::TraitBase<Op, Sized> {
  static LogicalResult verifyTrait(Operation *op) {
    return detail::verifySizes(op, cast<Op>(op).getSizes());
  }
};

} // namespace mlir::scull

#include "scull/Dialect/Scull/IR/ScullDialect.h.inc"
#include "scull/Dialect/Scull/IR/ScullEnums.h.inc"
#include "scull/Dialect/Scull/IR/ScullInterfaces.h.inc"

#define GET_OP_CLASSES
#include "scull/Dialect/Scull/IR/ScullOps.h.inc"

#endif // SCULL_DIALECT_SCULL_IR_SCULL_H
