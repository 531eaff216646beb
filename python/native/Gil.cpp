//===- Gil.cpp - Threads that outlive Python ------------------------------===//

#include "Gil.h"

#include <atomic>
#include <thread>

#include <pthread.h>
#include <unistd.h>

using namespace mlir::scull;
using namespace mlir::scull::python;
using namespace std::chrono_literals;

static std::atomic<int> threadsAtWork = 0;

void python::sleepForGood() {
  while (true)
    pause();
}

ReleasedGil::ReleasedGil() {
  ++threadsAtWork;
  state = PyEval_SaveThread();
}

ReleasedGil::~ReleasedGil() {
  --threadsAtWork;
  runPython([&] { PyEval_RestoreThread(state); });
}

/// A compile needs LLVM's static objects, which `exit` destroys. Nobody wants
/// its code any more, so a long one is not waited for.
static void awaitWork() {
  auto deadline = std::chrono::steady_clock::now() + 500ms;
  while (threadsAtWork && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
  if (threadsAtWork)
    on_exit(
        [](int status, void *) {
          std::fflush(nullptr);
          _exit(status);
        },
        nullptr);
}

/// PyTorch, which a call uses, takes the GIL back in a `noexcept` function.
static void interceptTermination() {
  static std::thread::id endingThread = std::this_thread::get_id();
  static std::terminate_handler previous = std::set_terminate([] {
    if (!Py_IsInitialized() && !std::current_exception() &&
        std::this_thread::get_id() != endingThread)
      sleepForGood();
    previous();
  });
}

void python::prepareForExit() {
  nanobind::module_::import_("atexit").attr("register")(
      nanobind::cpp_function(interceptTermination));
  Py_AtExit(awaitWork);
  pthread_atfork(nullptr, nullptr, [] { threadsAtWork = 0; });
  // The unwinding of a thread is no exception of C++, so it comes as null.
  nanobind::register_exception_translator(
      [](const std::exception_ptr &exception, void *) {
        if (!exception)
          sleepForGood();
        std::rethrow_exception(exception);
      });
}
