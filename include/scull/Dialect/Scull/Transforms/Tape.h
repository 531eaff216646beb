//===- Tape.h - Differentiate ops as they are built -------------*- C++ -*-===//

#ifndef SCULL_DIALECT_SCULL_TRANSFORMS_TAPE_H
#define SCULL_DIALECT_SCULL_TRANSFORMS_TAPE_H

#include "mlir/IR/BuiltinOps.h"
#include "scull/Dialect/Scull/IR/Pullback.h"

namespace mlir::scull {

/// Counts what a builder adds, but for the casts that mark tapes.
struct OpCounter : OpBuilder::Listener {
  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    count += !isa<UnrealizedConversionCastOp>(op);
  }

  int64_t count = 0;
};

/// The ops that are built from its construction on, as a function of its
/// inputs. Tapes may nest and overlap.
class Tape {
public:
  /// Is asked after each op's derivative, and stops the work by failing.
  using Progress = function_ref<LogicalResult()>;

  /// Each input is a value of its own, even where `values` repeat.
  Tape(ExprBuilder &builder, ValueRange values)
      : b(builder), inputs(UnrealizedConversionCastOp::create(
                        builder, values.getTypes(), values)) {}
  Tape(const Tape &) = delete;
  ~Tape() {
    inputs.replaceAllUsesWith(inputs.getOperands());
    inputs.erase();
  }

  ValueRange getInputs() { return inputs.getResults(); }

  /// Gives the cotangent of each input.
  FailureOr<SmallVector<Value>> pullBack(ValueRange outputs, ValueRange seeds,
                                         Progress progress = nullptr);

  /// A rule that a user wrote is transposed by taking its derivative at 0. This
  /// fails where that would be wrong, as far as single ops show it.
  LogicalResult checkLinear(ValueRange outputs);

private:
  /// Marks what varies among the ops between these two.
  static void findVarying(Pullback &pullback, Operation *after, Operation *end);
  LogicalResult pullBack(Pullback &pullback, Operation *op);
  LogicalResult pullBackCustom(Pullback &pullback, CustomGradientOp op);

  ExprBuilder &b;
  UnrealizedConversionCastOp inputs;
  int64_t decompositions = 0;
};

} // namespace mlir::scull

#endif // SCULL_DIALECT_SCULL_TRANSFORMS_TAPE_H
