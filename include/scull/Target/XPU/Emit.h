//===- Emit.h - A lowered program as sources for XTDK -----------*- C++ -*-===//

#ifndef SCULL_TARGET_XPU_EMIT_H
#define SCULL_TARGET_XPU_EMIT_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "scull/Support/SourceFile.h"
#include "scull/Target/XPU/Hardware.h"

namespace mlir::scull::xpu {

/// How the functions and files of a program called `name` start.
std::string getSymbolPrefix(StringRef name);

/// A file for each kernel that `entry` launches, a launcher with a C header,
/// the headers that they include, and a Makefile.
FailureOr<std::vector<SourceFile>>
emitSources(func::FuncOp entry, StringRef name, const Hardware &target);

} // namespace mlir::scull::xpu

#endif // SCULL_TARGET_XPU_EMIT_H
