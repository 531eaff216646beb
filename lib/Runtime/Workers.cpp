//===- Workers.cpp - Scull's own threads ----------------------------------===//
//
// The caller posts its job and starts on it at once. Workers join if they are
// in time, so it never waits for one that has not started.
//
//===----------------------------------------------------------------------===//

#include "Workers.h"

#include <atomic>
#include <chrono>
#include <csignal>
#include <new>

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace std::chrono;

/// Long enough to bridge the gap between the calls of a loop.
constexpr auto kSpinTime = 200us;
/// About what it costs to wake a worker. Shorter jobs leave sleepers alone.
constexpr auto kWakeTime = 60us;
constexpr int64_t kWakeCycles = 200'000;

/// `steady_clock` would need the C++ library.
static nanoseconds now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

/// Returns whether `isDone` came true within `kSpinTime`.
template <typename Condition>
static bool spinUntil(Condition isDone) {
  for (auto end = now() + kSpinTime; now() < end;) {
    for (int round = 0; round < 256; ++round) {
      if (isDone())
        return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
    sched_yield();
  }
  return false;
}

static void futex(std::atomic<uint32_t> &word, int operation, uint32_t value) {
  syscall(SYS_futex, &word, operation, value, nullptr, nullptr, 0);
}

/// Linux may wake a worker on its waker's CPU, and then leave the two to take
/// turns there for as long as both keep busy.
static void moveAwayFrom(int cpu) {
  // Where all CPUs are taken, moving again and again would only cost time.
  constexpr auto kPause = 2ms;
  static thread_local nanoseconds lastMove = {};
  cpu_set_t allowed;
  if (cpu < 0 || sched_getcpu() != cpu || now() - lastMove < kPause ||
      sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
    return;
  lastMove = now();
  cpu_set_t others = allowed;
  CPU_CLR(cpu, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0)
    sched_setaffinity(0, sizeof(allowed), &allowed);
}

namespace {
struct Job {
  int64_t threads, cycles;
  void (*work)(void *);
  void *context;
};

class Pool {
public:
  /// A child of `fork` has none of the workers, so it starts a new pool.
  static Pool &get() {
    static constinit Pool pool;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
      pthread_atfork(nullptr, nullptr, [] { new (&pool) Pool; });
    });
    return pool;
  }

  void run(Job &job) {
    // With the workers taken, a second caller does best to work alone.
    if (busy.test_and_set(std::memory_order_acquire))
      return job.work(job.context);
    callerCpu.store(sched_getcpu(), std::memory_order_relaxed);
    current = &job;
    seats = job.threads - 1;
    ++epoch;
    if (workers - sleepers >= job.threads - 1)
      job.work(job.context);
    else
      runWithSleepers(job);
    current = nullptr;
    while (!spinUntil([&] { return helpers == 0; }))
      usleep(20);
    busy.clear(std::memory_order_release);
  }

private:
  /// Short jobs add up, if they come so fast that a worker would stay awake.
  /// They are timed, since an estimate cannot know what is in the cache.
  void runWithSleepers(const Job &job) {
    nanoseconds start = now();
    if (start - unaidedEnd > kSpinTime)
      unaidedTime = {};
    if (job.cycles >= kWakeCycles || unaidedTime >= kWakeTime) {
      unaidedTime = {};
      wake(job.threads - 1);
      return job.work(job.context);
    }
    job.work(job.context);
    unaidedEnd = now();
    unaidedTime += unaidedEnd - start;
  }

  void wake(int64_t count) {
    futex(epoch, FUTEX_WAKE_PRIVATE, count);
    if (workers >= count)
      return;
    // Signals are for the host's threads, except the faults that a worker has.
    sigset_t blocked, old;
    sigfillset(&blocked);
    for (int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE})
      sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &old);
    auto serve = [](void *self) -> void * {
      static_cast<Pool *>(self)->serve();
    };
    // With fewer threads than were asked for, the job only takes longer.
    for (pthread_t thread;
         workers < count && !pthread_create(&thread, nullptr, serve, this);
         ++workers)
      pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &old, nullptr);
  }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "scull-worker");
    while (true) {
      moveAwayFrom(callerCpu.load(std::memory_order_relaxed));
      uint32_t seen = epoch;
      bool isSeated = seats-- > 0;
      if (isSeated) {
        ++helpers;
        if (Job *job = current)
          job->work(job->context);
        --helpers;
      }
      if (isSeated && spinUntil([&] { return epoch != seen; }))
        continue;
      ++sleepers;
      futex(epoch, FUTEX_WAIT_PRIVATE, seen);
      --sleepers;
    }
  }

  std::atomic_flag busy;
  int64_t workers = 0;
  /// Of the latest run of jobs that found workers asleep.
  nanoseconds unaidedTime = {}, unaidedEnd = {};
  /// Counts the jobs that have been posted.
  alignas(64) std::atomic<uint32_t> epoch = 0;
  std::atomic<Job *> current = nullptr;
  std::atomic<int> callerCpu = -1;
  /// How many more workers may join the job, and how many are in it.
  std::atomic<int64_t> seats = 0, helpers = 0;
  std::atomic<int64_t> sleepers = 0;
};
} // namespace

void scullRunOnWorkers1(int32_t threads, int64_t cycles, void (*work)(void *),
                        void *context) {
  Job job = {threads, cycles, work, context};
  Pool::get().run(job);
}
