//===- System.h - What the process may use ----------------------*- C++ -*-===//

#ifndef SCULL_LIB_RUNTIME_SYSTEM_H
#define SCULL_LIB_RUNTIME_SYSTEM_H

#include <cstdint>

namespace scull::runtime {

/// The tightest limits of a process's control groups and their parents.
struct GroupLimits {
  /// Reads cgroups of either version. `root` is put before each absolute path.
  static GroupLimits read(const char *root = "");

  int64_t cpus = INT64_MAX;
  int64_t memoryBytes = INT64_MAX;
};

/// By the affinity mask and the cgroup's quota.
int countUsableCpus();

/// All the memory that the process could ever have.
int64_t getMemoryLimit();

/// What the system could hand out now.
int64_t getAvailableMemory();

} // namespace scull::runtime

#endif // SCULL_LIB_RUNTIME_SYSTEM_H
