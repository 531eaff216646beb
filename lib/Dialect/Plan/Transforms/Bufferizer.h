//===- Bufferizer.h - Gives the tensors of one function buffers -*- C++ -*-===//

#ifndef SCULL_LIB_DIALECT_PLAN_TRANSFORMS_BUFFERIZER_H
#define SCULL_LIB_DIALECT_PLAN_TRANSFORMS_BUFFERIZER_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "scull/Dialect/Plan/IR/Plan.h"

namespace mlir::scull::plan {

MemRefType getBufferType(Type tensor);

/// The result of an earlier kernel whose place `result` takes, if there is one.
Value getOverwritten(Value result);

class Bufferizer {
public:
  Bufferizer(func::FuncOp function, SymbolTable &symbols)
      : function(function), symbols(symbols),
        b(function.getLoc(), function.getContext()) {}

  LogicalResult run();

private:
  LogicalResult bufferize(Operation *op);
  LogicalResult bufferizeSweep(SweepOp op);
  LogicalResult bufferizePhase(linalg::GenericOp op);
  LogicalResult bufferizeLineOp(Operation *op);
  Value bufferizeConstant(DenseElementsAttr elements);
  Value reinterpret(Value buffer, const Layout &layout);
  LogicalResult allocateResults();
  /// Notes the ops of `block` that buffers replace.
  SmallVector<Operation *> takeOps(Block &block);
  LogicalResult bufferizeEach(ArrayRef<Operation *> ops);

  /// The buffer that holds `tensor`. An empty or filled tensor gets a new one
  /// for each use, since its users may write to it.
  Value getBuffer(Value tensor);
  SmallVector<Value> lookUp(ValueRange scalars) {
    return llvm::map_to_vector(
        scalars, [&](Value value) { return values.lookupOrDefault(value); });
  }

  // These are for functions with control flow.
  LogicalResult bufferizeWithFlow(ArrayRef<Operation *> ops);
  LogicalResult bufferizeFlow(Operation *op);
  LogicalResult bufferizeIf(scf::IfOp op, ValueRange results);
  LogicalResult bufferizeLoop(Operation *op, ValueRange results);
  /// Bufferises `ops`, and leaves the operands of `terminator` in `targets`.
  LogicalResult bufferizeInto(ArrayRef<Operation *> ops, Operation *terminator,
                              ValueRange targets);
  /// Does so with the ops of `block`, which move to the insertion point.
  LogicalResult bufferizeRegion(Block &block, ValueRange targets);
  SmallVector<Value> getOpenSizes(Value tensor);
  Size getBytes(Value tensor);
  /// A dense buffer for `tensor` that starts `offset` bytes into `bytes`.
  Value viewAs(Value tensor, Value bytes, Size offset);
  Value viewAsBytes(Value buffer);
  /// Whether the call goes on: it has not failed, and was not interrupted.
  Value buildIsAlive();

  func::FuncOp function;
  SymbolTable &symbols;
  ImplicitLocOpBuilder b;
  IRMapping values;
  /// The buffer of each result that the function or a region gives.
  IRMapping returned;
  SmallVector<Operation *> replaced;
  bool hasFlow = false;
};

} // namespace mlir::scull::plan

#endif // SCULL_LIB_DIALECT_PLAN_TRANSFORMS_BUFFERIZER_H
