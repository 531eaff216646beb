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
