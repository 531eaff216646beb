//===- Status.h - Report a failure ------------------------------*- C++ -*-===//

#ifndef SCULL_LIB_RUNTIME_STATUS_H
#define SCULL_LIB_RUNTIME_STATUS_H

#include "scull/Runtime/Runtime.h"

#include <array>

namespace scull::runtime {

/// Sets this thread's error message, without allocating, and returns `status`.
[[gnu::format(printf, 2, 3)]] ScullStatus fail(ScullStatus status,
                                               const char *format, ...);

/// Needs no allocation, and is cut short where it grows too long.
class Text {
public:
  Text() { characters[0] = 0; }
  [[gnu::format(printf, 2, 3)]] Text &append(const char *format, ...);
  const char *get() const { return characters.data(); }

private:
  std::array<char, 1024> characters;
};

} // namespace scull::runtime

#endif // SCULL_LIB_RUNTIME_STATUS_H
