//===- SystemTest.cpp - Limits from cgroups and the affinity mask ---------===//

#include "System.h"

#include "gtest/gtest.h"

#include <filesystem>
#include <fstream>

#include <sched.h>
#include <unistd.h>

using namespace scull::runtime;
namespace fs = std::filesystem;

namespace {
class Groups : public testing::Test {
protected:
  void TearDown() override { fs::remove_all(root); }

  void write(const std::string &path, const char *text) {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text << '\n';
  }
  void join(const char *groups) { write("proc/self/cgroup", groups); }
  void set(const std::string &path, const char *text) {
    write("sys/fs/cgroup/" + path, text);
  }
  void expectLimits(int64_t cpus, int64_t memoryBytes) {
    GroupLimits limits = GroupLimits::read(root.c_str());
    EXPECT_EQ(limits.cpus, cpus);
    EXPECT_EQ(limits.memoryBytes, memoryBytes);
  }

  fs::path root =
      fs::temp_directory_path() / ("scull-groups-" + std::to_string(getpid()));
};
} // namespace

TEST_F(Groups, NoFilesMeanNoLimits) { expectLimits(INT64_MAX, INT64_MAX); }

TEST_F(Groups, Version2) {
  join("0::/jobs/a");
  set("jobs/a/cpu.max", "max 100000");
  set("jobs/a/memory.max", "max");
  expectLimits(INT64_MAX, INT64_MAX);
  set("jobs/a/cpu.max", "300000 100000");
  set("jobs/a/memory.max", "8589934592");
  expectLimits(3, 8589934592);
}

TEST_F(Groups, APartOfACpuCountsAsOne) {
  join("0::/");
  set("cpu.max", "150000 100000");
  expectLimits(2, INT64_MAX);
  set("cpu.max", "1000 100000");
  expectLimits(1, INT64_MAX);
}

TEST_F(Groups, TheTightestAncestorWins) {
  join("0::/jobs/a");
  set("jobs/a/cpu.max", "800000 100000");
  set("jobs/cpu.max", "200000 100000");
  set("jobs/b/cpu.max", "100000 100000");
  set("jobs/a/memory.max", "1000");
  set("memory.max", "2000");
  expectLimits(2, 1000);
}

TEST_F(Groups, Version1) {
  join("5:pids:/a\n4:memory:/b\n3:cpu,cpuacct:/a\n1:name=systemd:/a");
  set("cpu,cpuacct/a/cpu.cfs_quota_us", "-1");
  set("cpu,cpuacct/a/cpu.cfs_period_us", "50000");
  expectLimits(INT64_MAX, INT64_MAX);
  set("cpu,cpuacct/a/cpu.cfs_quota_us", "200000");
  set("memory/b/memory.limit_in_bytes", "4096");
  expectLimits(4, 4096);
}

TEST_F(Groups, AContainerSeesItsGroupAtTheMountPoint) {
  join("4:memory:/docker/abc");
  set("memory/memory.limit_in_bytes", "4096");
  expectLimits(INT64_MAX, 4096);
}

TEST_F(Groups, NonsenseIsIgnored) {
  join("0::/\nnonsense");
  set("cpu.max", "100000 0");
  set("memory.max", "lots");
  expectLimits(INT64_MAX, INT64_MAX);
}

TEST(System, TheAffinityMaskLimitsTheCpus) {
  cpu_set_t all, one;
  ASSERT_EQ(sched_getaffinity(0, sizeof(all), &all), 0);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
  EXPECT_EQ(countUsableCpus(), 1);
  ASSERT_EQ(sched_setaffinity(0, sizeof(all), &all), 0);
}
