//===- Status.h - Report a failure ------------------------------*- C++ -*-===//

#ifndef SCULL_LIB_RUNTIME_STATUS_H
#define SCULL_LIB_RUNTIME_STATUS_H

#include "scull/Runtime/Runtime.h"

#include <new>

namespace scull::runtime {

/// Sets this thread's error message, without allocating, and returns `status`.
[[gnu::format(printf, 2, 3)]] ScullStatus fail(ScullStatus status,
                                               const char *format, ...);

/// Keeps a failed allocation of bookkeeping from crossing the C interface.
template <typename Body>
ScullStatus guard(Body body) {
  try {
    return body();
  } catch (const std::bad_alloc &) {
    return fail(SCULL_OUT_OF_MEMORY, "out of memory");
  }
}

} // namespace scull::runtime

#endif // SCULL_LIB_RUNTIME_STATUS_H
