//===- RuntimeCalls.h - The calling convention of CPU code ------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_CPU_RUNTIMECALLS_H
#define SCULL_LIB_TARGET_CPU_RUNTIMECALLS_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::scull::cpu {

/// Gives entry functions and kernels the signatures of
/// scull/Runtime/Compiled.h, and turns rt ops into calls of the functions that
/// it declares.
LogicalResult lowerRuntimeCalls(ModuleOp module,
                                const LLVMTypeConverter &converter);

} // namespace mlir::scull::cpu

#endif // SCULL_LIB_TARGET_CPU_RUNTIMECALLS_H
