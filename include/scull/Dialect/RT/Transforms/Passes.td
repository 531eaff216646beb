// Passes that prepare an entry function for the runtime.

#ifndef SCULL_DIALECT_RT_PASSES_TD
#define SCULL_DIALECT_RT_PASSES_TD

include "mlir/Pass/PassBase.td"

def ScullPlanMemoryPass : Pass<"scull-plan-memory", "::mlir::func::FuncOp"> {
  let summary = "Place all temporaries in one arena";
  let description = [{
    A temporary takes over the place of one that is no longer needed. All sizes
    are computed, and all rules checked, before the first launch.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scull::rt::RTDialect"];
}

#endif // SCULL_DIALECT_RT_PASSES_TD
