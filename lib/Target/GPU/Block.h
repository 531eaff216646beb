//===- Block.h - What the threads of a block do together --------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_GPU_BLOCK_H
#define SCULL_LIB_TARGET_GPU_BLOCK_H

#include "Tiling.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::scull::simt {

/// The shared memory that one kernel may use for its transposed inputs and
/// its factors.
constexpr int64_t kMostStagedBytes = 20 << 10;

/// A thread's part of a reduction.
struct Term {
  Value *value;
  plan::Combiner combiner;
};

/// Every thread of the block must reach what this builds.
class ThreadBlock {
public:
  /// The builder stands at the start of the body of `launch`.
  ThreadBlock(ImplicitLocOpBuilder &builder, gpu::LaunchOp launch,
              int64_t threads, int64_t warp)
      : thread(builder, launch.getThreadIds().x), threads(threads), b(builder),
        launch(launch), warp(warp) {}

  /// Combines each term over the threads whose numbers differ only in `bits`.
  /// All of those get the same result.
  void allReduce(ArrayRef<Term> terms, int64_t bits);

  Value allocateShared(Type element, int64_t count);

  const Size thread;
  const int64_t threads;

private:
  Value shuffle(Value value, int64_t bit);
  void reduceThroughMemory(ArrayRef<Term> terms, int64_t bits);

  ImplicitLocOpBuilder &b;
  gpu::LaunchOp launch;
  int64_t warp;
  /// The shared memory through which words of 32 and of 64 bits are exchanged.
  DenseMap<Type, Value> exchanges;
};

/// A whole buffer of the host, as kernels see it: flat, and in global memory.
Value viewAsGlobal(ImplicitLocOpBuilder &b, Value buffer);

/// Leaves the builder inside the launch.
gpu::LaunchOp buildLaunch(ImplicitLocOpBuilder &b, Size blocks,
                          int64_t threads);

/// In halves, so that the rounding error grows with the logarithm of the count.
Value combinePairwise(ImplicitLocOpBuilder &b, plan::Combiner combiner,
                      ArrayRef<Value> values);

} // namespace mlir::scull::simt

#endif // SCULL_LIB_TARGET_GPU_BLOCK_H
