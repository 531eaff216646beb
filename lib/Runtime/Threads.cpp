//===- Threads.cpp - Run a kernel's tasks ---------------------------------===//

#include "Threads.h"

#include "Device.h"
#include "Memory.h"
#include "Status.h"
#include "System.h"
#include "Workers.h"
#include "scull/Runtime/Interrupts.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <charconv>
#include <cstdlib>
#include <string_view>
#include <utility>

#include <pthread.h>

using namespace scull::runtime;

/// Beyond this many threads, several start on the same share of a job.
constexpr int64_t kMaxShares = 64;
/// A shorter job never asks whether it is interrupted.
constexpr int64_t kLeastWatchedCycles = 1 << 17;
/// The most that a thread takes at once, since the caller cannot ask while it
/// waits for the others to end.
constexpr int64_t kMostCyclesOfRun = 1 << 26;
/// A kernel that asks for more has sized its scratch for what it does not run.
constexpr int64_t kMostIdleScratchBytes = 4 << 20;

/// Null if there is no memory for it.
static char *getScratch(int64_t bytes) {
  // A thread-local destructor would need the C++ library.
  alignas(Buffer) static thread_local std::array<char, sizeof(Buffer)> place;
  static thread_local Buffer *scratch = nullptr;
  if (!scratch) {
    static pthread_key_t key;
    static bool hasKey = false;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
      hasKey = !pthread_key_create(&key, [](void *) {
        std::destroy_at(std::exchange(scratch, nullptr));
      });
    });
    scratch = new (place.data()) Buffer;
    if (hasKey)
      pthread_setspecific(key, scratch);
  }
  Neighbours neighbours;
  if (!scratch->data() || scratch->size() < bytes)
    scratch->allocate(bytes, neighbours);
  return scratch->data();
}

/// For the caller's thread, between two tasks. The host's check may itself run
/// a kernel, which can move the scratch memory.
static ScullStatus checkInterrupt(char *&scratch, int64_t bytes) {
  if (scullIsInterrupted())
    return fail(SCULL_INTERRUPTED, "interrupted");
  scratch = getScratch(bytes);
  return scratch ? SCULL_OK : SCULL_OUT_OF_MEMORY;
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
      : kernel(kernel), words(words), scratchBytes(scratchBytes),
        numShares(std::min(threads, kMaxShares)),
        longestRun(std::max<int64_t>(
            tasks / std::max<int64_t>(cycles / kMostCyclesOfRun, 1), 1)),
        isWatched(cycles >= kLeastWatchedCycles) {
    fegetmode(&mode);
    for (int64_t index = 0; index < numShares; ++index) {
      shares[index].next.store(tasks * index / numShares,
                               std::memory_order_relaxed);
      shares[index].end = tasks * (index + 1) / numShares;
    }
  }

  /// Runs tasks until none are left.
  void work(int64_t firstShare, bool watches) {
    char *scratch = getScratch(scratchBytes);
    for (int64_t index = 0; scratch && index < numShares; ++index)
      drain(shares[(firstShare + index) % numShares], scratch, watches);
    finishStores();
  }

  /// Rounds as the caller does, or a result would depend on who computed it.
  void help() {
    if (pthread_equal(pthread_self(), caller))
      return work(0, isWatched);
    static std::atomic<int64_t> helpers = 0;
    static thread_local const int64_t number = helpers++;
    femode_t own;
    fegetmode(&own);
    fesetmode(&mode);
    work(1 + number % (numShares - 1), /*watches=*/false);
    fesetmode(&own);
  }

  ScullStatus getStatus() const { return status; }

private:
  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  void drain(Share &share, char *&scratch, bool watches) {
    int64_t begin = share.next.load(std::memory_order_relaxed);
    while (begin < share.end) {
      // Long runs first, for the prefetcher; short ones last, to end together.
      int64_t end =
          begin + std::clamp<int64_t>((share.end - begin) / 4, 1, longestRun);
      if (!share.next.compare_exchange_weak(begin, end))
        continue;
      for (; begin < end; ++begin) {
        if (status.load(std::memory_order_relaxed))
          return;
        if (ScullStatus stop =
                watches ? checkInterrupt(scratch, scratchBytes) : SCULL_OK) {
          status = stop;
          return;
        }
        kernel(words, begin, scratch);
      }
    }
  }

  ScullKernel kernel;
  const int64_t *words;
  int64_t scratchBytes, numShares, longestRun;
  bool isWatched;
  std::atomic<ScullStatus> status = SCULL_OK;
  pthread_t caller = pthread_self();
  femode_t mode;
  std::array<Share, kMaxShares> shares;
};

struct Lender {
  ScullParallelFor parallelFor;
  void *host;
  const Lender *earlier;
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
  const char *setting = std::getenv("SCULL_NUM_THREADS");
  std::string_view text = setting ? setting : "";
  if (text.empty())
    *count = std::min<int32_t>(countUsableCpus(), SCULL_MAX_THREADS);
  else if (std::from_chars(text.begin(), text.end(), *count).ptr !=
               text.end() ||
           *count < 1 || *count > SCULL_MAX_THREADS)
    return fail(SCULL_INVALID_ARGUMENT,
                "SCULL_NUM_THREADS must be a number from 1 to %d, but is '%s'",
                SCULL_MAX_THREADS, setting);
  return scullSetNumThreads(*count);
}

void scullLendThreads(ScullParallelFor parallelFor, void *host) {
  // The host's threads do not exist in a child of `fork`.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    pthread_atfork(nullptr, nullptr, [] { lender = nullptr; });
  });
  if (const Lender *old = lender;
      old && old->parallelFor == parallelFor && old->host == host)
    return;
  // A call in flight may still be using the old record, so it is never freed.
  // The list tells a leak checker so.
  static std::atomic<const Lender *> all = nullptr;
  void *place = parallelFor ? std::malloc(sizeof(Lender)) : nullptr;
  lender = place ? all = new (place) Lender{parallelFor, host, all} : nullptr;
}

static void runOnThreads(int32_t threads, int64_t cycles, void (*work)(void *),
                         void *context) {
  const Lender *host = lender;
  if (!host)
    return scullRunOnWorkers1(threads, cycles, work, context);
  host->parallelFor(host->host, threads, work, context);
  // The host may have left the caller out, and it alone has scratch for sure.
  work(context);
}

ScullStatus scullShareSettings(const ScullLibrary *library) {
  int32_t threads = 0;
  if (ScullStatus status = scullGetNumThreads(&threads))
    return status;
  library->lendThreads(
      [](void *, int32_t count, void (*work)(void *), void *context) {
        runOnThreads(count, /*cycles=*/INT64_MAX, work, context);
      },
      nullptr);
  library->setStream(getStream());
  return library->setThreads(threads);
}

ScullStatus scull::runtime::runTasks(ScullKernel kernel, const int64_t *words,
                                     int64_t tasks, int64_t cycles,
                                     int64_t scratchBytes) {
  if (tasks <= 0) {
    // A library promises that a later call of no larger sizes allocates
    // nothing, and smaller sizes may give this kernel tasks.
    if (scratchBytes <= kMostIdleScratchBytes)
      getScratch(scratchBytes);
    return SCULL_OK;
  }
  int32_t threads = 0;
  if (ScullStatus status = scullGetNumThreads(&threads))
    return status;
  // A worker with no scratch memory stays out, so the caller must have its own.
  char *scratch = getScratch(scratchBytes);
  if (!scratch)
    return SCULL_OUT_OF_MEMORY;
  threads = static_cast<int32_t>(std::min<int64_t>(tasks, threads));
  if (threads == 1) {
    ScullStatus status = SCULL_OK;
    for (int64_t task = 0; task < tasks && !status; ++task) {
      kernel(words, task, scratch);
      if (cycles >= kLeastWatchedCycles)
        status = checkInterrupt(scratch, scratchBytes);
    }
    finishStores();
    return status;
  }
  Job job(kernel, words, tasks, cycles, scratchBytes, threads);
  runOnThreads(
      threads, cycles, [](void *self) { static_cast<Job *>(self)->help(); },
      &job);
  return job.getStatus();
}
