//===- VectorUnit.h - What the vector unit can compute ----------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_XPU_VECTORUNIT_H
#define SCULL_LIB_TARGET_XPU_VECTORUNIT_H

#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Dialect/XPU/IR/XPU.h"

namespace mlir::scull::xpu {

inline bool fitsLane(Type type) { return type.isF32() || type.isInteger(32); }

/// Builds vector code for scalar ops. An operand is a vector or a scalar that
/// all lanes share, and an i1 is always a mask.
class VectorUnit {
public:
  /// Splats go before `invariants`.
  VectorUnit(ImplicitLocOpBuilder &builder, Operation *invariants)
      : b(builder), invariants(invariants) {}

  static bool supports(Operation *op);
  static bool supports(plan::Combiner combiner, Type element);

  Value build(Operation *op, ArrayRef<Value> operands);
  Value combine(plan::Combiner combiner, Value x, Value y);
  Value select(Value mask, Value x, Value y);
  Value toVector(Value value);
  Value constant(TypedAttr value);

private:
  Value integer(uint32_t bits);
  Value binary(Operator kind, Value x, Value y);
  /// Applies `kind` to the bits of two floats.
  Value bitwise(Operator kind, Value x, Value y);
  Value bitcast(Value value, Type element);
  Value compare(arith::CmpFPredicate predicate, Value x, Value y);
  Value extreme(bool isMaximum, Value x, Value y);

  ImplicitLocOpBuilder &b;
  Operation *invariants;
  DenseMap<Value, Value> splats;
};

} // namespace mlir::scull::xpu

#endif // SCULL_LIB_TARGET_XPU_VECTORUNIT_H
