//===- Product.h - A block's tile of a contraction --------------*- C++ -*-===//
//
// The block takes a few terms at a time. It copies its part of each factor to
// shared memory, from where each thread multiplies its own rows and columns.
// Meanwhile the next terms are on their way from global memory.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_TARGET_GPU_PRODUCT_H
#define SCULL_LIB_TARGET_GPU_PRODUCT_H

#include "ThreadTile.h"

namespace mlir::scull::simt {

/// Gives the thread's elements of the product of `info`, summed over part
/// `split` of so many `splits` of the terms. `views` has the two factors, and
/// `outer` what the phase uses of the sweep's body.
SmallVector<Value> buildProduct(ImplicitLocOpBuilder &builder,
                                const SweepInfo &info, ThreadTile &tile,
                                ArrayRef<View> views, const IRMapping &outer,
                                Size split, Size splits);

} // namespace mlir::scull::simt

#endif // SCULL_LIB_TARGET_GPU_PRODUCT_H
