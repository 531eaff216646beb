//===- Lifetime.h - When a tensor is read or written ------------*- C++ -*-===//
//
// One record for each argument and result says which may share memory. A list
// of such pairs would grow with the square of their number.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_RUNTIME_LIFETIME_H
#define SCULL_RUNTIME_LIFETIME_H

#include <cstdint>

/// Times count the kernels and their phases.
struct ScullLifetime {
  static constexpr int64_t kNone = -1;

  /// Equal for equal types. A result that can overwrite nothing has none.
  int64_t type = kNone;
  /// When an argument is last read, or when a result is written.
  int64_t time = kNone;
  /// When the kernel that does so starts.
  int64_t start = kNone;
  /// Equal for the tensors that this kernel goes through in one order.
  int64_t order = kNone;
};

/// Whether no kernel reads an element of the argument once it has written the
/// same element of the result.
inline bool scullMayOverwrite(const ScullLifetime &argument,
                              const ScullLifetime &result) {
  return result.type != ScullLifetime::kNone && argument.type == result.type &&
         (argument.time < result.start ||
          (result.order != ScullLifetime::kNone &&
           argument.order == result.order && argument.time <= result.time));
}

#endif // SCULL_RUNTIME_LIFETIME_H
