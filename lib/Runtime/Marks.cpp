//===- Marks.cpp - Tell a profiler which kernel runs ----------------------===//

#include "scull/Runtime/Marks.h"

#include <utility>

static thread_local ScullMarkObserver current = {};

ScullMarkObserver scullSetMarkObserver(ScullMarkObserver observer) {
  return std::exchange(current, observer);
}

void scullRtMark(int64_t kernel) {
  if (current.notify)
    current.notify(current.context, kernel);
}
