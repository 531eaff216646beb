//===- Pools.cpp - Give freed memory back before failing ------------------===//

#include "Pools.h"

#include "Device.h"

#include <pthread.h>

using namespace scull::runtime;

std::atomic<PoolOwner *> scullPoolOwners1 = nullptr;

/// No library is ever unloaded, so the list only grows.
static void add(PoolOwner *owner) {
  owner->next = scullPoolOwners1;
  while (!scullPoolOwners1.compare_exchange_weak(owner->next, owner))
    continue;
}

void scull::runtime::announcePools() {
  static constinit PoolOwner own = {trimOwnPools, nullptr};
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { add(&own); });
}

void scull::runtime::trimOwnPools() {
  trimHost();
  trimDevices();
}

ScullStatus scullAdoptPools(const ScullLibrary *library) {
  void *memory = allocateBytes(sizeof(PoolOwner));
  if (!memory)
    return fail(SCULL_OUT_OF_MEMORY, "out of memory");
  add(new (memory) PoolOwner{library->trimMemory, nullptr});
  return SCULL_OK;
}

void scullTrimMemory() {
  for (PoolOwner *owner = scullPoolOwners1; owner; owner = owner->next)
    owner->trim();
}

void *scull::runtime::allocateBytes(size_t bytes) {
  if (void *memory = std::malloc(bytes))
    return memory;
  scullTrimMemory();
  return std::malloc(bytes);
}
