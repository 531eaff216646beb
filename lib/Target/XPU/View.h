//===- View.h - Flat buffers, and strided parts of them ---------*- C++ -*-===//
//
// Inside a kernel every buffer is flat, and every part of one is a single
// memref.reinterpret_cast of it.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_TARGET_XPU_VIEW_H
#define SCULL_LIB_TARGET_XPU_VIEW_H

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/XPU/IR/XPU.h"
#include "scull/Support/Loops.h"
#include "scull/Target/Common/View.h"

namespace mlir::scull::xpu {

using namespace device;

/// `buffer`, which is dense and belongs to the host, as a kernel sees it.
inline Value castToGlobal(ImplicitLocOpBuilder &b, Value buffer) {
  Value flat = View::dense(buffer, 0, countElements(b, buffer)).materialize(b);
  auto type = cast<MemRefType>(flat.getType());
  flat = memref::CastOp::create(
      b, MemRefType::get(ShapedType::kDynamic, type.getElementType()), flat);
  return memref::MemorySpaceCastOp::create(
      b,
      getFlatType(ShapedType::kDynamic, type.getElementType(), Space::Global),
      flat);
}

/// Builds a phase that sets all of `target` to the combiner's identity.
inline void buildReset(ImplicitLocOpBuilder &b, Value target,
                       plan::Combiner combiner) {
  auto type = cast<MemRefType>(target.getType());
  plan::buildPhase(b, {}, {target, b.getMultiDimIdentityMap(type.getRank())},
                   plan::Combiner::assign,
                   [&](ImplicitLocOpBuilder &body, ValueRange) -> Value {
                     return arith::ConstantOp::create(
                         body,
                         plan::getIdentity(combiner, type.getElementType()));
                   });
}

} // namespace mlir::scull::xpu

#endif // SCULL_LIB_TARGET_XPU_VIEW_H
