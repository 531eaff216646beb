//===- MathPasses.h - Expand math for a target of LLVM ----------*- C++ -*-===//

#ifndef SCULL_TARGET_COMMON_MATHPASSES_H
#define SCULL_TARGET_COMMON_MATHPASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Pass/PassManager.h"
#include "scull/Conversion/Passes.h"

namespace mlir::scull {

/// Expands math functions, in place or in LLVM functions that many uses share.
inline void addMathPasses(OpPassManager &passes,
                          const ScullExpandMathPassOptions &options) {
  passes.addPass(createScullShareMathPass());
  passes.addNestedPass<func::FuncOp>(createScullExpandMathPass(options));
  passes.addNestedPass<LLVM::LLVMFuncOp>(createScullExpandMathPass(options));
}

} // namespace mlir::scull

#endif // SCULL_TARGET_COMMON_MATHPASSES_H
