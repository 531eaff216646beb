//===- System.h - What the process may use ----------------------*- C++ -*-===//

#ifndef SCULL_LIB_RUNTIME_SYSTEM_H
#define SCULL_LIB_RUNTIME_SYSTEM_H

#include "Status.h"

#include <cstdint>
#include <cstdio>
#include <cstring>

#include <pthread.h>

namespace scull::runtime {

/// `std::mutex` would need the C++ library.
struct Mutex {
  void lock() { pthread_mutex_lock(&mutex); }
  void unlock() { pthread_mutex_unlock(&mutex); }
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
};

/// Does nothing if the file cannot be read.
template <typename Visit>
void forEachLine(const char *folder, const char *name, Visit visit) {
  std::FILE *file =
      std::fopen(Text().append("%s/%s", folder, name).get(), "re");
  if (!file)
    return;
  for (std::array<char, 1024> line;
       std::fgets(line.data(), line.size(), file);) {
    line[std::strcspn(line.data(), "\n")] = 0;
    visit(line.data());
  }
  std::fclose(file);
}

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

/// What the process may still map under `ulimit -v` and `ulimit -d`.
int64_t getAddressRoom();

} // namespace scull::runtime

#endif // SCULL_LIB_RUNTIME_SYSTEM_H
