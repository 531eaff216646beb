// Passes on the scull dialect.

#ifndef SCULL_DIALECT_SCULL_PASSES_TD
#define SCULL_DIALECT_SCULL_PASSES_TD

include "mlir/Pass/PassBase.td"

def ScullInlinePass : Pass<"scull-inline", "::mlir::ModuleOp"> {
  let summary = "Inline every call, leaving only the entry functions";
  let description = [{
    Each public function is an entry. It must have one block, and take and
    return tensors that Scull can hold. Recursion is an error.
  }];
}

def ScullRefineShapesPass
    : Pass<"scull-refine-shapes", "::mlir::func::FuncOp"> {
  let summary = "Replace each ? whose size follows from the arguments";
  let description = [{
    Applies each op's shape rule in order, so a rule that depended on a `?` is
    checked as soon as the size is known, and reported at its op.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::tensor::TensorDialect"];
}

def ScullDecomposePass : Pass<"scull-decompose", "::mlir::func::FuncOp"> {
  let summary = "Rewrite framework ops as primitives";
  let description = [{
    Repeats until no op has a decomposition. The part of a decomposition that
    only an unused result needs is dropped.
  }];
  let dependentDialects = ["::mlir::scull::ScullDialect"];
}

#endif // SCULL_DIALECT_SCULL_PASSES_TD
