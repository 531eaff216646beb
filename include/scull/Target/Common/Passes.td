// Passes that the targets share.

#ifndef SCULL_TARGET_COMMON_PASSES_TD
#define SCULL_TARGET_COMMON_PASSES_TD

include "mlir/Pass/PassBase.td"

def ScullOutlineSweepsPass : Pass<"scull-outline-sweeps", "::mlir::ModuleOp"> {
  let summary = "Replace equal sweeps by calls of one function";
  let description = [{
    Each target runs this before it tiles, so that a sweep which a program
    repeats is lowered once. The function keeps all that tiling reads from
    around a sweep: constants, views, and what is known of sizes. When the
    target outlines its kernels, their launches take the place of each call. A
    sweep that has no equal stays where it is.
  }];
  let dependentDialects = [
    "::mlir::func::FuncDialect", "::mlir::memref::MemRefDialect"];
}

def ScullRefuseAdvancedOpsPass
    : Pass<"scull-refuse-advanced-ops", "::mlir::func::FuncOp"> {
  let summary = "Report the first primitive that a target lacks";
  let description = [{
    This opens the `linalg` stage of a target that has only maps and reductions.
    The error is at the op that the user wrote, and names the primitive that it
    needs. An op whose results nothing uses is gone by then.
    [Coverage](coverage.md) lists the ops that are refused.
  }];
  let options = [
    Option<"target", "target", "std::string", "",
           "The name of the target, for the message">
  ];
}

#endif // SCULL_TARGET_COMMON_PASSES_TD
