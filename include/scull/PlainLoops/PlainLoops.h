//===- PlainLoops.h - Run IR through upstream's loops -----------*- C++ -*-===//
//
// The reference for IR that the interpreter does not know. Upstream bufferises
// it and makes loops of it, with the C library for its math, on one thread and
// in another process. No pass of Scull's runs, and each access is checked.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_PLAINLOOPS_PLAINLOOPS_H
#define SCULL_PLAINLOOPS_PLAINLOOPS_H

#include "mlir/IR/BuiltinOps.h"
#include "scull/TensorIO/Tensor.h"

namespace mlir::scull {

class PlainLoops {
public:
  /// The first op of `module` that has no plain form, or null.
  static Operation *findUnknownOp(ModuleOp module);

  /// For one call of `entry`, with as many of `arguments` as it takes. The
  /// module is left as it is.
  static llvm::Expected<PlainLoops> compile(ModuleOp module, StringRef entry,
                                            ArrayRef<Tensor> arguments,
                                            ArrayRef<TensorSpec> results);

  /// Trial 0 is as exact as it can be. Each other moves every sum and every
  /// function's value at random, a little more than a correct target may.
  llvm::Expected<std::vector<Tensor>> run(unsigned trial = 0) const;

private:
  struct State;
  std::shared_ptr<State> state;
};

/// Gives what `work` gives in a process of its own, where a crash is an error.
llvm::Expected<std::vector<Tensor>>
runIsolated(function_ref<llvm::Expected<std::vector<Tensor>>()> work);

} // namespace mlir::scull

#endif // SCULL_PLAINLOOPS_PLAINLOOPS_H
