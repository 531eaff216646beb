//===- SizeHistory.h - Notice sizes that keep changing ----------*- C++ -*-===//

#ifndef SCULL_TRACING_SIZEHISTORY_H
#define SCULL_TRACING_SIZEHISTORY_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "scull/TensorIO/Tensor.h"

namespace mlir::scull {

/// Compares traces that have the same ops, and differ only in their sizes and
/// numbers. Every trace has real sizes, so a wrong guess about what will change
/// costs a compile and never a result.
class SizeHistory {
public:
  /// How many such traces are left as they are, since static code is faster.
  static constexpr size_t kStaticTraces = 3;

  /// Past those, makes `function`, which is one block with static shapes, take
  /// all that has changed so far at run time. Gives the values of the arguments
  /// that this adds.
  llvm::Expected<std::vector<Tensor>> generalize(func::FuncOp function);

  /// What is known of one size or number.
  struct Slot {
    int64_t firstValue;
    bool varies = false;
    /// The first slot that has always been equal to this one.
    size_t leader = 0;
  };

private:
  struct Family {
    std::vector<Slot> slots;
    SmallVector<llvm::hash_code, kStaticTraces> staticTraces;
  };

  DenseMap<llvm::hash_code, Family> families;
};

} // namespace mlir::scull

#endif // SCULL_TRACING_SIZEHISTORY_H
