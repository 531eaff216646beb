//===- Compiled.h - What compiled code calls --------------------*- C++ -*-===//
//
// One function for each op of the rt dialect. After the first failure in a
// frame they do nothing.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_RUNTIME_COMPILED_H
#define SCULL_RUNTIME_COMPILED_H

#include "scull/Runtime/Runtime.h"

namespace scull::runtime {
class Driver;
struct LoadedCode;
} // namespace scull::runtime

extern "C" {

struct ScullDeviceCode {
  /// One of the two functions below.
  scull::runtime::Driver *(*getDriver)();
  /// Followed by a zero.
  const char *image;
  int64_t imageBytes, numDispatches;
  /// What `scullRtKeep` is asked for.
  int64_t keptBytes;
  /// Has an f for each fixed argument, and a - for each other.
  const char *fixed;
  /// The runtime's, and null at first.
  scull::runtime::LoadedCode *loaded;
};
scull::runtime::Driver *scullRtCuda();
scull::runtime::Driver *scullRtOpenCL();

using ScullKernel = void (*)(const int64_t *words, int64_t task, void *scratch);

void *scullRtResult(ScullFrame *frame, int64_t index, const int64_t *shape);
void *scullRtArena(ScullFrame *frame, int64_t bytes);
/// Gives the memory of all kept buffers, whose size is the same in each call.
void *scullRtKeep(ScullFrame *frame, int64_t bytes);
int64_t scullRtIsFirst(ScullFrame *frame);
void scullRtLaunch(ScullFrame *frame, ScullKernel kernel, const int64_t *words,
                   int64_t tasks, int64_t cycles, int64_t scratchBytes);
/// `kinds` has a p for each word that is an address, and an i for each other.
void scullRtDispatch(ScullFrame *frame, int64_t number, const char *kernel,
                     const char *kinds, const int64_t *words, int64_t blocks,
                     int64_t threads);
void *scullRtUpload(ScullFrame *frame, const void *const *source,
                    int64_t bytes);
void scullRtRequire(ScullFrame *frame, int64_t holds, const char *message,
                    const int64_t *values);
/// `words` has the addresses of the count and of the value, which it
/// overwrites, and then the sizes.
void scullRtCheck(ScullFrame *frame, const char *message, int64_t *words);
/// Whether the byte at the address `*mask` is set, and the call goes on.
/// `mask` may be null.
int64_t scullRtTest(ScullFrame *frame, const char *const *mask);
/// `buffers` has the source and then the target.
void scullRtCopy(ScullFrame *frame, char *const *buffers, int64_t bytes);

} // extern "C"

#endif // SCULL_RUNTIME_COMPILED_H
