/*===- ABI.h - The C interface of compiled libraries --------------*- C -*-===*\
|*                                                                            *|
|* Every header that scull-compile writes starts with these definitions.      *|
|*                                                                            *|
\*===----------------------------------------------------------------------===*/

#ifndef SCULL_RUNTIME_ABI_H
#define SCULL_RUNTIME_ABI_H

#include <stdint.h>

#if !defined(DLPACK_DLPACK_H_) && defined(__has_include)
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, performance-enum-size): this header is C. */

#ifndef DLPACK_DLPACK_H_
/* What Scull needs of DLPack, for programs that do not have its header. */
typedef enum {
  kDLCPU = 1,
  kDLCUDA = 2,
  kDLCUDAHost = 3,
  kDLOpenCL = 4
} DLDeviceType;
enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLBfloat = 4 };
typedef struct {
  DLDeviceType device_type;
  int32_t device_id;
} DLDevice;
typedef struct {
  uint8_t code, bits;
  uint16_t lanes;
} DLDataType;
typedef struct {
  void *data;
  DLDevice device;
  int32_t ndim;
  DLDataType dtype;
  /* Strides count elements. Null means dense, in row-major order. */
  int64_t *shape, *strides;
  uint64_t byte_offset;
} DLTensor;
typedef struct DLManagedTensor {
  DLTensor dl_tensor;
  void *manager_ctx;
  void (*deleter)(struct DLManagedTensor *self);
} DLManagedTensor;
#endif

/* A later version only appends statuses, and fields of ScullLibrary. */
enum { SCULL_ABI_VERSION = 1 };
/* DLPack's type code for masks, which its older headers lack. */
enum { SCULL_DL_BOOL = 6 };
enum { SCULL_MAX_THREADS = 1024 };

typedef enum ScullStatus {
  SCULL_OK = 0,
  /* A wrong count, type, shape or layout, or sizes that break a rule of the
     program. */
  SCULL_INVALID_ARGUMENT = 1,
  SCULL_OUT_OF_MEMORY = 2,
  /* The code needs instructions that this CPU lacks. */
  SCULL_UNSUPPORTED_CPU = 3,
  /* The code is for a GPU, and there is no driver or no device. */
  SCULL_NO_DEVICE = 4,
  SCULL_DEVICE_ERROR = 5,
  /* An element, such as a label, breaks a rule of the program. No argument has
     been overwritten, and the results are undefined. */
  SCULL_OUT_OF_RANGE = 6,
  /* The host's check has stopped the call. The results are undefined. */
  SCULL_INTERRUPTED = 7,
  /* The file of a model's weights is missing, or is not this library's. */
  SCULL_NO_WEIGHTS = 8
} ScullStatus;

typedef struct ScullTensorType {
  DLDataType dtype;
  int32_t rank;
  /* A negative size stands for any size. */
  const int64_t *shape;
} ScullTensorType;

/* Runs `work(context)` on up to `threads` threads, and returns when all that
   started have finished. Running it once, on the calling thread, is enough. */
typedef void (*ScullParallelFor)(void *host, int32_t threads,
                                 void (*work)(void *context), void *context);

/* All that a library offers. Its header declares the first six functions by
 * name. */
typedef struct ScullLibrary {
  int32_t abiVersion;
  /* Of the function that was compiled. */
  const char *name;
  int32_t numArguments, numResults;
  const ScullTensorType *arguments, *results;
  /* Where its kernels run. */
  DLDeviceType device;

  ScullStatus (*shapes)(const DLTensor *arguments, int32_t numArguments,
                        DLTensor *results, int32_t numResults);
  ScullStatus (*run)(const DLTensor *arguments, int32_t numArguments,
                     const DLTensor *results, int32_t numResults);
  ScullStatus (*call)(const DLTensor *arguments, int32_t numArguments,
                      DLManagedTensor **results, int32_t numResults);
  const char *(*error)(void);
  ScullStatus (*setThreads)(int32_t count);
  void (*setStream)(void *stream);
  /* Makes calls run on the host's threads. Null restores the library's own. */
  void (*lendThreads)(ScullParallelFor parallelFor, void *host);
  /* Returns the freed buffers that are kept for reuse to the system. */
  void (*trimMemory)(void);
} ScullLibrary;

/* What a library has from a model. Those of Scull 0.1 do not have this. */
typedef struct ScullModel {
  /* A name that the program lacks is empty. */
  const char *const *argumentNames, *const *resultNames;
  /* The file of its weights, without a folder, or null if it has none. */
  const char *weightsFile;
  ScullStatus (*openWeights)(const char *path);
} ScullModel;

/* NOLINTEND(modernize-use-using, performance-enum-size) */

#ifdef __cplusplus
} /* extern "C" */
#endif

#endif /* SCULL_RUNTIME_ABI_H */
