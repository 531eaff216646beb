//===- Batcher.h - The state of one batching --------------------*- C++ -*-===//
//
// An *old* value is one example. Its new value is *batched* if it has one more
// dimension, which comes first. Otherwise all examples share it.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_DIALECT_SCULL_TRANSFORMS_BATCHER_H
#define SCULL_LIB_DIALECT_SCULL_TRANSFORMS_BATCHER_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "scull/Dialect/Scull/IR/Flow.h"

#include <list>

namespace mlir::scull {

class Batcher {
public:
  using Values = SmallVector<Value>;

  Batcher(ExprBuilder &b, int64_t size) : b(b), size(size) {}
  Batcher(const Batcher &) = delete;
  ~Batcher();

  void map(ValueRange old, ValueRange now) { values.map(old, now); }
  void visit(Operation *op);
  bool hasFailed() const { return isBroken; }

  Expr get(Value old) { return b(values.lookupOrDefault(old)); }
  bool isBatched(Value old) const;
  /// The new value, repeated for each example if they share it.
  Expr getBatched(Value old);
  Values getAll(ValueRange old);
  Values getAllBatched(ValueRange old);

private:
  Values batch(Operation *op);
  Values batchDecomposition(DecomposableOpInterface op);
  /// Runs `op` on one example after the other.
  Values batchByLoop(Operation *op);
  SmallVector<int64_t> withBatch(ArrayRef<int64_t> shape) const;
  Expr repeat(Expr shared);

  // In BatchRules.cpp.

  /// Gives nothing for an op that has no rule.
  Values applyRule(Operation *op);
  /// A copy of `op` on `operands`, whose results are batched.
  Operation *rebuild(Operation *op, ValueRange operands);
  /// The new value, shaped so that it broadcasts as `old` does when it is
  /// placed at `axis` of `rank` dimensions.
  Expr align(Value old, int64_t rank, int64_t axis = -1);
  Values batchElementwise(Operation *op);
  Values batchAlongAxes(Operation *op, ValueRange operands);
  Values batchImages(Operation *op, Value filter = {});
  Values batchFilters(Operation *op, bool isChannelsLast);
  Value batchContraction(ContractOp op);
  Value batchSumTo(SumToOp op);
  Value batchGather(GatherOrZeroOp op);
  Value batchScatter(ScatterOrDropOp op);
  Value batchWindow(Operation *op, ValueRange tensors, ValueRange offsets);
  Value batchCheck(CheckOp op);

  // In BatchFlow.cpp.

  /// Builds `body` on `arguments`. Gives what it gives, batched if `wanted`.
  Values batchBody(Block &body, ValueRange arguments, const BitVector &wanted);
  /// Which of the values that `body` gives may differ between examples, if the
  /// arguments `batched` do.
  BitVector findBatched(Block &body, const BitVector &batched);
  /// The same for a loop, whose first arguments are carried from `inits`.
  BitVector findCarried(Block &body, ValueRange inits, ValueRange inputs);
  Values getStart(ValueRange inits, const BitVector &batched);
  /// `taken` for the examples of `mask`, and `other` for the rest.
  Expr choose(Expr mask, Expr taken, Expr other);
  /// Builds `body`, which only the examples of `mask` run.
  Values batchMasked(Block &body, ValueRange arguments, Expr mask);
  void guardSlopes(ValueRange captured, Expr mask);
  Values refuseUnmasked(Operation *op);
  Values batchLoop(LoopOp op);
  Values batchIf(scf::IfOp op);
  Values batchWhile(scf::WhileOp op);
  Values batchCustomGradient(CustomGradientOp op);

  ExprBuilder &b;
  int64_t size;
  IRMapping values;
  /// The examples that really run the ops, or null for all. No other may fail a
  /// check or keep a loop going.
  Expr active;
  /// Their ops are old ones, so they last as long as `values`.
  std::list<Block> decompositions;
  bool isBroken = false;
};

} // namespace mlir::scull

#endif // SCULL_LIB_DIALECT_SCULL_TRANSFORMS_BATCHER_H
