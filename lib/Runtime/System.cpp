//===- System.cpp - What the process may use ------------------------------===//

#include "System.h"

#include <algorithm>
#include <fstream>
#include <thread>

#include <sched.h>
#include <sys/sysinfo.h>

using namespace scull::runtime;

/// The number at `position` of a file, or 0 where there is none, as for "max".
static int64_t readNumber(const std::string &path, int position = 0) {
  std::ifstream file(path);
  int64_t number = 0;
  for (int index = 0; index <= position; ++index)
    if (!(file >> number))
      return 0;
  return number;
}

static void applyLimits(GroupLimits &limits, const std::string &folder) {
  auto limitCpus = [&](int64_t quota, int64_t period) {
    if (quota > 0 && period > 0)
      limits.cpus = std::min(limits.cpus, (quota + period - 1) / period);
  };
  limitCpus(readNumber(folder + "/cpu.max"),
            readNumber(folder + "/cpu.max", 1));
  limitCpus(readNumber(folder + "/cpu.cfs_quota_us"),
            readNumber(folder + "/cpu.cfs_period_us"));
  for (const char *name : {"/memory.max", "/memory.limit_in_bytes"})
    if (int64_t bytes = readNumber(folder + name); bytes > 0)
      limits.memoryBytes = std::min(limits.memoryBytes, bytes);
}

GroupLimits GroupLimits::read(const std::string &root) {
  GroupLimits limits;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') &&
       std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (!controllers.empty() && controllers.find("cpu") == std::string::npos &&
        controllers != "memory")
      continue;
    std::string mount = root + "/sys/fs/cgroup/";
    mount += controllers;
    for (size_t end = path.size(); end != std::string::npos;
         end = end ? path.rfind('/', end - 1) : std::string::npos)
      applyLimits(limits, mount + path.substr(0, end));
  }
  return limits;
}

static const GroupLimits &getGroupLimits() {
  static const GroupLimits limits = GroupLimits::read();
  return limits;
}

int scull::runtime::countUsableCpus() {
  cpu_set_t set;
  int64_t cpus = sched_getaffinity(0, sizeof(set), &set) == 0
                     ? CPU_COUNT(&set)
                     : static_cast<int>(std::thread::hardware_concurrency());
  return static_cast<int>(std::clamp<int64_t>(cpus, 1, getGroupLimits().cpus));
}

int64_t scull::runtime::getMemoryLimit() {
  static const int64_t limit = [] {
    struct sysinfo info = {};
    if (sysinfo(&info) != 0)
      return getGroupLimits().memoryBytes;
    auto total =
        static_cast<int64_t>((info.totalram + info.totalswap) * info.mem_unit);
    return std::min(total, getGroupLimits().memoryBytes);
  }();
  return limit;
}

int64_t scull::runtime::getAvailableMemory() {
  std::ifstream file("/proc/meminfo");
  int64_t available = 0, kibibytes = 0;
  for (std::string name, rest;
       file >> name >> kibibytes && std::getline(file, rest);)
    if (name == "MemAvailable:" || name == "SwapFree:")
      available += kibibytes * 1024;
  return available > 0 ? available : INT64_MAX;
}
