//===- MemoryTest.cpp - Alignment, reuse and exhaustion -------------------===//

#include "Support.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <span>

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

using namespace scull::test;

constexpr int64_t kMebibyte = 1 << 20;
constexpr int64_t kPebibyte = int64_t(1) << 50;

static ScullStatus allocate(const std::vector<int64_t> &shape, Owned &tensor) {
  ScullTensorType type = {
      {kDLInt, 8, 1}, static_cast<int32_t>(shape.size()), shape.data()};
  DLManagedTensor *raw = nullptr;
  ScullStatus status = scullAllocate(&type, &raw);
  tensor.reset(raw);
  return status;
}

static std::span<char> getBytes(const Owned &tensor) {
  return {static_cast<char *>(tensor->dl_tensor.data),
          static_cast<size_t>(tensor->dl_tensor.shape[0])};
}

static bool isMapped(char *address) {
  char *page = address - reinterpret_cast<uintptr_t>(address) % getpagesize();
  unsigned char isResident = 0;
  return mincore(page, 1, &isResident) == 0;
}

TEST(Memory, BuffersAreAlignedAndApart) {
  std::vector<Owned> tensors;
  for (int64_t bytes :
       {0, 1, 63, 4095, 4096, 65535, 65536, 65536, 2 << 20, (2 << 20) + 1}) {
    ASSERT_EQ(allocate({bytes}, tensors.emplace_back()), SCULL_OK);
    std::span<char> data = getBytes(tensors.back());
    EXPECT_EQ(reinterpret_cast<uintptr_t>(data.data()) % 64, 0U) << bytes;
    std::ranges::fill(data, static_cast<char>(tensors.size()));
  }
  char mark = 0;
  for (const Owned &tensor : tensors)
    EXPECT_EQ(std::ranges::count(getBytes(tensor), ++mark),
              std::ssize(getBytes(tensor)));
}

TEST(Memory, TheArenaIsAligned) {
  for (int64_t bytes : {1, 5000, 3 << 20}) {
    ScullStatus status = callBody([&](ScullFrame *frame) {
      void *arena = scullRtArena(frame, bytes);
      ASSERT_NE(arena, nullptr);
      EXPECT_EQ(reinterpret_cast<uintptr_t>(arena) % 64, 0U);
      std::memset(arena, 1, bytes);
    });
    EXPECT_EQ(status, SCULL_OK);
  }
}

TEST(Memory, AFreedBufferIsKeptUntilItIsTrimmed) {
  scullTrimMemory();
  Owned tensor;
  ASSERT_EQ(allocate({8 * kMebibyte}, tensor), SCULL_OK);
  char *first = getBytes(tensor).data();
  // Pages that are mapped afresh would be zero.
  *first = 42;
  tensor.reset();

  Owned smaller;
  ASSERT_EQ(allocate({kMebibyte}, smaller), SCULL_OK);
  ASSERT_EQ(allocate({8 * kMebibyte}, tensor), SCULL_OK);
  ASSERT_EQ(getBytes(tensor).data(), first);
  EXPECT_EQ(*first, 42);

  scullTrimMemory();
  EXPECT_TRUE(isMapped(first));
  tensor.reset();
  scullTrimMemory();
  EXPECT_FALSE(isMapped(first));
}

TEST(Memory, FreedBuffersAreKeptInProportionToThoseInUse) {
  scullTrimMemory();
  auto countMappedBytes = [] {
    int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return pages * getpagesize();
  };
  int64_t before = countMappedBytes();
  // Each is too large for the blocks of those before it. They add up to 0.6 GB.
  for (int64_t bytes = kMebibyte / 16; bytes < 2 * kMebibyte; bytes += 4096) {
    Owned tensor;
    ASSERT_EQ(allocate({bytes}, tensor), SCULL_OK);
  }
  EXPECT_LE(countMappedBytes() - before, kMebibyte * 2 * 65);
}

TEST(Memory, ALargerArenaServesASmallerCall) {
  scullTrimMemory();
  auto touchArena = [](int64_t bytes) {
    char seen = 0;
    EXPECT_EQ(callBody([&](ScullFrame *frame) {
                char *arena = static_cast<char *>(scullRtArena(frame, bytes));
                seen = arena[kMebibyte / 2];
                std::memset(arena, 42, bytes);
              }),
              SCULL_OK);
    return seen;
  };
  // Pages that are mapped afresh are zero.
  EXPECT_EQ(touchArena(8 * kMebibyte), 0);
  EXPECT_EQ(touchArena(kMebibyte), 42);
  EXPECT_EQ(touchArena(16 * kMebibyte), 0);
}

TEST(Memory, ImpossibleSizesAreRefused) {
  Owned tensor;
  EXPECT_TRUE(failsWith(allocate({kPebibyte}, tensor), SCULL_OUT_OF_MEMORY,
                        "out of memory: 1048576.00 GiB is needed"));
  EXPECT_TRUE(failsWith(allocate({INT64_MAX}, tensor), SCULL_OUT_OF_MEMORY,
                        "overflows"));
  EXPECT_TRUE(failsWith(allocate({kPebibyte, kPebibyte}, tensor),
                        SCULL_OUT_OF_MEMORY, "overflows"));
  EXPECT_TRUE(failsWith(allocate({2, -3}, tensor), SCULL_INVALID_ARGUMENT,
                        "a size is negative: -3"));
  EXPECT_EQ(tensor, nullptr);
  EXPECT_EQ(allocate({kPebibyte, kPebibyte, 0}, tensor), SCULL_OK);
}

TEST(Memory, ACallerCanAskFirst) {
  EXPECT_EQ(scullCheckMemory(kMebibyte), SCULL_OK);
  EXPECT_TRUE(failsWith(scullCheckMemory(kPebibyte), SCULL_OUT_OF_MEMORY,
                        "GiB is available"));
}

TEST(Memory, NoKernelRunsWithoutItsMemory) {
  auto forbidden = [](int64_t, void *) { ADD_FAILURE(); };
  for (int64_t bytes : {kPebibyte, INT64_MAX, int64_t(-1)}) {
    ScullStatus status = callBody([&](ScullFrame *frame) {
      EXPECT_EQ(scullRtArena(frame, bytes), nullptr);
      launch(frame, 4, forbidden);
    });
    EXPECT_TRUE(failsWith(status, SCULL_OUT_OF_MEMORY, "out of memory"));
  }
  EXPECT_TRUE(failsWith(runTasks(4, forbidden, kPebibyte), SCULL_OUT_OF_MEMORY,
                        "out of memory"));
  EXPECT_EQ(runTasks(4, [](int64_t, void *) {}, 64), SCULL_OK);
}

#if !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)
/// Fills the pool with 64 MiB, and then allows the process `bytes` more.
static void leave(int64_t bytes) {
  Owned tensor;
  scullTrimMemory();
  ASSERT_EQ(allocate({64 * kMebibyte}, tensor), SCULL_OK);
  tensor.reset();
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit limit = {pages * getpagesize() + bytes, RLIM_INFINITY};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
}

TEST(MemoryDeathTest, ThePoolGivesWayToSmallBuffers) {
  auto fill = [] {
    std::vector<Owned> tensors(1000);
    leave(kMebibyte);
    _exit(!std::ranges::all_of(tensors, [](Owned &tensor) {
      return allocate({40000}, tensor) == SCULL_OK;
    }));
  };
  EXPECT_EXIT(fill(), testing::ExitedWithCode(0), "");
}

TEST(MemoryDeathTest, AskingFirstMindsTheAddressLimit) {
  auto ask = [] {
    leave(8 * kMebibyte);
    bool isRight = scullCheckMemory(48 * kMebibyte) == SCULL_OK &&
                   mmap(nullptr, 48 * kMebibyte, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED &&
                   scullCheckMemory(48 * kMebibyte) == SCULL_OUT_OF_MEMORY;
    _exit(!isRight);
  };
  EXPECT_EXIT(ask(), testing::ExitedWithCode(0), "");
}
#endif
