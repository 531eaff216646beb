//===- AccessChecks.h - The checks on every access --------------*- C++ -*-===//
//
// An access must lie in one array of the right space, be aligned, and come
// after the fence of each earlier access that it conflicts with.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_SIMULATOR_ACCESSCHECKS_H
#define SCULL_LIB_SIMULATOR_ACCESSCHECKS_H

#include "Launch.h"

namespace mlir::scull::xpu::sim {

constexpr uint8_t kWrites = ScalarStore | VectorStore | DmaWrite;
/// For what leaves a record, so that a runaway loop cannot fill the memory.
constexpr int64_t kStepsPerRecord = 512;

/// The earlier accesses to the same bytes that need a fence before `access`.
constexpr uint8_t getHazards(Access access, Space space) {
  switch (access) {
  case ScalarLoad:
    return DmaWrite | VectorStore;
  case VectorLoad:
    return DmaWrite | ScalarStore;
  case ScalarStore:
  case VectorStore:
    return DmaWrite | DmaRead;
  case DmaRead:
    // Public kernels copy out their scalar stores to local memory unfenced.
    return DmaWrite | VectorStore | (space == Shared ? ScalarStore : 0);
  case DmaWrite:
    return DmaWrite | DmaRead | VectorStore;
  }
  llvm_unreachable("all accesses are handled");
}

/// Inlined so that each caller's constants unroll the loops.
LLVM_ATTRIBUTE_ALWAYS_INLINE Core::Span
Core::touch(uint32_t site, Access access, Pointer pointer, int64_t bytes,
            uint32_t spaces, int64_t alignment, int64_t skip) {
  const std::vector<Array> &arrays = launch->kernel.arrays;
  const Array *array =
      pointer.is(Pointer::ToArray) && pointer.getIndex() < arrays.size()
          ? &arrays[pointer.getIndex()]
          : nullptr;
  int64_t offset = pointer.getOffset() + skip;
  if (!array || !(array->space & spaces) || offset < 0 ||
      offset + bytes > array->bytes ||
      (pointer.getOffset() | array->alignment) & (alignment - 1)) {
    explainAddress(site, access, pointer, bytes, spaces, alignment, skip);
    return {};
  }
  Span span = {&local, array, array->start + offset, bytes};
  if (array->space == ReadOnly)
    span.memory = &launch->tables;
  if (array->space == Shared) {
    span.memory = &launch->shared;
    if (!claimShared(site, access, span))
      return {};
  }

  uint8_t *unfenced = span.getUnfenced();
  uint8_t earlier = 0;
  for (int64_t i = 0; i < bytes; ++i)
    earlier |= unfenced[i];
  if (uint8_t hazards = earlier & getHazards(access, array->space)) {
    explainHazard(site, access, span, hazards);
    return {};
  }
  if (access & (kWrites | DmaRead)) {
    for (int64_t i = 0; i < bytes; ++i)
      unfenced[i] |= access;
    if (array->space == Local) {
      unfencedBegin = std::min(unfencedBegin, span.start);
      unfencedEnd = std::max(unfencedEnd, span.start + bytes);
    }
  }
  return span;
}

} // namespace mlir::scull::xpu::sim

#endif // SCULL_LIB_SIMULATOR_ACCESSCHECKS_H
