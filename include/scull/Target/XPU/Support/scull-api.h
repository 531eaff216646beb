/* The types in the interface of every program that Scull emits for an XPU. */

#ifndef SCULL_API_H
#define SCULL_API_H

/* NOLINTBEGIN(modernize-use-using, performance-enum-size): this header is C. */

/* Dense, in row-major order. An f16 or a bf16 is its 16 bits, and a mask is a
   byte. `data` may be null where there are no elements. */
typedef struct ScullXpuTensor {
  void *data;
  int rank;
  long long shape[32];
} ScullXpuTensor;

/* These have the values that the vendor's operator library gives them. */
enum {
  SCULL_XPU_SUCCESS = 0,
  SCULL_XPU_INVALID_PARAMETER = 1,
  SCULL_XPU_RUNTIME_ERROR = 2,
  SCULL_XPU_NO_MEMORY = 3,
  SCULL_XPU_NOT_IMPLEMENTED = 4
};
/* An element, such as a label, breaks a rule of the program, and the results
   are undefined. This one is Scull's own. */
enum { SCULL_XPU_OUT_OF_RANGE = 100 };

typedef struct ScullXpuStatus {
  /* One of the above. */
  int status;
  /* What the runtime returned, or 0 if no call of it failed. */
  int code;
  /* The kernel that failed, or null. */
  const char *kernel;
  /* The cause, with the kernel, the code and its meaning. */
  char message[1024];
} ScullXpuStatus;

/* How a call uses the device. */
typedef struct ScullXpuContext {
  /* An XPUStream, or null. */
  void *stream;
  /* Gives a workspace in device memory, aligned to 64 bytes, or null. Free it
     after the call, in the order of the stream. Without this function a call
     allocates its own, and so waits before it ends. */
  void *(*allocate)(void *host, long long bytes);
  void *host;
  /* Whether to wait after each launch, which tells whose a fault is. */
  int waits;
  /* The vendor's library multiplies matrices in this context of its own, which
     must be on the stream. Without one, a call that needs it makes one, and so
     waits before it ends. */
  void *library;
  /* Points to null, until a call succeeds and leaves there device memory with
     the program's constants and what it has computed from fixed arguments. That
     call waits, and none may run beside it. Later calls upload nothing. Free it
     with xpu_free. If this is null itself, each call starts afresh. */
  void **kept;
} ScullXpuContext;

/* NOLINTEND(modernize-use-using, performance-enum-size) */

#endif /* SCULL_API_H */
