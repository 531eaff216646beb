//===- Parallel.cpp - Threads for a compile -------------------------------===//

#include "scull/Support/Parallel.h"

#include "scull/Runtime/Runtime.h"
#include "scull/Support/Tool.h"

#include <csignal>

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

using namespace mlir;
using namespace mlir::scull;

/// Under `ulimit -v` or `ulimit -d`, a compile that fits on one thread must not
/// fail for the stack and the heap that each other reserves.
static bool hasRoomFor(size_t helpers) {
  auto isLimited = [](int resource) {
    rlimit limit = {};
    return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
  };
  if (!isLimited(RLIMIT_AS) && !isLimited(RLIMIT_DATA))
    return true;
  constexpr size_t kSpareBytes = 1 << 30, kBytesPerHelper = 256 << 20;
  size_t bytes = kSpareBytes + helpers * kBytesPerHelper;
  void *block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return block != MAP_FAILED && munmap(block, bytes) == 0;
}

CompileThreads::CompileThreads(MLIRContext *context, size_t jobs)
    : context(context) {
  // A bad SCULL_NUM_THREADS is for a call to report.
  int32_t threads = 1;
  if (jobs < 2 || context->isMultithreadingEnabled() ||
      scullGetNumThreads(&threads))
    return;
  count = std::min<size_t>(threads, jobs);
  while (count > 1 && !hasRoomFor(count - 1))
    count /= 2;
  if (count > 1)
    context->setThreadPool(*this);
}

CompileThreads::~CompileThreads() {
  if (count > 1)
    context->disableMultithreading();
}

void CompileThreads::asyncEnqueue(llvm::unique_function<void()> task,
                                  llvm::ThreadPoolTaskGroup *) {
  // A task's own tasks would find every thread taken.
  if (isAtWork)
    return task();
  tasks.push_back(std::move(task));
}

namespace {
struct Work {
  void drain() {
    for (size_t index = next++; index < tasks.size(); index = next++)
      tasks[index]();
  }

  MutableArrayRef<llvm::unique_function<void()>> tasks;
  std::atomic<size_t> next = 0;
  const CrashNote *notes = CrashNote::getInnermost();
};
} // namespace

static void *help(void *shared) {
  auto &work = *static_cast<Work *>(shared);
  pthread_setname_np(pthread_self(), "scull-compiler");
  CrashNote::setInnermost(work.notes);
  // For a tool's handler of crashes, should the stack be what has run out.
  constexpr size_t kStackBytes = 1 << 20;
  auto stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
  stack_t alternate = {.ss_sp = stack.get(), .ss_size = kStackBytes}, old;
  sigaltstack(&alternate, &old);
  work.drain();
  sigaltstack(&old, nullptr);
  return nullptr;
}

void CompileThreads::wait() {
  if (isAtWork || tasks.empty())
    return;
  isAtWork = true;
  Work work = {tasks};
  // Signals are for the host's threads, except the faults that a helper has.
  sigset_t blocked, old;
  sigfillset(&blocked);
  for (int fault : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &old);
  SmallVector<pthread_t> helpers;
  for (pthread_t thread; helpers.size() + 1 < tasks.size() &&
                         pthread_create(&thread, nullptr, help, &work) == 0;)
    helpers.push_back(thread);
  pthread_sigmask(SIG_SETMASK, &old, nullptr);
  work.drain();
  for (pthread_t thread : helpers)
    pthread_join(thread, nullptr);
  tasks.clear();
  isAtWork = false;
}
