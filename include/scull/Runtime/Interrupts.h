//===- Interrupts.h - Let the host stop long work ---------------*- C++ -*-===//

#ifndef SCULL_RUNTIME_INTERRUPTS_H
#define SCULL_RUNTIME_INTERRUPTS_H

extern "C" {

/// Makes long work call `check` about ten times a second, on the thread that
/// asked for the work, and fail once it gives anything but 0. Null undoes it.
void scullSetInterruptCheck(int (*check)(void));

/// Asks that check, unless this thread has just done so.
bool scullIsInterrupted();

} // extern "C"

#endif // SCULL_RUNTIME_INTERRUPTS_H
