//===- LoadsAndStores.cpp - A core's scalar and vector accesses -----------===//

#include "AccessChecks.h"

#include <cstring>
#include <span>

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::xpu::sim;

static constexpr uint32_t kReadable = Local | Shared | ReadOnly;
/// A 64-bit scalar is two words.
template <typename T>
static constexpr int64_t kAlignment = std::min<int64_t>(sizeof(T), 4);

void Core::declare(Pointer variable) {
  const Array &array = launch->kernel.arrays[variable.getIndex()];
  for (const Copy &copy : concat<Copy>(inward, outward))
    if (copy.near.array == &array)
      fail(copy.far.site, copy.far.writes ? DmaRead : DmaWrite, copy.near,
           "is still outstanding when the array's scope ends");
  std::fill_n(local.undefined.begin() + array.start, array.bytes, 0xff);
  getHeader().stepsLeft -=
      array.bytes / kVectorBytes + std::ssize(inward) + std::ssize(outward);
}

template <typename T>
uint64_t Core::load(uint32_t site, Pointer from) {
  T bits = 0, undefined = 0;
  if (Span span =
          touch(site, ScalarLoad, from, sizeof(T), kReadable, kAlignment<T>)) {
    std::memcpy(&bits, span.getData(), sizeof(T));
    std::memcpy(&undefined, span.getUndefined(), sizeof(T));
  }
  getHeader().undefined = undefined;
  return bits;
}

template <typename T>
void Core::store(uint32_t site, Pointer to, uint64_t bits, uint64_t undefined) {
  if (Span span = touch(site, ScalarStore, to, sizeof(T), Local | Shared,
                        kAlignment<T>)) {
    std::memcpy(span.getData(), &bits, sizeof(T));
    std::memcpy(span.getUndefined(), &undefined, sizeof(T));
  }
}

#define INSTANTIATE(T)                                                         \
  template uint64_t Core::load<T>(uint32_t, Pointer);                          \
  template void Core::store<T>(uint32_t, Pointer, uint64_t, uint64_t)
INSTANTIATE(uint8_t);
INSTANTIATE(uint16_t);
INSTANTIATE(uint32_t);
INSTANTIATE(uint64_t);
#undef INSTANTIATE

uint32_t Core::packPointer(uint64_t pointer) {
  auto [entry, isNew] =
      launch->pointerIndices.try_emplace(pointer, launch->pointers.size());
  if (isNew) {
    launch->pointers.push_back(pointer);
    getHeader().stepsLeft -= kStepsPerRecord;
  }
  return entry->second;
}

uint64_t Core::unpackPointer(uint32_t packed) {
  return packed < launch->pointers.size() ? launch->pointers[packed] : 0;
}

void Core::copyBytes(uint32_t site, Pointer to, Pointer from, uint32_t bytes) {
  Span source = touch(site, ScalarLoad, from, bytes, kReadable, 1);
  Span target = touch(site, ScalarStore, to, bytes, Local | Shared, 1);
  if (!source || !target)
    return;
  std::memmove(target.getData(), source.getData(), bytes);
  std::memmove(target.getUndefined(), source.getUndefined(), bytes);
  getHeader().scalarInstructions += 2 * divideCeil(bytes, 4);
  getHeader().stepsLeft -= bytes / 16;
}

void Core::fillBytes(uint32_t site, Pointer to, uint32_t value,
                     uint32_t undefined, uint32_t bytes) {
  if (Span span = touch(site, ScalarStore, to, bytes, Local | Shared, 1)) {
    std::memset(span.getData(), value, bytes);
    std::memset(span.getUndefined(), undefined, bytes);
    getHeader().scalarInstructions += divideCeil(bytes, 4);
    getHeader().stepsLeft -= bytes / 16;
  }
}

/// Calls `move(span, offset in the vector, whether the mask is initialised)`.
template <typename Move>
void Core::forEnabledLanes(uint32_t site, Access access, Pointer pointer,
                           uint32_t form, uint64_t mask, Move move) {
  int laneBytes = form & HalfLanes ? 2 : 4, lanes = kVectorBytes / laneBytes;
  uint32_t spaces = form & (Local | Shared);
  auto all = maskTrailingOnes<uint32_t>(lanes);
  uint32_t unknown = mask >> 32 & all, enabled = (mask | unknown) & all;
  if (enabled == all && !unknown) {
    if (Span span =
            touch(site, access, pointer, kVectorBytes, spaces, kVectorBytes))
      move(span, 0, true);
    return;
  }
  while (enabled) {
    int first = countr_zero(enabled);
    int count = unknown ? 1 : countr_one(enabled >> first);
    if (Span span = touch(site, access, pointer, count * laneBytes, spaces,
                          kVectorBytes, first * laneBytes))
      move(span, first * laneBytes, !(unknown >> first & 1));
    enabled &= ~maskTrailingOnes<uint32_t>(first + count);
  }
}

template <typename Lanes>
static auto *getBytes(Lanes &lanes) {
  return std::as_writable_bytes(std::span(lanes)).data();
}

void Core::loadVector(uint32_t site, Pointer from, Vector &result,
                      uint32_t form, uint64_t mask) {
  result = {};
  forEnabledLanes(
      site, VectorLoad, from, form, mask, [&](Span span, int at, bool isSure) {
        std::memcpy(getBytes(result.bits) + at, span.getData(), span.bytes);
        std::byte *undefined = getBytes(result.undefined) + at;
        if (isSure)
          std::memcpy(undefined, span.getUndefined(), span.bytes);
        else
          std::memset(undefined, 0xff, span.bytes);
      });
}

void Core::storeVector(uint32_t site, Pointer to, const Vector &value,
                       uint32_t form, uint64_t mask) {
  Vector source = value;
  auto move = [&](Span span, int at, bool isSure) {
    std::memcpy(span.getData(), getBytes(source.bits) + at, span.bytes);
    if (isSure)
      std::memcpy(span.getUndefined(), getBytes(source.undefined) + at,
                  span.bytes);
    else
      std::memset(span.getUndefined(), 0xff, span.bytes);
  };
  forEnabledLanes(site, VectorStore, to, form, mask, move);
  if (form & ZeroesOtherLanes) {
    source = {};
    forEnabledLanes(site, VectorStore, to, form, mask ^ UINT32_MAX, move);
  }
}
