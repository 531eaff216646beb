//===- XPU.h - The xpu dialect ----------------------------------*- C++ -*-===//

#ifndef SCULL_DIALECT_XPU_IR_XPU_H
#define SCULL_DIALECT_XPU_IR_XPU_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/IR/TypeUtilities.h"

#include "scull/Dialect/XPU/IR/XPUDialect.h.inc"
#include "scull/Dialect/XPU/IR/XPUEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "scull/Dialect/XPU/IR/XPUAttrs.h.inc"

namespace mlir::scull::xpu {

constexpr int64_t kLanes = 16;
constexpr int64_t kVectorBytes = 64;
constexpr int64_t kAllLanes = (1 << kLanes) - 1;
constexpr int64_t kMaxClusters = 255, kCoresInCluster = 64;

/// What the emitted source calls the value of an op, or a loop's counter.
constexpr StringLiteral kNameAttr = "xpu.name";

/// Nothing, unless `type` is a memref in one of the device's spaces.
std::optional<Space> getSpace(Type type);
MemRefType getFlatType(int64_t size, Type element, Space space);
bool isFlat(Type type);
/// Whether `array` is made of vectors, and so is aligned for them.
bool holdsVectors(MemRefType array);
/// The bytes that an element takes on the device.
int64_t getDeviceBytes(Type element);
bool isOnDevice(Operation *op);

} // namespace mlir::scull::xpu

#define GET_OP_CLASSES
#include "scull/Dialect/XPU/IR/XPUOps.h.inc"

#endif // SCULL_DIALECT_XPU_IR_XPU_H
