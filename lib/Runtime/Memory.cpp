//===- Memory.cpp - Buffers for tensors -----------------------------------===//
//
// Faulting in fresh pages costs several times as much as writing them, so large
// blocks ask for huge pages and wait in a bounded pool once they are freed.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"

#include "Status.h"
#include "System.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <mutex>

#include <pthread.h>
#include <sys/mman.h>

using namespace scull::runtime;

constexpr int64_t kLine = 64;
constexpr int64_t kPage = 4096;
constexpr int kPageParts = 16;
constexpr int64_t kHugePage = int64_t(2) << 20;
constexpr int64_t kMinMappedBytes = int64_t(64) << 10;
constexpr int64_t kMaxBytes = INT64_MAX / 16;
constexpr int64_t kMaxPooledBytes = int64_t(2) << 30;
/// The pool keeps so many blocks whatever their sizes. A training step frees
/// hundreds, which stay as far as they are in proportion to the most that was
/// ever in use.
constexpr size_t kFewBlocks = 64, kMaxBlocks = 8192;
constexpr int64_t kPooledOverUsed = 2;
/// From here on it is worth asking the system how much it has left.
constexpr int64_t kLargeBytes = int64_t(64) << 20;

static int64_t roundUp(int64_t bytes, int64_t step) {
  return (bytes + step - 1) / step * step;
}

void Neighbours::add(const void *address) {
  taken |= 1U << (reinterpret_cast<uintptr_t>(address) % kPage /
                  (kPage / kPageParts));
}

int64_t Neighbours::findFarthestOffset() const {
  // Widen what is taken until one more round would leave nothing.
  uint16_t free = ~taken;
  while (taken) {
    uint16_t narrower = free & std::rotl(free, 1) & std::rotr(free, 1);
    if (!narrower)
      break;
    free = narrower;
  }
  return std::countr_zero(free) % kPageParts * (kPage / kPageParts);
}

namespace {
struct Block {
  char *address = nullptr;
  int64_t bytes = 0;
  bool isArena = false;
};

class BlockPool {
public:
  static BlockPool &get() {
    // It has no destructor, since results may be freed while the process exits.
    static constinit BlockPool pool;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
      announcePools();
      pthread_atfork([] { pool.mutex.lock(); }, [] { pool.mutex.unlock(); },
                     [] { pool.mutex.unlock(); });
    });
    return pool;
  }

  /// The most recently freed block that is not much larger than `bytes`. Arenas
  /// are needed one after the other, so the largest serves for all.
  Block take(int64_t bytes, bool isArena) {
    std::scoped_lock lock(mutex);
    for (size_t index = count; index-- > 0;)
      if (const Block &block = blocks[index];
          block.bytes >= bytes &&
          (block.bytes <= bytes * 9 / 8 || (isArena && block.isArena)))
        return remove(index);
    for (size_t index = count; isArena && index-- > 0;)
      if (blocks[index].isArena)
        unmap(remove(index));
    return {};
  }

  void put(Block block) {
    int64_t most = limit;
    if (block.bytes > most)
      return unmap(block);
    std::scoped_lock lock(mutex);
    mostUsedBytes = std::max(mostUsedBytes, mappedBytes - pooledBytes);
    while (
        count == blocks.size() || pooledBytes + block.bytes > most ||
        (count >= kFewBlocks && pooledBytes > kPooledOverUsed * mostUsedBytes))
      unmap(remove(0));
    blocks[count++] = block;
    pooledBytes += block.bytes;
  }

  void clear() {
    std::scoped_lock lock(mutex);
    while (count)
      unmap(remove(count - 1));
    mostUsedBytes = 0;
  }

  Block map(int64_t bytes) {
    // The rest of the process cannot empty the pool, and so gets most of the
    // room.
    limit = std::min({kMaxPooledBytes, getMemoryLimit() / 8,
                      getAddressRoom() / 8 + pooledBytes / 8});
    // Huge pages need aligned addresses, so map more and trim it.
    int64_t alignment = bytes >= kHugePage ? kHugePage : kPage;
    int64_t slack = alignment - kPage;
    void *mapped = mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
      return {};
    auto address = reinterpret_cast<intptr_t>(mapped);
    int64_t before = roundUp(address, alignment) - address;
    char *start = static_cast<char *>(mapped) + before;
    if (before)
      munmap(mapped, before);
    if (slack > before)
      munmap(start + bytes, slack - before);
    if (alignment == kHugePage)
      madvise(start, bytes, MADV_HUGEPAGE);
    mappedBytes += bytes;
    return {start, bytes};
  }

  /// In use or pooled.
  std::atomic<int64_t> mappedBytes = 0;

private:
  Block remove(size_t index) {
    Block block = blocks[index];
    std::shift_left(blocks.begin() + index, blocks.begin() + count--, 1);
    pooledBytes -= block.bytes;
    return block;
  }
  void unmap(Block block) {
    munmap(block.address, block.bytes);
    mappedBytes -= block.bytes;
  }

  Mutex mutex;
  std::array<Block, kMaxBlocks> blocks;
  size_t count = 0;
  int64_t mostUsedBytes = 0;
  std::atomic<int64_t> pooledBytes = 0, limit = 0;
};
} // namespace

static ScullStatus failToAllocate(int64_t bytes) {
  return fail(SCULL_OUT_OF_MEMORY, "out of memory: cannot allocate %.1f MiB",
              static_cast<double>(bytes) / (1 << 20));
}

/// Linux grants more than it has and kills the process later, so ask first.
static int64_t getRoom(int64_t bytes, int64_t untouchedBytes) {
  int64_t room = getMemoryLimit() - BlockPool::get().mappedBytes;
  return bytes < kLargeBytes
             ? room
             : std::min(room, getAvailableMemory() - untouchedBytes);
}

static ScullStatus checkRoom(int64_t bytes, int64_t room) {
  if (bytes <= room)
    return SCULL_OK;
  constexpr double kGibibyte = 1 << 30;
  return fail(SCULL_OUT_OF_MEMORY,
              "out of memory: %.2f GiB is needed, and %.2f GiB is available",
              static_cast<double>(bytes) / kGibibyte,
              static_cast<double>(std::max<int64_t>(room, 0)) / kGibibyte);
}

ScullStatus scullCheckMemory(int64_t bytes) {
  return retryAfterTrim([&] {
    return checkRoom(bytes, std::min(getRoom(bytes, 0), getAddressRoom()));
  });
}

void scull::runtime::trimHost() { BlockPool::get().clear(); }

/// The first address from `block` on that is `offset` modulo `alignment`.
static char *moveTo(int64_t offset, char *block, int64_t alignment) {
  return block +
         ((offset - reinterpret_cast<intptr_t>(block)) & (alignment - 1));
}

ScullStatus Buffer::allocate(int64_t bytes, Neighbours &neighbours) {
  release();
  if (bytes < 0 || bytes > kMaxBytes)
    return fail(SCULL_OUT_OF_MEMORY, "out of memory: a size overflows");
  int64_t offset = bytes < kPage ? 0 : neighbours.findFarthestOffset();
  if (bytes < kMinMappedBytes) {
    int64_t alignment = bytes < kPage ? kLine : kPage;
    block = static_cast<char *>(allocateBytes(bytes + alignment));
    if (!block)
      return failToAllocate(bytes);
    start = moveTo(offset, block, alignment);
  } else {
    int64_t needed = roundUp(bytes, kPage) + kPage;
    Block found = BlockPool::get().take(needed, isArena);
    auto map = [&] {
      if (ScullStatus status =
              checkRoom(needed, getRoom(needed, neighbours.untouchedBytes)))
        return status;
      found = BlockPool::get().map(needed);
      return found.address ? SCULL_OK : failToAllocate(bytes);
    };
    if (!found.address) {
      if (ScullStatus status = retryAfterTrim(map))
        return status;
      neighbours.untouchedBytes += needed;
    }
    block = found.address;
    mappedBytes = found.bytes;
    start = block + offset;
  }
  usable = bytes;
  neighbours.add(start);
  return SCULL_OK;
}

CpuAllocator &scull::runtime::getCpuAllocator() {
  static thread_local CpuAllocator allocator;
  return allocator;
}

ScullStatus CpuAllocator::lend(int64_t bytes, Neighbours &neighbours,
                               void *&data) const {
  if (bytes < 0 || bytes > kMaxBytes)
    return fail(SCULL_OUT_OF_MEMORY, "out of memory: a size overflows");
  auto *block = static_cast<char *>(allocate(host, bytes + kPage));
  if (!block)
    return fail(SCULL_OUT_OF_MEMORY,
                "out of memory: the host's allocator has no %ld bytes",
                bytes + kPage);
  data = moveTo(neighbours.findFarthestOffset(), block, kPage);
  neighbours.add(data);
  return SCULL_OK;
}

void Buffer::release() {
  if (mappedBytes)
    BlockPool::get().put({block, mappedBytes, isArena});
  else
    std::free(block);
  block = start = nullptr;
  mappedBytes = usable = 0;
}
