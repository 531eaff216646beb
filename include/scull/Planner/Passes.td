// The planner: from linalg on tensors to sweeps.

#ifndef SCULL_PLANNER_PASSES_TD
#define SCULL_PLANNER_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar LinalgDialects = [
  "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
  "::mlir::math::MathDialect", "::mlir::tensor::TensorDialect",
  "::mlir::scull::plan::PlanDialect", "::mlir::scull::rt::RTDialect"];

defvar BudgetOptions = [
  Option<"sliceBudget", "slice-budget", "int64_t", "1 << 20",
         "Bytes that one slice may touch">,
  Option<"minSlices", "min-slices", "int64_t", "8",
         "Slices that a sweep must have, unless all of it is small">,
  Option<"minRun", "min-run", "int64_t", "2048",
         "Contiguous bytes that each piece of a strided slice must have">,
  Option<"maxWhole", "max-whole", "int64_t", "0",
         "Elements that a sweep may keep whole, or 0 for any number">,
  Option<"guardSizes", "guard-sizes", "bool", "true",
         "Add a second plan for when a slice of unknown size does not fit">,
  Option<"prepareWeights", "prepare-weights", "bool", "false",
         "Give work on fixed values alone sweeps of its own, which run once">,
  Option<"productRows", "product-rows", "int64_t", "64",
         "Rows that a slice of a contraction must have, or 0 to plan it as "
         "an ordinary sum">,
  Option<"cachedBytes", "cached-bytes", "int64_t", "16777216",
         "A larger tensor must be read in long runs; 0 for no such size">
];

def ScullPlanFlowPass : Pass<"scull-plan-flow", "::mlir::ModuleOp"> {
  let summary = "Plan the ops between branches and loops";
  let description = [{
    Runs the four passes below on each sequence of ops that has no control flow.
    All sizes move to the start of the function, and so do the sweeps that run
    once. A value that comes from fixed weights alone is computed where it is
    read, so that it can be prepared for its reader.
  }];
  let options = BudgetOptions;
  let dependentDialects = LinalgDialects;
}

def ScullChooseLayoutsPass
    : Pass<"scull-choose-layouts", "::mlir::func::FuncOp"> {
  let summary = "Store images in the order that convolutions compute them in";
  let description = [{
    A convolution or a pool works on channels that lie together, and ends with a
    transpose to the program's order that is marked `plan.stays`. This pass
    moves each such transpose down through maps, reductions, slices, insertions
    and reshapes, until it cancels that of the next convolution or reaches a
    result. So a network in NCHW pays for a transpose at each end, and none
    between. What the pass makes dead is left for `scull-normalize-linalg`,
    which first checks its sizes.
  }];
  let dependentDialects = LinalgDialects;
}

def ScullNormalizeLinalgPass
    : Pass<"scull-normalize-linalg", "::mlir::func::FuncOp"> {
  let summary = "Bring linalg on tensors into the form that the planner reads";
  let description = [{
    Afterwards every computation is a `linalg.generic` with one result that is
    either a map or a reduction from its combiner's identity, and every reshape
    is a `plan.view`, of an argument if the maps between allow. A
    `tensor.extract_slice` moves up through element-wise ops, and reductions
    that nothing else needs, until it is a view too. Insertions become masked
    reads. Sizes that must agree, but are not known, are checked with
    `rt.require`. This is where an op that Scull cannot compile is refused, and
    what lets hand-written linalg through the pipeline.
  }];
  let options = [
    Option<"keepsHalos", "keeps-halos", "bool", "false",
           "Compute fewer neighbours again, since the steps of a stencil will "
           "share a sweep">];
  let dependentDialects = LinalgDialects;
}

def ScullSplitDimsPass : Pass<"scull-split-dims", "::mlir::func::FuncOp"> {
  let summary = "Split dimensions until reshapes change nothing";
  let description = [{
    A dimension is cut wherever a reshape that it meets, however indirectly,
    cuts it. Both sides of the reshape then have one shape, and can share a
    sweep. A `?` is split too, where its arithmetic and the `rt.require` ops
    show it to be a product. A reshape stays a view if its shapes have no common
    refinement, as 6 x 4 and 4 x 6 have none. Both are then cut where their rows
    end together, and the view moves to the results if the ops between allow.
  }];
  let dependentDialects = LinalgDialects;
}

def ScullPlanKernelsPass : Pass<"scull-plan-kernels", "::mlir::func::FuncOp"> {
  let summary = "Group linalg ops into as few sweeps over memory as possible";
  let description = [{
    Cheap element-wise ops are recomputed wherever they are used. The other
    values are merged into sweeps, the largest tensors first, as long as one
    slice fits the budget and enough slices are left. The pass knows nothing of
    the target but its options, and never sees a thread count. A sweep gets the
    [schedules](schedules.md) of its ops, and each fusion that is taken or refused
    is a remark of the category `fusion`.
  }];
  let options = BudgetOptions;
  let dependentDialects = LinalgDialects;
}

def ScullCarrySchedulesPass
    : Pass<"scull-carry-schedules", "::mlir::func::FuncOp"> {
  let summary = "Move each schedule to the op that now computes its result";
  let description = [{
    Rewrites keep an op's location and drop its attributes. So this pass marks
    the location of each op that has a [`scull.schedule`](schedules.md), and its
    next run puts the attribute on the last of the ops that have that mark. A
    schedule that is malformed, or whose op has left no trace, is an error.
  }];
}

def ScullCheckSchedulesPass
    : Pass<"scull-check-schedules", "::mlir::func::FuncOp"> {
  let summary = "Refuse each schedule that no sweep or no target would follow";
  let description = [{
    Runs after planning, and takes the marks of `scull-carry-schedules` off. Each
    schedule must have reached a sweep, match its domain, and have only keys that
    the target takes.
  }];
  let options = [
    Option<"target", "target", "std::string", "\"\"", "The target's name">,
    ListOption<"keys", "keys", "std::string", "The keys that the target takes">
  ];
}

#endif // SCULL_PLANNER_PASSES_TD
