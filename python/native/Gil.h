//===- Gil.h - Threads that outlive Python ----------------------*- C++ -*-===//
//
// Once Python is ending, it unwinds the stack of each daemon thread that asks
// for the GIL. That would run our destructors without the GIL, or end the
// process at a `noexcept`, so such a thread sleeps for good instead.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_PYTHON_NATIVE_GIL_H
#define SCULL_PYTHON_NATIVE_GIL_H

#include <nanobind/nanobind.h>

#include <cxxabi.h>

namespace mlir::scull::python {

[[noreturn]] void sleepForGood();

/// Runs `work`, during which Python may hand the GIL to another thread.
template <typename Work>
auto runPython(Work &&work) {
  try {
    return work();
  } catch (abi::__forced_unwind &) {
    sleepForGood();
  }
}

template <typename... Arguments>
nanobind::object callPython(nanobind::handle function,
                            Arguments &&...arguments) {
  return runPython(
      [&] { return function(std::forward<Arguments>(arguments)...); });
}

/// While this lasts, the process does not destroy its static objects.
class ReleasedGil {
public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil &) = delete;
  ~ReleasedGil();

private:
  PyThreadState *state;
};

void prepareForExit();

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_GIL_H
