//===- Workers.h - Scull's own threads --------------------------*- C++ -*-===//

#ifndef SCULL_LIB_RUNTIME_WORKERS_H
#define SCULL_LIB_RUNTIME_WORKERS_H

#include <cstdint>

/// As a `ScullParallelFor`, for work that would take one core about `cycles`.
///
/// Each compiled library exports this as a weak symbol, so that all which a
/// program links share one pool. It must never change under this name.
extern "C" void scullRunOnWorkers1(int32_t threads, int64_t cycles,
                                   void (*work)(void *), void *context);

#endif // SCULL_LIB_RUNTIME_WORKERS_H
