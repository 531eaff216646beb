//===- Profilers.h - Tell perf and gdb about JIT code -----------*- C++ -*-===//

#ifndef SCULL_LIB_COMPILER_JIT_PROFILERS_H
#define SCULL_LIB_COMPILER_JIT_PROFILERS_H

#include "llvm/ExecutionEngine/Orc/LLJIT.h"

namespace mlir::scull {

/// Makes `jit` name its functions to a debugger that is attached, and to perf
/// and any later debugger if SCULL_PROFILE is set.
llvm::Error announceKernels(llvm::orc::LLJIT &jit);

} // namespace mlir::scull

#endif // SCULL_LIB_COMPILER_JIT_PROFILERS_H
