//===- Progress.cpp - Show how far a long compile has come ----------------===//

#include "scull/Support/Progress.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/FormatVariadic.h"

#include <condition_variable>
#include <csignal>
#include <mutex>

#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

using namespace mlir;
using namespace mlir::scull;
using namespace std::chrono_literals;

constexpr auto kQuietTime = 2s;
constexpr auto kTimeBetweenDraws = 100ms;
constexpr size_t kWidestLine = 79;

static thread_local Progress *current = nullptr;
/// The process whose compile has the terminal, since a fork inherits this.
static std::atomic<pid_t> owner = 0;
static std::atomic<size_t> shownColumns = 0;

Progress::Progress() : outer(std::exchange(current, this)) {}

Progress::~Progress() { current = outer; }

Progress *Progress::getCurrent() { return current; }

// Spaces serve on any terminal, as an escape sequence would not.
void ProgressLine::erase() {
  size_t columns = shownColumns.exchange(0);
  if (columns == 0)
    return;
  std::array<char, kWidestLine + 2> blank;
  blank.fill(' ');
  blank[0] = blank[columns + 1] = '\r';
  std::ignore = write(STDERR_FILENO, blank.data(), columns + 2);
}

static void draw(std::string line) {
  // A job in the background must not write over the shell's prompt.
  if (pid_t front = tcgetpgrp(STDERR_FILENO); front > 0 && front != getpgrp())
    return;
  // A line that wraps cannot be rewritten.
  winsize size = {};
  size_t widest = kWidestLine;
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    widest = std::min<size_t>(widest, size.ws_col - 1);
  line.resize(std::min(std::max(line.size(), shownColumns.load()), widest),
              ' ');
  shownColumns = line.size();
  line.insert(0, "\r");
  std::ignore = write(STDERR_FILENO, line.data(), line.size());
}

/// A thread of its own draws the line, since one pass may take long.
class ProgressLine::Ticker {
public:
  explicit Ticker(MLIRContext *context) {
    auto run = [](void *self) -> void * {
      static_cast<Ticker *>(self)->tick();
      return nullptr;
    };
    // Signals are for the host's threads.
    sigset_t blocked, old;
    sigfillset(&blocked);
    pthread_sigmask(SIG_BLOCK, &blocked, &old);
    hasStarted = pthread_create(&thread, nullptr, run, this) == 0;
    pthread_sigmask(SIG_SETMASK, &old, nullptr);
    if (context)
      watcher.emplace(context, [this](Diagnostic &) {
        std::scoped_lock lock(mutex);
        erase();
        nextDraw = Clock::now() + kQuietTime;
        return failure();
      });
  }

  ~Ticker() {
    {
      std::scoped_lock lock(mutex);
      hasEnded = true;
    }
    ended.notify_one();
    if (hasStarted)
      pthread_join(thread, nullptr);
    erase();
  }

  void setStep(StringRef text) {
    std::scoped_lock lock(mutex);
    step = text;
    if (step.empty())
      erase();
  }

private:
  using Clock = std::chrono::steady_clock;

  void tick() {
    std::unique_lock lock(mutex);
    while (!ended.wait_until(lock, Clock::time_point(nextDraw),
                             [&] { return hasEnded; })) {
      Clock::time_point now = Clock::now();
      if (now < nextDraw)
        continue;
      if (!step.empty())
        draw(llvm::formatv("Scull is compiling, {0} s: {1}", (now - start) / 1s,
                           step));
      nextDraw = now + kTimeBetweenDraws;
    }
  }

  std::mutex mutex;
  std::condition_variable ended;
  Clock::time_point start = Clock::now(), nextDraw = start + kQuietTime;
  std::string step;
  bool hasStarted = false, hasEnded = false;
  pthread_t thread = {};
  std::optional<ScopedDiagnosticHandler> watcher;
};

ProgressLine::ProgressLine(MLIRContext *context) {
  if (pid_t self = getpid();
      isatty(STDERR_FILENO) && owner.exchange(self) != self)
    ticker = std::make_unique<Ticker>(context);
}

ProgressLine::~ProgressLine() {
  if (!ticker)
    return;
  ticker.reset();
  owner = 0;
}

void ProgressLine::report(StringRef step) {
  if (ticker)
    ticker->setStep(step);
}
