//===- Faults.h - Compiler faults to test the fuzzer with -------*- C++ -*-===//

#ifndef SCULL_TOOLS_SCULL_FUZZ_FAULTS_H
#define SCULL_TOOLS_SCULL_FUZZ_FAULTS_H

#include "mlir/IR/Operation.h"

namespace mlir::scull::fuzz {

/// Changes the IR after a stage as a faulty pass would have.
struct Fault {
  StringLiteral name, stage;
  /// Called on each op.
  void (*plant)(Operation *op);
};

ArrayRef<Fault> getFaults();

} // namespace mlir::scull::fuzz

#endif // SCULL_TOOLS_SCULL_FUZZ_FAULTS_H
