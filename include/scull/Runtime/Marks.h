//===- Marks.h - Tell a profiler which kernel runs --------------*- C++ -*-===//

#ifndef SCULL_RUNTIME_MARKS_H
#define SCULL_RUNTIME_MARKS_H

#include <cstdint>

extern "C" {

struct ScullMarkObserver {
  void (*notify)(void *context, int64_t kernel);
  void *context;
};

/// Sets who hears the marks of this thread's calls, and gives the one before.
ScullMarkObserver scullSetMarkObserver(ScullMarkObserver observer);

/// What `rt.mark` calls.
void scullRtMark(int64_t kernel);

} // extern "C"

#endif // SCULL_RUNTIME_MARKS_H
