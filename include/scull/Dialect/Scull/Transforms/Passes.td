// Passes on the scull dialect.

#ifndef SCULL_DIALECT_SCULL_PASSES_TD
#define SCULL_DIALECT_SCULL_PASSES_TD

include "mlir/Pass/PassBase.td"

def ScullNormalizeFlowPass
    : Pass<"scull-normalize-flow", "::mlir::func::FuncOp"> {
  let summary = "Give each kind of control flow one form";
  let description = [{
    An `scf.for` becomes a `scull.loop`, and an `scf.while` carries its mask
    first. Arithmetic on a loop's counter, or on another element that was read
    from a tensor, moves to tensors. So every size is known when a call starts.

    Beside linalg, it also takes `scf.forall`, scalars that are carried, and
    loops over tiles. A scalar that depends on data moves into the bodies of the
    ops that use it.
  }];
  let dependentDialects = ["::mlir::scf::SCFDialect",
                           "::mlir::scull::ScullDialect",
                           "::mlir::tensor::TensorDialect"];
}

def ScullDifferentiatePass : Pass<"scull-differentiate", "::mlir::ModuleOp"> {
  let summary = "Expand grad, vjp and jvp by reverse-mode differentiation";
  let description = [{
    The function is inlined, and each op's rule is applied from the last op to
    the first. An op with no rule is differentiated through its decomposition,
    and one with neither is an error. Inner derivatives are expanded first, so
    they nest to any depth. A Jacobian-vector product is the backward pass of the
    backward pass.
  }];
  let dependentDialects = ["::mlir::scull::ScullDialect"];
}

def ScullBatchPass : Pass<"scull-batch", "::mlir::func::FuncOp"> {
  let summary = "Make a function work on a batch of examples at once";
  let description = [{
    This is Python's `vmap`. The chosen arguments and all results get a first
    dimension of `size`. Each op that depends on those is replaced by its rule,
    or by its decomposition. One that has neither becomes a loop over the batch.
    Shapes must be static.
  }];
  let options = [
    Option<"size", "size", "int64_t", "1", "The number of examples">,
    ListOption<"arguments", "arguments", "unsigned",
               "The arguments that differ between examples">
  ];
  let dependentDialects = ["::mlir::scull::ScullDialect"];
}

def ScullInlinePass : Pass<"scull-inline", "::mlir::ModuleOp"> {
  let summary = "Inline every call, leaving only the entry functions";
  let description = [{
    Each public function is an entry. It must have one block, and take and
    return tensors that Scull can hold. Recursion is an error.
  }];
}

def ScullDecomposeExternalPass
    : Pass<"scull-decompose-external", "::mlir::func::FuncOp"> {
  let summary = "Rewrite the ops of other dialects as scull ops";
  let description = [{
    This is for ops that have a decomposition, as those of a plugin do. It runs
    after differentiation, which may use their own rules, and before all else,
    so that they need no shape rule and no case in the reference interpreter.
  }];
  let dependentDialects = ["::mlir::scull::ScullDialect"];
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
  let summary = "Rewrite composite ops as primitives";
  let description = [{
    Repeats until no op has a decomposition. The part of a decomposition that
    only an unused result needs is dropped.
  }];
  let dependentDialects = ["::mlir::scull::ScullDialect"];
}

def ScullSimplifyPass : Pass<"scull-simplify", "::mlir::func::FuncOp"> {
  let summary = "Remove repeated, dead and trivial work";
  let description = [{
    Merges common subexpressions, folds arithmetic on numbers such as a
    gradient's seed, joins chains of transposes, reshapes and broadcasts, and
    moves broadcasts past element-wise ops. Loops that take equal steps become
    one, and lose the results that nothing needs. A long sum of parts among
    zeros, as the gradients of slices are, becomes a join, and a few rows are
    added to a table in place. No bit of any result changes.
  }];
  let dependentDialects = ["::mlir::scull::ScullDialect"];
}

#endif // SCULL_DIALECT_SCULL_PASSES_TD
