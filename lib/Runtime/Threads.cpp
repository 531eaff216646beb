//===- Threads.cpp - Run a kernel's tasks ---------------------------------===//
//
// The caller posts its job and starts on it at once. Workers join if they are
// in time, so it never waits for one that has not started.
//
//===----------------------------------------------------------------------===//

#include "Threads.h"

#include "Memory.h"
#include "Status.h"
#include "System.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <string_view>
#include <thread>

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace scull::runtime;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Long enough to bridge the gap between the calls of a loop.
constexpr auto kSpinTime = 200us;
/// About what it costs to wake a worker. Shorter jobs leave sleepers alone.
constexpr auto kWakeTime = 60us;
/// A job with this many tasks is long, with no need to time one.
constexpr int64_t kManyTasks = 32;

/// Returns whether `isDone` came true within `kSpinTime`.
template <typename Condition>
static bool spinUntil(Condition isDone) {
  for (auto end = Clock::now() + kSpinTime; Clock::now() < end;) {
    for (int round = 0; round < 256; ++round) {
      if (isDone())
        return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
    std::this_thread::yield();
  }
  return false;
}

static void futex(std::atomic<uint32_t> &word, int operation, uint32_t value) {
  syscall(SYS_futex, &word, operation, value, nullptr, nullptr, 0);
}

/// Null if there is no memory for it.
static char *getScratch(int64_t bytes) {
  static thread_local Buffer scratch;
  Neighbours neighbours;
  if (!scratch.data() || scratch.size() < bytes)
    scratch.allocate(bytes, neighbours);
  return scratch.data();
}

namespace {
struct Job {
  /// Runs tasks until none are left, or `limit` of them.
  void work(int64_t limit = INT64_MAX) {
    char *scratch = getScratch(scratchBytes);
    int64_t begin = next.load(std::memory_order_relaxed);
    while (scratch && begin < tasks && limit > 0) {
      // Long runs first, for the prefetcher; short ones last, to end together.
      int64_t count =
          std::clamp<int64_t>((tasks - begin) / (2 * threads), 1, limit);
      if (!next.compare_exchange_weak(begin, begin + count))
        continue;
      for (int64_t task = begin; task < begin + count; ++task)
        kernel(words, task, scratch);
      limit -= count;
      begin = next.load(std::memory_order_relaxed);
    }
#if defined(__x86_64__)
    // Orders the stores that went around the cache.
    __builtin_ia32_sfence();
#endif
  }

  /// Rounds as the caller does, or a result would depend on who computed it.
  void help() {
    femode_t own;
    fegetmode(&own);
    fesetmode(&mode);
    work();
    fesetmode(&own);
  }

  ScullKernel kernel;
  const int64_t *words;
  int64_t tasks, scratchBytes, threads;
  femode_t mode;
  alignas(64) std::atomic<int64_t> next = 0;
};

class Pool {
public:
  /// A child of `fork` has none of the workers, so it starts a new pool.
  static Pool &get() {
    static Pool *pool = [] {
      pthread_atfork(nullptr, nullptr, [] { new (&get()) Pool; });
      return new Pool;
    }();
    return *pool;
  }

  void run(Job &job) {
    // With the workers taken, a second caller does best to work alone.
    if (busy.test_and_set(std::memory_order_acquire))
      return job.work();
    current = &job;
    seats = job.threads - 1;
    ++epoch;
    if (isWorthWaking(job))
      wake(job.threads - 1);
    job.work();
    current = nullptr;
    while (!spinUntil([&] { return helpers == 0; }))
      std::this_thread::sleep_for(20us);
    busy.clear(std::memory_order_release);
  }

private:
  bool isWorthWaking(Job &job) const {
    if (workers - sleepers >= job.threads - 1)
      return false;
    if (job.tasks >= kManyTasks || job.tasks == job.threads)
      return true;
    auto start = Clock::now();
    job.work(1);
    return (Clock::now() - start) * (job.tasks - job.next - 1) > kWakeTime;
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
      uint32_t seen = epoch;
      bool isSeated = seats-- > 0;
      if (isSeated) {
        ++helpers;
        if (Job *job = current)
          job->help();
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
  /// Counts the jobs that have been posted.
  alignas(64) std::atomic<uint32_t> epoch = 0;
  std::atomic<Job *> current = nullptr;
  /// How many more workers may join the job, and how many are in it.
  std::atomic<int64_t> seats = 0, helpers = 0;
  std::atomic<int64_t> sleepers = 0;
};

struct Lender {
  ScullParallelFor parallelFor;
  void *host;
};
} // namespace

static std::atomic<int32_t> threadCount = 0;
static std::atomic<const Lender *> lender = nullptr;

ScullStatus scullSetNumThreads(int32_t count) {
  if (count < 0 || count > SCULL_MAX_THREADS)
    return fail(SCULL_INVALID_ARGUMENT,
                "the number of threads must be from 1 to %d, but is %d",
                SCULL_MAX_THREADS, count);
  threadCount = count;
  return SCULL_OK;
}

ScullStatus scullGetNumThreads(int32_t *count) {
  *count = threadCount;
  if (*count)
    return SCULL_OK;
  return guard([&] {
    const char *setting = std::getenv("SCULL_NUM_THREADS");
    std::string_view text = setting ? setting : "";
    if (text.empty())
      *count = std::min<int32_t>(countUsableCpus(), SCULL_MAX_THREADS);
    else if (std::from_chars(text.begin(), text.end(), *count).ptr !=
                 text.end() ||
             *count < 1 || *count > SCULL_MAX_THREADS)
      return fail(
          SCULL_INVALID_ARGUMENT,
          "SCULL_NUM_THREADS must be a number from 1 to %d, but is '%s'",
          SCULL_MAX_THREADS, setting);
    return scullSetNumThreads(*count);
  });
}

void scullLendThreads(ScullParallelFor parallelFor, void *host) {
  // The host's threads do not exist in a child of `fork`.
  [[maybe_unused]] static int registered =
      pthread_atfork(nullptr, nullptr, [] { lender = nullptr; });
  // A call in flight may still be using the old record, so it is never freed.
  lender = parallelFor ? new (std::nothrow) Lender{parallelFor, host} : nullptr;
}

ScullStatus scull::runtime::runTasks(ScullKernel kernel, const int64_t *words,
                                     int64_t tasks, int64_t scratchBytes) {
  if (tasks <= 0)
    return SCULL_OK;
  int32_t threads = 0;
  if (ScullStatus status = scullGetNumThreads(&threads))
    return status;
  // A worker with no scratch memory stays out, so the caller must have its own.
  if (!getScratch(scratchBytes))
    return SCULL_OUT_OF_MEMORY;
  Job job = {kernel, words, tasks, scratchBytes,
             std::min<int64_t>(tasks, threads)};
  if (job.threads > 1) {
    fegetmode(&job.mode);
    if (const Lender *host = lender)
      host->parallelFor(
          host->host, static_cast<int32_t>(job.threads),
          [](void *context) { static_cast<Job *>(context)->help(); }, &job);
    else
      Pool::get().run(job);
  }
  job.work();
  return SCULL_OK;
}
