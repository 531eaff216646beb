//===- RT.h - The rt dialect ------------------------------------*- C++ -*-===//

#ifndef SCULL_DIALECT_RT_IR_RT_H
#define SCULL_DIALECT_RT_IR_RT_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::scull::rt {

/// Marks a bufferised entry function, and holds the type that it had on
/// tensors.
constexpr StringLiteral kSignatureAttr = "rt.signature";
/// The name that an entry function had before it got its symbol.
constexpr StringLiteral kEntryNameAttr = "rt.name";
/// Marks a function that `rt.launch` runs.
constexpr StringLiteral kKernelAttr = "rt.kernel";
/// Marks a function that stands for equal sweeps, until it is inlined again.
constexpr StringLiteral kSweepAttr = "rt.sweep";
/// Marks an argument that has the same elements on every call. An entry
/// function in the LLVM dialect has it itself, with a list of such arguments.
constexpr StringLiteral kFixedAttr = "scull.fixed";
/// Gives an argument or a result the name that users know it by.
constexpr StringLiteral kNameAttr = "scull.name";
/// The symbol of the `ScullDeviceCode` of a program that runs on a GPU.
constexpr StringLiteral kDeviceCodeSymbol = "scull_device_code";
/// How results, temporaries and scratch memory are aligned, in bytes.
constexpr int64_t kAlignment = 64;

/// Whether `function` is past the stages that work on tensors.
inline bool isLowered(Operation *function) {
  return function->hasAttr(kSignatureAttr) || function->hasAttr(kKernelAttr) ||
         function->hasAttr(kSweepAttr);
}

/// The symbol of the entry function `name` in generated code. The prefix keeps
/// users' names apart from those of the runtime and the C library.
std::string getEntrySymbol(StringRef name);

} // namespace mlir::scull::rt

#include "scull/Dialect/RT/IR/RTDialect.h.inc"

#define GET_OP_CLASSES
#include "scull/Dialect/RT/IR/RTOps.h.inc"

#endif // SCULL_DIALECT_RT_IR_RT_H
