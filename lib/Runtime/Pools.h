//===- Pools.h - Give freed memory back before failing ----------*- C++ -*-===//
//
// A process has pools of freed buffers for the host and for each device, in
// each copy of the runtime. Any of them may hold what another one lacks.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_RUNTIME_POOLS_H
#define SCULL_LIB_RUNTIME_POOLS_H

#include "scull/Runtime/Runtime.h"

#include <atomic>
#include <cstddef>

namespace scull::runtime {

/// A copy of the runtime.
struct PoolOwner {
  void (*trim)();
  PoolOwner *next;
};

/// Makes this copy's pools known to the others, before they hold anything.
void announcePools();
/// Empties this copy's pools alone.
void trimOwnPools();

/// Repeats a `request` that runs out of memory, with all pools empty. The
/// caller holds none of the runtime's locks.
template <typename Request>
ScullStatus retryAfterTrim(Request request) {
  if (ScullStatus status = request(); status != SCULL_OUT_OF_MEMORY)
    return status;
  scullTrimMemory();
  return request();
}

/// The same for `malloc`.
void *allocateBytes(size_t bytes);

} // namespace scull::runtime

/// Each compiled library exports this list as a weak symbol, so that all which
/// a program links share it. It must never change under this name.
extern "C" std::atomic<scull::runtime::PoolOwner *> scullPoolOwners1;

#endif // SCULL_LIB_RUNTIME_POOLS_H
