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
#include <array>
#include <atomic>
#include <cfenv>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <utility>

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
constexpr int64_t kWakeCycles = 200'000;
/// Beyond this many threads, several start on the same share of a job.
constexpr int64_t kMaxShares = 64;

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

/// Orders the stores that went around the cache.
static void finishStores() {
#if defined(__x86_64__)
  __builtin_ia32_sfence();
#endif
}

namespace {
/// Each thread starts on the same share of every job, so that it finds in its
/// own cache what it touched last time. Then it helps with the other shares.
class Job {
public:
  Job(ScullKernel kernel, const int64_t *words, int64_t tasks, int64_t cycles,
      int64_t scratchBytes, int64_t threads)
      : cycles(cycles), threads(threads), kernel(kernel), words(words),
        scratchBytes(scratchBytes), numShares(std::min(threads, kMaxShares)) {
    fegetmode(&mode);
    for (int64_t index = 0; index < numShares; ++index) {
      shares[index].next.store(tasks * index / numShares,
                               std::memory_order_relaxed);
      shares[index].end = tasks * (index + 1) / numShares;
    }
  }

  /// Runs tasks until none are left.
  void work(int64_t firstShare = 0) {
    char *scratch = getScratch(scratchBytes);
    for (int64_t index = 0; scratch && index < numShares; ++index)
      drain(shares[(firstShare + index) % numShares], scratch);
    finishStores();
  }

  /// Rounds as the caller does, or a result would depend on who computed it.
  void help() {
    if (pthread_equal(pthread_self(), caller))
      return work();
    static std::atomic<int64_t> helpers = 0;
    static thread_local const int64_t number = helpers++;
    femode_t own;
    fegetmode(&own);
    fesetmode(&mode);
    work(1 + number % (numShares - 1));
    fesetmode(&own);
  }

  const int64_t cycles, threads;

private:
  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  void drain(Share &share, char *scratch) {
    int64_t begin = share.next.load(std::memory_order_relaxed);
    while (begin < share.end) {
      // Long runs first, for the prefetcher; short ones last, to end together.
      int64_t end = begin + std::max<int64_t>((share.end - begin) / 4, 1);
      if (!share.next.compare_exchange_weak(begin, end))
        continue;
      for (; begin < end; ++begin)
        kernel(words, begin, scratch);
    }
  }

  ScullKernel kernel;
  const int64_t *words;
  int64_t scratchBytes, numShares;
  pthread_t caller = pthread_self();
  femode_t mode;
  std::array<Share, kMaxShares> shares;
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
  /// Short jobs add up, if they come so fast that a worker would stay awake.
  bool isWorthWaking(const Job &job) {
    if (workers - sleepers >= job.threads - 1)
      return false;
    Clock::time_point now = Clock::now();
    if (now - std::exchange(lastUnaided, now) > kSpinTime)
      unaidedCycles = 0;
    unaidedCycles += std::min(job.cycles, kWakeCycles);
    if (unaidedCycles < kWakeCycles)
      return false;
    unaidedCycles = 0;
    return true;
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
  /// Of the latest run of jobs that found workers asleep.
  Clock::time_point lastUnaided;
  int64_t unaidedCycles = 0;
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
                                     int64_t tasks, int64_t cycles,
                                     int64_t scratchBytes) {
  if (tasks <= 0)
    return SCULL_OK;
  int32_t threads = 0;
  if (ScullStatus status = scullGetNumThreads(&threads))
    return status;
  // A worker with no scratch memory stays out, so the caller must have its own.
  char *scratch = getScratch(scratchBytes);
  if (!scratch)
    return SCULL_OUT_OF_MEMORY;
  threads = static_cast<int32_t>(std::min<int64_t>(tasks, threads));
  if (threads == 1) {
    for (int64_t task = 0; task < tasks; ++task)
      kernel(words, task, scratch);
    finishStores();
    return SCULL_OK;
  }
  Job job(kernel, words, tasks, cycles, scratchBytes, threads);
  const Lender *host = lender;
  if (!host) {
    Pool::get().run(job);
    return SCULL_OK;
  }
  host->parallelFor(
      host->host, threads,
      [](void *context) { static_cast<Job *>(context)->help(); }, &job);
  job.work();
  return SCULL_OK;
}
