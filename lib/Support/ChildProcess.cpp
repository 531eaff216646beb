//===- ChildProcess.cpp - Compute bytes in another process ----------------===//

#include "scull/Support/ChildProcess.h"

#include "scull/Runtime/Interrupts.h"
#include "scull/Support/Headroom.h"
#include "scull/Support/Progress.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/ErrorHandling.h"

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace mlir::scull;
using llvm::sys::RetryAfterSignal;

namespace {
enum class Outcome : uint8_t { Success, Error, OutOfMemory, Crash, Step };

/// Precedes the bytes. The child's exit status will not do, since a host that
/// ignores SIGCHLD loses it.
struct Header {
  size_t size;
  Outcome outcome;
};
} // namespace

/// A child's end of the pipe, clear of what a program prints.
constexpr int kToParent = 3;

/// Signal handlers call it, so it must not allocate.
static void send(Outcome outcome, llvm::StringRef bytes) {
  // Several threads may fail at once, and the first has the last word.
  static std::atomic_flag isTaken;
  while (isTaken.test_and_set())
    sched_yield();
  Header header = {bytes.size(), outcome};
  for (llvm::StringRef rest :
       {llvm::StringRef(reinterpret_cast<char *>(&header), sizeof header),
        bytes}) {
    while (!rest.empty()) {
      ssize_t written = write(kToParent, rest.data(), rest.size());
      if (written < 0)
        _exit(1);
      rest = rest.drop_front(written);
    }
  }
  if (outcome == Outcome::Step)
    isTaken.clear();
}

[[noreturn]] static void reply(Outcome outcome, llvm::StringRef bytes = "") {
  send(outcome, bytes);
  _exit(0);
}

namespace {
struct ProgressToParent : Progress {
  void report(llvm::StringRef step) override {
    // A handler would wait for ever for the pipe that its own thread has.
    sigset_t blocked, old;
    sigfillset(&blocked);
    pthread_sigmask(SIG_BLOCK, &blocked, &old);
    send(Outcome::Step, step);
    pthread_sigmask(SIG_SETMASK, &old, nullptr);
  }
};
} // namespace

/// Replaces the parent's handlers, which would remove its files or run Python.
static void reportFailures() {
  scullSetInterruptCheck(nullptr);
  llvm::remove_fatal_error_handler();
  llvm::install_fatal_error_handler(
      [](void *, const char *reason, bool) { reply(Outcome::Error, reason); });
  llvm::remove_bad_alloc_error_handler();
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { reply(Outcome::OutOfMemory); });
  std::set_new_handler([] { reply(Outcome::OutOfMemory); });

  // The stack may be what cannot grow.
  static std::array<char, 1 << 16> stack;
  stack_t alternate = {.ss_sp = stack.data(), .ss_size = stack.size()};
  sigaltstack(&alternate, nullptr);
  struct sigaction action = {};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int signal) {
    if (isMemoryExhausted())
      reply(Outcome::OutOfMemory);
    reply(Outcome::Crash, sigdescr_np(signal));
  };
  // The parent decides what the others mean, such as a terminal's Ctrl-C.
  sigset_t blocked;
  sigfillset(&blocked);
  for (int fault : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP}) {
    sigaction(fault, &action, nullptr);
    sigdelset(&blocked, fault);
  }
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
}

/// Makes this the process that Linux ends when memory runs out, or when the
/// parent ends.
static void becomeExpendable() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  int score = open("/proc/self/oom_score_adj", O_WRONLY);
  std::ignore = write(score, "1000", 4);
  close(score);
}

// An exception must end the child, and not return it to the parent's code.
void ChildProcess::serve(Work work) noexcept {
  becomeExpendable();
  // One byte says that it has started. That fails if the parent has ended.
  if (write(kToParent, "", 1) != 1)
    _exit(1);
  reportFailures();
  ProgressToParent progress;
  errno = 0;
  llvm::Expected<std::string> bytes = work();
  if (bytes)
    reply(Outcome::Success, *bytes);
  llvm::Error error = bytes.takeError();
  if (isOutOfMemory(error))
    reply(Outcome::OutOfMemory);
  reply(Outcome::Error, llvm::toString(std::move(error)));
}

void ChildProcess::giveUp(const llvm::Twine &message) {
  reply(Outcome::Error, message.str());
}

ChildProcess::ChildProcess(Work work) {
  std::array<int, 2> ends = {-1, -1};
  child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0)
    problem = llvm::errnoAsErrorCode();
  if (child == 0) {
    close(ends[0]);
    dup2(ends[1], kToParent);
    serve(work);
  }
  replies = ends[0];
  close(ends[1]);
}

/// Gives 0 or the number of an error.
static int spawn(pid_t &child, llvm::ArrayRef<std::string> command, int input,
                 int toParent) {
  llvm::SmallVector<char *> words;
  for (const std::string &word : command)
    words.push_back(const_cast<char *>(word.c_str()));
  words.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, toParent, kToParent);
  for (int output : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&files, output, "/dev/null", O_WRONLY, 0);
  // A terminal's Ctrl-C is the parent's to heed, from the start.
  sigset_t blocked;
  sigfillset(&blocked);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  int error = posix_spawn(&child, words.front(), &files, &attributes,
                          words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

ChildProcess::ChildProcess(
    llvm::ArrayRef<std::string> command,
    llvm::function_ref<void(llvm::raw_ostream &)> writeInput) {
  int input = memfd_create("scull", MFD_CLOEXEC);
  std::array<int, 2> ends = {-1, -1};
  llvm::scope_exit closeOurCopies([&] {
    close(input);
    close(ends[1]);
  });
  if (input < 0 || pipe2(ends.data(), O_CLOEXEC) != 0) {
    problem = llvm::errnoAsErrorCode();
    return;
  }
  replies = ends[0];
  llvm::raw_fd_ostream out(input, /*shouldClose=*/false);
  writeInput(out);
  out.flush();
  problem = out.error();
  out.clear_error();
  if (!problem)
    problem = {spawn(child, command, input, ends[1]), std::generic_category()};
}

ChildProcess::~ChildProcess() {
  if (child > 0) {
    kill(child, SIGKILL);
    reap();
  }
  close(replies);
}

int ChildProcess::reap() {
  int status = 0;
  RetryAfterSignal(-1, waitpid, std::exchange(child, -1), &status, 0);
  return status;
}

llvm::Expected<std::string> ChildProcess::finish(llvm::StringRef worker) {
  constexpr int kMillisecondsBetweenChecks = 20;
  Header header = {};
  std::string bytes;
  bool isInterrupted = false;
  auto receive = [&](char *to, size_t size) {
    for (pollfd ready = {replies, POLLIN}; size > 0;) {
      isInterrupted = scullIsInterrupted();
      if (isInterrupted)
        return false;
      if (poll(&ready, 1, kMillisecondsBetweenChecks) <= 0)
        continue;
      ssize_t count = RetryAfterSignal(-1, read, replies, to, size);
      if (count <= 0)
        return false;
      to += count;
      size -= count;
    }
    return true;
  };
  char greeting = 0;
  if (!problem && !receive(&greeting, 1) && !isInterrupted)
    problem = std::make_error_code(std::errc::no_such_process);
  if (problem)
    return llvm::createStringError(problem, "cannot start the compiler: " +
                                                problem.message());
  bool isWhole = !isInterrupted;
  while (isWhole) {
    isWhole = receive(reinterpret_cast<char *>(&header), sizeof header);
    bytes.resize(isWhole ? header.size : 0);
    isWhole = isWhole && receive(bytes.data(), bytes.size());
    if (!isWhole || header.outcome != Outcome::Step)
      break;
    if (Progress *progress = Progress::getCurrent())
      progress->report(bytes);
  }
  if (isInterrupted)
    return makeError("interrupted");
  int status = reap();
  if (isWhole ? header.outcome == Outcome::OutOfMemory
              : WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
    return makeOutOfMemoryError("too little is left to compile this program");
  if (!isWhole || header.outcome == Outcome::Crash)
    return makeError("{0} crashed{1}", worker, isWhole ? ": " + bytes : "");
  if (header.outcome == Outcome::Error)
    return makeError("{0}", bytes);
  return bytes;
}
