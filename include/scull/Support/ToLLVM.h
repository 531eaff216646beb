//===- ToLLVM.h - What every conversion to LLVM ends with -------*- C++ -*-===//

#ifndef SCULL_SUPPORT_TOLLVM_H
#define SCULL_SUPPORT_TOLLVM_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::scull {

inline void finishConversion(Operation *module) {
  SmallVector<UnrealizedConversionCastOp> casts;
  module->walk([&](Operation *op) {
    if (auto cast = dyn_cast<UnrealizedConversionCastOp>(op))
      casts.push_back(cast);
    // Upstream promises that addresses only grow with their indices, which is
    // false for a reversed slice.
    else if (auto address = dyn_cast<LLVM::GEPOp>(op))
      address.setNoWrapFlags(LLVM::GEPNoWrapFlags::none);
    else if (auto sum = dyn_cast<LLVM::AddOp>(op))
      sum.setOverflowFlags(LLVM::IntegerOverflowFlags::none);
    else if (auto product = dyn_cast<LLVM::MulOp>(op))
      product.setOverflowFlags(LLVM::IntegerOverflowFlags::none);
  });
  reconcileUnrealizedCasts(casts);
}

} // namespace mlir::scull

#endif // SCULL_SUPPORT_TOLLVM_H
