//===- Compiling.cpp - Compiles that Python can stop and survive ----------===//

#include "Compiling.h"

#include "Dispatcher.h"
#include "Gil.h"
#include "scull/Compiler/ResourceGuard.h"
#include "scull/Runtime/Interrupts.h"
#include "scull/Support/ChildProcess.h"
#include "scull/Support/Headroom.h"
#include "llvm/ADT/ScopeExit.h"

#include <atomic>

#include <pthread.h>
#include <unistd.h>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::python;
using Work = function_ref<LogicalResult(Program)>;
using Verdict = ResourceGuard::Verdict;

/// LLVM takes under half a second for so many.
constexpr int64_t kMostOpsInProcess = 16'000;

/// A child would inherit the locks of LLVM that another thread holds. Both rise
/// only under the GIL, which also keeps tracing out of a fork.
static std::atomic<int> threadsCompiling = 0, threadsForking = 0;

static void waitUntilZero(const std::atomic<int> &count) {
  constexpr useconds_t kPause = 1000;
  while (count > 0) {
    {
      ReleasedGil released;
      usleep(kPause);
    }
    if (PyErr_CheckSignals() != 0)
      throw nb::python_error();
  }
}

static llvm::Error runOnCopy(Trace &trace, ResourceGuard *guard, Work work) {
  return trace.attempt([&] {
    auto module = trace.getFunction()->getParentOfType<ModuleOp>();
    if (guard && failed(guard->check(module)))
      return failure();
    FailureOr<Program> program = Program::create(module.clone());
    return failed(program) ? failure() : work(std::move(*program));
  });
}

static llvm::Error runHere(Trace &trace, ResourceGuard *guard, Work work) {
  waitUntilZero(threadsForking);
  ++threadsCompiling;
  ReleasedGil released;
  llvm::scope_exit leave([] { --threadsCompiling; });
  return runOnCopy(trace, guard, work);
}

void python::useProgram(Trace &trace, int64_t bytes, Work work) {
  constexpr int64_t kBaseBytes = 4 << 20, kBytesPerOp = 512;
  llvm::Error error =
      checkHeadroom(kBaseBytes + bytes + trace.countOps() * kBytesPerOp);
  if (error || (error = runHere(trace, nullptr, work)))
    raise("ScullError", std::move(error));
}

void python::compileProgramHere(Trace &trace, Work work) {
  ResourceGuard guard;
  if (llvm::Error error = runHere(trace, &guard, work))
    raise(guard.getVerdict() == Verdict::OutOfMemory ? "OutOfMemoryError"
                                                     : "ScullError",
          std::move(error));
}

/// Gives false if the program needs a child.
static bool tryHere(Trace &trace, Work work) {
  ResourceGuard guard(kMostOpsInProcess);
  llvm::Error error = runHere(trace, &guard, work);
  if (!error)
    return true;
  if (guard.getVerdict() != Verdict::TooLarge &&
      guard.getVerdict() != Verdict::OutOfMemory)
    raise("ScullError", std::move(error));
  llvm::consumeError(std::move(error));
  return false;
}

std::string
python::compileProgram(Trace &trace,
                       function_ref<FailureOr<std::string>(Program)> work) {
  FailureOr<std::string> bytes;
  auto keep = [&](Program program) {
    return LogicalResult(bytes = work(std::move(program)));
  };
  if (tryHere(trace, keep))
    return std::move(*bytes);

  {
    ++threadsForking;
    llvm::scope_exit leave([] { --threadsForking; });
    waitUntilZero(threadsCompiling);
  }
  ChildProcess child([&]() -> llvm::Expected<std::string> {
    if (llvm::Error error = runOnCopy(trace, nullptr, keep))
      return error;
    return std::move(*bytes);
  });
  // A limit on processes is no reason to refuse a compile.
  if (!child.hasStarted()) {
    compileProgramHere(trace, keep);
    return std::move(*bytes);
  }
  llvm::Expected<std::string> result = [&] {
    ReleasedGil released;
    return child.finish();
  }();
  if (!result)
    raise("ScullError", result.takeError());
  return std::move(*result);
}

void python::watchSignals() {
  pthread_atfork(nullptr, nullptr,
                 [] { threadsCompiling = threadsForking = 0; });
  scullSetInterruptCheck([]() -> int {
    // Python runs its handlers only on the main thread.
    if (gettid() != getpid())
      return 0;
    nb::gil_scoped_acquire acquired;
    return PyErr_Occurred() || PyErr_CheckSignals() != 0;
  });
}
