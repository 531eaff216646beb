//===- Tool.cpp - What every command-line tool shares ---------------------===//

#include "scull/Support/Tool.h"

#include "scull/Support/Diagnostics.h"
#include "scull/Support/Headroom.h"
#include "scull/Support/Progress.h"
#include "scull/Support/Text.h"
#include "scull/Version.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/WithColor.h"

#include <atomic>
#include <csignal>
#include <cstring>

#include <unistd.h>

using namespace mlir;

static StringRef toolName;

static thread_local const scull::CrashNote *innermostNote = nullptr;

scull::CrashNote::CrashNote(std::function<std::string()> write)
    : write(std::move(write)), outer(std::exchange(innermostNote, this)) {}

scull::CrashNote::~CrashNote() { innermostNote = outer; }

const scull::CrashNote *scull::CrashNote::getInnermost() {
  return innermostNote;
}

void scull::CrashNote::setInnermost(const CrashNote *note) {
  innermostNote = note;
}

static void printLine(StringRef kind, StringRef text, StringRef detail = "") {
  for (StringRef part : {toolName, kind, text, detail, StringRef("\n")})
    if (write(STDERR_FILENO, part.data(), part.size()) < 0)
      break;
}

/// It runs in signal handlers, so only the notes may allocate, once all else is
/// done. Should that crash or hang, this is entered again.
[[noreturn]] static void die(StringRef reason, StringRef detail = "") {
  static thread_local bool isDying = false;
  if (std::exchange(isDying, true))
    _exit(1);
  // The first thread to fail speaks for all.
  static std::atomic_flag isTaken;
  while (isTaken.test_and_set())
    pause();
  scull::ProgressLine::erase();
  printLine(": error: ", reason, detail);
  llvm::sys::RunInterruptHandlers();
  std::signal(SIGALRM, [](int) { _exit(1); });
  alarm(10);
  for (const scull::CrashNote *note = innermostNote; note; note = note->outer)
    if (std::string text = note->write(); !text.empty())
      printLine(": note: ", text);
  _exit(1);
}

static void installLastResorts() {
  llvm::install_fatal_error_handler([](void *, const char *reason, bool) {
    die("internal error: ", reason);
  });
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { die("out of memory"); });
  std::set_new_handler([] { die("out of memory"); });
  // These come back from write() as errors.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
#if !LLVM_ADDRESS_SANITIZER_BUILD
  static std::array<char, 1 << 20> stack;
  stack_t alternate = {.ss_sp = stack.data(), .ss_size = stack.size()};
  sigaltstack(&alternate, nullptr);
  struct sigaction action = {};
  action.sa_flags = SA_ONSTACK | SA_NODEFER;
  action.sa_handler = [](int signal) {
    if (signal == SIGBUS)
      die("an input file was shortened or lost while it was in use");
    if (signal == SIGSEGV && scull::isMemoryExhausted())
      die("out of memory");
    die("internal error: ", sigdescr_np(signal));
  };
  for (int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP})
    sigaction(signal, &action, nullptr);
#endif
}

void scull::removeLibraryOptions() {
  for (auto &entry : llvm::to_vector(llvm::cl::getRegisteredOptions())) {
    if (entry.first == "help")
      entry.second->setDescription("Display available options");
    else if (entry.first != "h" && entry.first != "version")
      entry.second->removeArgument();
  }
}

LogicalResult scull::reportError(llvm::Error error) {
  if (!error)
    return success();
  ProgressLine::erase();
  llvm::WithColor::error(llvm::errs(), toolName)
      << abridge(llvm::toString(std::move(error))) << '\n';
  return failure();
}

void scull::reportNote(StringRef text) {
  llvm::WithColor::note(llvm::errs(), toolName) << text << '\n';
}

int scull::runTool(StringRef name, function_ref<LogicalResult()> body) {
  toolName = name;
  installLastResorts();
  llvm::cl::SetVersionPrinter([](raw_ostream &out) {
    out << toolName << " " SCULL_VERSION " (LLVM " LLVM_VERSION_STRING ")\n";
  });
  LogicalResult result = body();
  llvm::outs().flush();
  if (std::error_code code = llvm::outs().error()) {
    llvm::outs().clear_error();
    result = reportError(
        makeError("cannot write to standard output: {0}", code.message()));
  }
  return failed(result);
}
