//===- Runtime.h - Call compiled functions ----------------------*- C -*-===//
//
// The runtime needs only the C library. Nothing in it aborts: every failure is
// a status. All functions may be called from many threads at once, and but for
// a GPU's in a child after `fork`. This header is not stable: ABI.h is.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_RUNTIME_RUNTIME_H
#define SCULL_RUNTIME_RUNTIME_H

#include "scull/Runtime/ABI.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using): this header is C.

/// The state of one call.
typedef struct ScullFrame ScullFrame;

/// The kernels of a function that runs on a GPU.
typedef struct ScullDeviceCode ScullDeviceCode;

typedef struct ScullFunction {
  void (*code)(ScullFrame *frame, const int64_t *words);
  int32_t numArguments, numResults;
  const ScullTensorType *arguments, *results;
  /// Null for the CPU.
  ScullDeviceCode *device;
  /// Points to null, until a call succeeds and leaves there what it has
  /// computed from the fixed arguments. The owner frees that with its deleter.
  /// If this is null itself, each call computes it again.
  DLManagedTensor **kept;
  /// A model's arguments that follow those of each call. They are dense, and
  /// their sizes are known.
  int32_t numWeights;
  const DLTensor *weights;
  /// Where each call leaves its temporaries for the next, as for `kept`. If
  /// this is null itself, they go back to the pool.
  DLManagedTensor **arena;
} ScullFunction;

/// Gives `bytes` on a CUDA GPU, aligned to 16, or null. The host frees them
/// after the call, in the order of the call's stream.
typedef struct ScullAllocator {
  void *(*allocate)(void *host, int32_t device, int64_t bytes);
  void *host;
} ScullAllocator;

// NOLINTEND(modernize-use-using)

/// The cause of this thread's last failure.
const char *scullGetErrorMessage(void);

/// Calls `function`. Arguments may have any strides and are never written to;
/// one that is not dense is copied first. The caller owns the
/// results and frees each with its deleter. On failure there are none.
ScullStatus scullCall(const ScullFunction *function, const DLTensor *arguments,
                      int32_t numArguments, DLManagedTensor **results,
                      int32_t numResults);

/// The same, except that a result whose entry of `destinations` is not null is
/// written there, and its entry of `results` is null. A destination is dense
/// and aligned. It may overlap an argument only where the compiler allows it.
ScullStatus scullCallInto(const ScullFunction *function,
                          const DLTensor *arguments, int32_t numArguments,
                          const DLTensor *const *destinations,
                          DLManagedTensor **results, int32_t numResults);

/// Runs no kernel, but describes each result as a dense tensor and leaves its
/// `data` alone. On entry its `shape` has room for `ndim` sizes. Its `strides`
/// will point to constants of the runtime's. The arguments' `data` is not
/// needed.
ScullStatus scullGetResultShapes(const ScullFunction *function,
                                 const DLTensor *arguments,
                                 int32_t numArguments, DLTensor *results,
                                 int32_t numResults);

/// Allocates a dense tensor whose elements are not set.
ScullStatus scullAllocate(const ScullTensorType *type,
                          DLManagedTensor **tensor);

/// Allocates a dense tensor with the elements of `source`.
ScullStatus scullCopy(const DLTensor *source, DLManagedTensor **tensor);

/// Fails if `bytes` more would not fit in memory, even after
/// `scullTrimMemory`.
ScullStatus scullCheckMemory(int64_t bytes);

/// Returns the freed buffers that are kept for reuse to the system. An
/// allocation does so before it fails.
void scullTrimMemory(void);

/// Makes `scullTrimMemory` trim `library` too, which must stay loaded.
ScullStatus scullAdoptPools(const ScullLibrary *library);

/// Sets how many threads a call may use. 0 restores the default, which is
/// SCULL_NUM_THREADS or else the CPUs that the process may use.
ScullStatus scullSetNumThreads(int32_t count);
ScullStatus scullGetNumThreads(int32_t *count);

/// Makes calls run on the host's threads instead of Scull's, since two pools
/// that spin on the same cores ruin both. Null restores Scull's, and so does
/// `fork` in the child.
void scullLendThreads(ScullParallelFor parallelFor, void *host);

/// Sets the CUDA stream of this thread's calls. Null is the default stream.
///
/// If an argument of a CUDA function is on a GPU, so are its results, and the
/// call returns once its checks of values have passed and its work is queued.
/// Otherwise it copies both ways and waits.
void scullSetStream(void *stream);

/// Sets where this thread's CUDA calls get their temporaries. A null function
/// restores Scull's pool.
void scullSetAllocator(ScullAllocator allocator);
ScullAllocator scullGetAllocator(void);

/// Waits for the kernels that are queued, and unloads them. No call of them may
/// be running.
void scullReleaseDeviceCode(ScullDeviceCode *code);

/// Makes `library` use the threads that this runtime uses, as many of them, and
/// this thread's stream.
ScullStatus scullShareSettings(const ScullLibrary *library);

#ifdef __cplusplus
} // extern "C"
#endif

#endif // SCULL_RUNTIME_RUNTIME_H
