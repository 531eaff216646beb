//===- Status.cpp - Report a failure --------------------------------------===//

#include "Status.h"

#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>

using namespace scull::runtime;

static thread_local std::array<char, 1024> message;

const char *scullGetErrorMessage() { return message.data(); }

ScullStatus scull::runtime::fail(ScullStatus status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message.data(), message.size(), format, arguments);
  va_end(arguments);
  return status;
}

Text &Text::append(const char *format, ...) {
  size_t length = std::strlen(get());
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(&characters[length], characters.size() - length, format,
                 arguments);
  va_end(arguments);
  return *this;
}
