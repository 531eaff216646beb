//===- Support.h - What the runtime's tests share ---------------*- C++ -*-===//

#ifndef SCULL_TEST_RUNTIME_SUPPORT_H
#define SCULL_TEST_RUNTIME_SUPPORT_H

#include "scull/Runtime/Compiled.h"
#include "gtest/gtest.h"

#include <functional>
#include <memory>
#include <vector>

namespace scull::test {

constexpr DLDataType kI32 = {kDLInt, 32, 1};

struct Deleter {
  void operator()(DLManagedTensor *tensor) const { tensor->deleter(tensor); }
};
using Owned = std::unique_ptr<DLManagedTensor, Deleter>;

template <typename T>
T *toPointer(int64_t word) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): words are how pointers travel.
  return reinterpret_cast<T *>(word);
}

/// Calls a function with no arguments and no results, whose code is `body`.
inline ScullStatus callBody(const std::function<void(ScullFrame *)> &body) {
  static thread_local const std::function<void(ScullFrame *)> *current;
  current = &body;
  ScullFunction function = {
      [](ScullFrame *frame, const int64_t *) { (*current)(frame); }};
  return scullCall(&function, nullptr, 0, nullptr, 0);
}

using Task = std::function<void(int64_t task, void *scratch)>;

inline void launch(ScullFrame *frame, int64_t tasks, const Task &task,
                   int64_t scratchBytes = 0, int64_t cycles = INT64_MAX) {
  int64_t word = reinterpret_cast<intptr_t>(&task);
  scullRtLaunch(
      frame,
      [](const int64_t *words, int64_t index, void *scratch) {
        (*toPointer<const Task>(words[0]))(index, scratch);
      },
      &word, tasks, cycles, scratchBytes);
}

inline ScullStatus runTasks(int64_t tasks, const Task &task,
                            int64_t scratchBytes = 0) {
  return callBody(
      [&](ScullFrame *frame) { launch(frame, tasks, task, scratchBytes); });
}

inline testing::AssertionResult
failsWith(ScullStatus status, ScullStatus wanted, std::string_view words) {
  std::string_view message = scullGetErrorMessage();
  if (status == wanted && message.find(words) != std::string_view::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ": " << message;
}

} // namespace scull::test

#endif // SCULL_TEST_RUNTIME_SUPPORT_H
