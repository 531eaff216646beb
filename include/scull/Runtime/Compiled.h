//===- Compiled.h - What compiled code calls --------------------*- C++ -*-===//
//
// One function for each op of the rt dialect. After the first failure in a
// frame they do nothing.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_RUNTIME_COMPILED_H
#define SCULL_RUNTIME_COMPILED_H

#include "scull/Runtime/Runtime.h"

extern "C" {

using ScullKernel = void (*)(const int64_t *words, int64_t task, void *scratch);

void *scullRtResult(ScullFrame *frame, int64_t index, const int64_t *shape);
void *scullRtArena(ScullFrame *frame, int64_t bytes);
void scullRtLaunch(ScullFrame *frame, ScullKernel kernel, const int64_t *words,
                   int64_t tasks, int64_t cycles, int64_t scratchBytes);
void scullRtRequire(ScullFrame *frame, int64_t holds, const char *message,
                    const int64_t *values);

} // extern "C"

#endif // SCULL_RUNTIME_COMPILED_H
