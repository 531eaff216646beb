//===- Interrupts.cpp - Let the host stop long work -----------------------===//

#include "scull/Runtime/Interrupts.h"

#include <atomic>
#include <cstdint>
#include <ctime>

/// A check may have to wait for a lock of the host's, such as Python's.
constexpr int64_t kMillisecondsBetweenChecks = 100;

static std::atomic<int (*)()> hostCheck = nullptr;

void scullSetInterruptCheck(int (*check)()) { hostCheck = check; }

bool scullIsInterrupted() {
  auto *check = hostCheck.load(std::memory_order_relaxed);
  if (!check)
    return false;
  static thread_local int64_t next = 0;
  timespec time;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  if (now < next)
    return false;
  next = now + kMillisecondsBetweenChecks;
  return check() != 0;
}
