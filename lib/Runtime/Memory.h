//===- Memory.h - Buffers for tensors ---------------------------*- C++ -*-===//

#ifndef SCULL_LIB_RUNTIME_MEMORY_H
#define SCULL_LIB_RUNTIME_MEMORY_H

#include "Pools.h"

#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace scull::runtime {

/// The buffers of one call. A load waits for an earlier store whose address is
/// the same modulo 4 KiB, so tensors that are walked together are kept apart.
class Neighbours {
public:
  void add(const void *address);
  /// The offset within a page that is farthest from all so far.
  int64_t findFarthestOffset() const;

  /// Bytes that are allocated but not yet written, and so not yet missed by the
  /// system.
  int64_t untouchedBytes = 0;

private:
  uint16_t taken = 0;
};

/// Memory that is aligned to a cache line.
class Buffer {
public:
  Buffer() = default;
  /// An arena lasts for one call.
  explicit Buffer(bool isArena) : isArena(isArena) {}
  Buffer(const Buffer &) = delete;
  Buffer &operator=(const Buffer &) = delete;
  ~Buffer() { release(); }

  /// Replaces the contents. On failure the buffer is empty.
  ScullStatus allocate(int64_t bytes, Neighbours &neighbours);

  char *data() const { return start; }
  int64_t size() const { return usable; }

private:
  void release();

  char *block = nullptr, *start = nullptr;
  /// 0 for a block from the C library.
  int64_t mappedBytes = 0;
  int64_t usable = 0;
  bool isArena = false;
};

/// The host frees what its allocator has given, after the call.
struct CpuAllocator {
  ScullStatus lend(int64_t bytes, Neighbours &neighbours, void *&data) const;

  void *(*allocate)(void *host, int64_t bytes) = nullptr;
  void *host = nullptr;
};

/// Gives the temporaries of this thread's calls on the CPU, if it is set.
CpuAllocator &getCpuAllocator();

/// Unmaps the freed buffers that are kept for reuse.
void trimHost();

/// For bookkeeping, in place of a vector. `data` is null if memory has run out.
template <typename T, size_t kInline = 16>
class Array {
public:
  explicit Array(size_t count)
      : count(count),
        items(count <= kInline
                  ? own.data()
                  : static_cast<T *>(allocateBytes(count * sizeof(T)))) {
    if (items && count > kInline)
      std::uninitialized_default_construct_n(items, count);
  }
  Array(const Array &) = delete;
  Array &operator=(const Array &) = delete;
  ~Array() {
    if (!items || count <= kInline)
      return;
    std::destroy_n(items, count);
    std::free(static_cast<void *>(items));
  }

  T *data() const { return items; }

private:
  std::array<T, kInline> own;
  size_t count;
  T *items;
};

} // namespace scull::runtime

#endif // SCULL_LIB_RUNTIME_MEMORY_H
