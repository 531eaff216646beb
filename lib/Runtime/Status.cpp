//===- Status.cpp - Report a failure --------------------------------------===//

#include "Status.h"

#include <array>
#include <cstdarg>
#include <cstdio>

static thread_local std::array<char, 1024> message;

const char *scullGetErrorMessage() { return message.data(); }

ScullStatus scull::runtime::fail(ScullStatus status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message.data(), message.size(), format, arguments);
  va_end(arguments);
  return status;
}
