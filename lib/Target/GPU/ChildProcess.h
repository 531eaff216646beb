//===- ChildProcess.h - Compute bytes in a forked process -------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_GPU_CHILDPROCESS_H
#define SCULL_LIB_TARGET_GPU_CHILDPROCESS_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <string>

namespace mlir::scull::simt {

/// What `work` returns. Nothing else that it does reaches this process, and a
/// crash in it is an error.
llvm::Expected<std::string>
runInChild(llvm::function_ref<llvm::Expected<std::string>()> work);

} // namespace mlir::scull::simt

#endif // SCULL_LIB_TARGET_GPU_CHILDPROCESS_H
