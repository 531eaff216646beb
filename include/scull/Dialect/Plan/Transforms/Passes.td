// Passes on sweeps, which every target shares.

#ifndef SCULL_DIALECT_PLAN_PASSES_TD
#define SCULL_DIALECT_PLAN_PASSES_TD

include "mlir/Pass/PassBase.td"

def ScullBufferizePass : Pass<"scull-bufferize", "::mlir::ModuleOp"> {
  let summary = "Give each tensor of a plan a buffer";
  let description = [{
    Every phase of a plan writes a tensor of its own, so no analysis and no copy
    is needed. Results come from the runtime, views become strided memrefs, and
    masks and 16-bit floats are stored as integers. The function keeps its type
    on tensors in `rt.signature`.

    A branch or a loop writes its results where they are wanted. Rows are views,
    and each carried value has two places, which the steps take in turn.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::mlir::scull::rt::RTDialect"];
}

#endif // SCULL_DIALECT_PLAN_PASSES_TD
