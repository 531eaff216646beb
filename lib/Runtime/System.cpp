//===- System.cpp - What the process may use ------------------------------===//

#include "System.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

using namespace scull::runtime;

/// The number that word `position` is, or 0 where it is none, as for "max".
static int64_t parseWord(const char *line, int position) {
  for (; position > 0; --position) {
    line += std::strcspn(line, " ");
    line += std::strspn(line, " ");
  }
  int64_t number = 0;
  std::from_chars(line, line + std::strlen(line), number);
  return number;
}

static void applyLimits(GroupLimits &limits, const char *folder) {
  auto read = [&](const char *name, int position = 0) {
    int64_t number = 0;
    forEachLine(folder, name,
                [&](const char *line) { number = parseWord(line, position); });
    return number;
  };
  auto limitCpus = [&](int64_t quota, int64_t period) {
    if (quota > 0 && period > 0)
      limits.cpus = std::min(limits.cpus, (quota + period - 1) / period);
  };
  limitCpus(read("cpu.max"), read("cpu.max", 1));
  limitCpus(read("cpu.cfs_quota_us"), read("cpu.cfs_period_us"));
  for (const char *name : {"memory.max", "memory.limit_in_bytes"})
    if (int64_t bytes = read(name); bytes > 0)
      limits.memoryBytes = std::min(limits.memoryBytes, bytes);
}

GroupLimits GroupLimits::read(const char *root) {
  GroupLimits limits;
  forEachLine(root, "proc/self/cgroup", [&](char *path) {
    strsep(&path, ":");
    const char *controllers = strsep(&path, ":");
    if (!path || (*controllers && !std::strstr(controllers, "cpu") &&
                  std::strcmp(controllers, "memory") != 0))
      return;
    for (char *end = path + std::strlen(path); end;
         end = std::strrchr(path, '/')) {
      *end = 0;
      applyLimits(limits,
                  Text()
                      .append("%s/sys/fs/cgroup/%s%s", root, controllers, path)
                      .get());
    }
  });
  return limits;
}

/// Those of the control groups, with the machine's memory.
static const GroupLimits &getLimits() {
  static constinit GroupLimits limits;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    limits = GroupLimits::read();
    if (struct sysinfo info = {}; sysinfo(&info) == 0)
      limits.memoryBytes = std::min<int64_t>(
          limits.memoryBytes, (info.totalram + info.totalswap) * info.mem_unit);
  });
  return limits;
}

int scull::runtime::countUsableCpus() {
  cpu_set_t set;
  int64_t cpus = sched_getaffinity(0, sizeof(set), &set) == 0 ? CPU_COUNT(&set)
                                                              : get_nprocs();
  return static_cast<int>(std::clamp<int64_t>(cpus, 1, getLimits().cpus));
}

int64_t scull::runtime::getMemoryLimit() { return getLimits().memoryBytes; }

int64_t scull::runtime::getAvailableMemory() {
  int64_t available = 0;
  forEachLine("/proc", "meminfo", [&](const char *line) {
    if (std::strstr(line, "MemAvailable:") || std::strstr(line, "SwapFree:"))
      available += parseWord(line, 1) * 1024;
  });
  return available > 0 ? available : INT64_MAX;
}

int64_t scull::runtime::getAddressRoom() {
  int64_t room = INT64_MAX;
  // Each limit, and the word of statm that counts pages against it.
  for (auto [resource, position] :
       {std::pair(RLIMIT_AS, 0), std::pair(RLIMIT_DATA, 5)}) {
    rlimit limit = {};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX)
      continue;
    auto left = static_cast<int64_t>(limit.rlim_cur);
    forEachLine("/proc/self", "statm", [&](const char *line) {
      left -= parseWord(line, position) * getpagesize();
    });
    room = std::min(room, left);
  }
  return room;
}
