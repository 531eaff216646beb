//===- SPIRVIntegers.h - Integer ops that OpenCL gets wrong -----*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_GPU_SPIRVINTEGERS_H
#define SCULL_LIB_TARGET_GPU_SPIRVINTEGERS_H

#include "llvm/IR/Module.h"

namespace mlir::scull::simt {

/// Rewrites the ops that LLVM's SPIR-V generator or a driver would refuse, or
/// would compute wrongly.
void rewriteIntegersForSPIRV(llvm::Module &module);

} // namespace mlir::scull::simt

#endif // SCULL_LIB_TARGET_GPU_SPIRVINTEGERS_H
