//===- Threads.h - Run a kernel's tasks -------------------------*- C++ -*-===//

#ifndef SCULL_LIB_RUNTIME_THREADS_H
#define SCULL_LIB_RUNTIME_THREADS_H

#include "scull/Runtime/Compiled.h"

namespace scull::runtime {

/// Runs each task once, and returns when all have finished.
ScullStatus runTasks(ScullKernel kernel, const int64_t *words, int64_t tasks,
                     int64_t cycles, int64_t scratchBytes);

} // namespace scull::runtime

#endif // SCULL_LIB_RUNTIME_THREADS_H
