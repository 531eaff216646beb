//===- ChildProcess.cpp - Compute bytes in a forked process ---------------===//

#include "ChildProcess.h"

#include "scull/Support/Text.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/ErrorHandling.h"

#include <csignal>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace mlir::scull;

namespace {
/// Precedes the bytes. The child's exit status will not do, since a host that
/// ignores SIGCHLD loses it.
struct Reply {
  size_t size;
  bool isError;
};
} // namespace

[[noreturn]] static void reply(int file, llvm::StringRef bytes, bool isError) {
  Reply header{bytes.size(), isError};
  _exit(pwrite(file, bytes.data(), bytes.size(), sizeof header) !=
            static_cast<ssize_t>(bytes.size()) ||
        pwrite(file, &header, sizeof header, 0) != sizeof header);
}

llvm::Expected<std::string>
simt::runInChild(llvm::function_ref<llvm::Expected<std::string>()> work) {
  int file = memfd_create("scull-reply", MFD_CLOEXEC);
  llvm::scope_exit closeFile([&] { close(file); });
  pid_t child = file < 0 ? -1 : fork();
  if (child < 0)
    return makeError("cannot start the code generator: {0}",
                     llvm::sys::StrError());
  if (child == 0) {
    // The parent's handlers would remove its files.
    for (int fault : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP})
      std::signal(fault, SIG_DFL);
    llvm::remove_fatal_error_handler();
    llvm::install_fatal_error_handler(
        [](void *file, const char *reason, bool) {
          reply(*static_cast<int *>(file), reason, /*isError=*/true);
        },
        &file);
    llvm::Expected<std::string> bytes = work();
    if (!bytes)
      reply(file, llvm::toString(bytes.takeError()), /*isError=*/true);
    reply(file, *bytes, /*isError=*/false);
  }
  llvm::sys::RetryAfterSignal(-1, waitpid, child, nullptr, 0);

  Reply header{};
  bool hasReply =
      pread(file, &header, sizeof header, 0) == sizeof header && header.size;
  std::string bytes(hasReply ? header.size : 0, '\0');
  if (!hasReply || pread(file, bytes.data(), bytes.size(), sizeof header) !=
                       static_cast<ssize_t>(bytes.size()))
    return makeError("the code generator crashed");
  if (header.isError)
    return makeError("{0}", bytes);
  return bytes;
}
