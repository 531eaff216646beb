// Conversions that every target shares.

#ifndef SCULL_CONVERSION_PASSES_TD
#define SCULL_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ScullToLinalgPass : Pass<"scull-to-linalg", "::mlir::func::FuncOp"> {
  let summary = "Convert primitives to linalg on tensors";
  let description = [{
    Each primitive becomes one `linalg.generic`, with broadcasts and transposes
    as indexing maps. Tensors of f16 and bf16 become f32: arguments are widened,
    and values are rounded only when they are returned or cast. Unsigned types
    become signless, and `rt.unsigned` marks the arguments and results that had
    one.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::tensor::TensorDialect",
    "::mlir::scull::plan::PlanDialect", "::mlir::scull::rt::RTDialect"];
}

def ScullImportTosaPass : Pass<"scull-import-tosa", "::mlir::ModuleOp"> {
  let summary = "Lower TOSA to linalg, with upstream's passes";
  let description = "A module that has no TOSA op stays as it is.";
}

def ScullImportTMTensorPass
    : Pass<"scull-import-tm-tensor", "::mlir::ModuleOp"> {
  let summary = "Map torch-mlir's attention, scan, sort and scatter to Scull's ops";
  let description = "A module that has no op of `tm_tensor` stays as it is.";
  let dependentDialects = ["::mlir::scull::ScullDialect"];
}

def ScullLegalizeLinalgPass
    : Pass<"scull-legalize-linalg", "::mlir::func::FuncOp"> {
  let summary = "Reduce other compilers' linalg to what the planner takes";
  let description = [{
    A convolution or a pool, named or generic, is lowered as Scull's own is, with
    the padding before it. Padding, joins and arithmetic on tensors become
    slices and generics. A maximum that keeps its index becomes plain
    reductions, and any other irregular reduction a loop. In a body, a branch
    becomes a `select`, a `tensor.extract` a masked read, and the rarer math
    functions formulas in the commoner ones. Assertions, and the bounds of each
    read, become checks that fail the call. [Linalg](linalg.md) has the rules.
  }];
  let options = [
    Option<"advanced", "advanced", "bool", "true",
           "Whether the target has more than maps and reductions">];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect", "::mlir::scull::ScullDialect",
    "::mlir::scull::plan::PlanDialect", "::mlir::scull::rt::RTDialect"];
}

def ScullShareMathPass : Pass<"scull-share-math", "::mlir::ModuleOp"> {
  let summary = "Call one copy of long math code instead of repeating it";
  let description = [{
    Each function becomes tens or hundreds of ops. Where those of one block
    would add up to more than the limit, the block calls a single copy of each.
    In other blocks a sine or a cosine is expanded in place, and calls only for
    huge angles. That keeps the time to compile linear, and changes no bit of a
    result.
  }];
  let options = [
    Option<"limit", "limit", "int64_t", "4000",
           "The ops that the math functions of a block may expand to">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def ScullExpandMathPass : Pass<"scull-expand-math"> {
  let summary = "Expand math functions and bf16 conversions into arithmetic";
  let description = [{
    Works on scalars and vectors of f32 and f64. Left alone, LLVM would call the
    C library once for each lane. Integer division is guarded, so that it cannot
    trap.
  }];
  let options = [
    Option<"halves", "halves", "bool", "false",
           "Expand f16 conversions too, for a device that lacks the type">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

#endif // SCULL_CONVERSION_PASSES_TD
