//===- Core.cpp - A core's loads, stores, copies and fences ---------------===//

#include "Core.h"

#include "Launch.h"
#include "scull/Runtime/Interrupts.h"

#include <cstring>
#include <numeric>
#include <span>

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::xpu::sim;

static constexpr uint8_t kWrites = ScalarStore | VectorStore | DmaWrite;
static constexpr uint32_t kReadable = Local | Shared | ReadOnly;
/// A 64-bit scalar is two words.
template <typename T>
static constexpr int64_t kAlignment = std::min<int64_t>(sizeof(T), 4);
static constexpr int64_t kStepsPerBarrier = 64;
/// For what leaves a record, so that a runaway loop cannot fill the memory.
static constexpr int64_t kStepsPerRecord = 512;

/// The earlier accesses to the same bytes that need a fence before `access`.
static constexpr uint8_t getHazards(Access access, Space space) {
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

static StringRef getName(Access access) {
  constexpr StringLiteral names[] = {"scalar load", "scalar store",
                                     "vector load", "vector store",
                                     "DMA read",    "DMA write"};
  return names[countr_zero<uint8_t>(access)];
}

static StringRef getName(Space space) {
  constexpr StringLiteral names[] = {"local", "shared", "global", "constant"};
  return names[countr_zero<uint32_t>(space)];
}

Core::Core(Launch &launch)
    : launch(&launch), frame(launch.kernel.frameBytes / sizeof(uint64_t)) {
  local.reset(launch.kernel.localStorage);
}

void Core::start(int newCluster, int core) {
  cluster = newCluster;
  id = core;
  dmaBytes = 0;
  getHeader() = {.seed = launch->device.options.seed,
                 .coreId = id,
                 .cores = launch->coresPerCluster,
                 .clusterId = cluster,
                 .clusters = launch->clusters};
  copy(launch->arguments,
       frame.begin() + sizeof(FrameHeader) / sizeof(uint64_t));
  fill(local.unfenced, 0);
  unfencedBegin = local.data.size();
  unfencedEnd = 0;
  unfencedShared.clear();
}

uint32_t Core::resume(int64_t &stepsLeft) {
  FrameHeader &header = getHeader();
  header.stepsLeft = stepsLeft - kStepsPerBarrier;
  uint32_t stop = launch->kernel.code(this, &header);
  header.resume = stop;
  stepsLeft = header.stepsLeft;
  if (stop != 0)
    return stop;
  for (const Copy &copy : concat<Copy>(inward, outward))
    fail(copy.far.site, copy.far.writes ? DmaRead : DmaWrite, copy.near,
         "is still outstanding when the kernel ends");
  retireWrites();
  return stop;
}

void Core::fail(uint32_t site, const Twine &problem) {
  launch->fail(cluster, id, site, problem);
  getHeader().stepsLeft = -1;
}

void Core::fail(uint32_t site, Access access, Span span, const Twine &problem) {
  fail(site, formatv("{0} of {1} at offset {2} of {3} array '{4}' {5}",
                     getName(access), countOf(span.bytes, "byte"),
                     span.start - span.array->start, getName(span.array->space),
                     span.array->name, problem.str()));
}

//===----------------------------------------------------------------------===//
// The checks on every access
//===----------------------------------------------------------------------===//

LLVM_ATTRIBUTE_NOINLINE void
Core::explainAddress(uint32_t site, Access access, Pointer pointer,
                     int64_t bytes, uint32_t spaces, int64_t alignment,
                     int64_t skip) {
  StringRef wanted = getName(Space(spaces));
  if (pointer.is(Pointer::ToAllocation) && access & (DmaRead | DmaWrite))
    return fail(
        site,
        getName(access) +
            " of global memory is in the wrong address space: it must be " +
            wanted);
  if (pointer.is(Pointer::ToAllocation))
    return fail(site,
                getName(access) +
                    " dereferences global memory, which only a DMA can reach");
  const std::vector<Array> &arrays = launch->kernel.arrays;
  if (!pointer.is(Pointer::ToArray) || pointer.getIndex() >= arrays.size())
    return fail(site, getName(access) + " through a null or stray pointer");

  const Array &array = arrays[pointer.getIndex()];
  int64_t offset = pointer.getOffset() + skip;
  Span span = {nullptr, &array, array.start + offset, bytes};
  if (!(array.space & spaces))
    fail(site, access, span,
         "is in the wrong address space: it must be " + wanted);
  else if (offset < 0 || offset + bytes > array.bytes)
    fail(site, access, span,
         "is out of bounds: the array has " + countOf(array.bytes, "byte"));
  else
    fail(site, access, span,
         formatv("is misaligned: it needs a multiple of {0}{1}", alignment,
                 alignment > array.alignment ? ", and the array is not __simd__"
                                             : ""));
}

LLVM_ATTRIBUTE_NOINLINE void Core::explainHazard(uint32_t site, Access access,
                                                 Span span, uint8_t earlier) {
  fail(site, access, span,
       "comes before the fence that completes a " + getName(Access(earlier)));
}

/// Accesses of two cores are ordered only by a barrier, and a write counts as
/// going on until its fence.
bool Core::claimShared(uint32_t site, Access access, Span span) {
  uint32_t epoch = launch->epoch, self = id;
  bool writes = access & kWrites, wasUnfenced = true;
  const uint8_t *unfenced = span.getUnfenced();
  for (int64_t i = 0; i < span.bytes; ++i) {
    Owners &owners = launch->owners[span.start + i];
    bool isUnfenced = unfenced[i] & kWrites;
    wasUnfenced &= isUnfenced;
    if (owners.writer != self && (isUnfenced || owners.writeEpoch == epoch)) {
      fail(site, access, span,
           formatv("races with a write by core {0}, which needs {1}",
                   int(owners.writer),
                   isUnfenced ? "a fence and then a barrier"
                              : "a barrier after its fence"));
      return false;
    }
    bool othersRead = owners.readEpoch == epoch && owners.reader != self;
    if (!writes) {
      owners.reader = othersRead ? Owners::kSeveral : self;
      owners.readEpoch = epoch;
    } else if (othersRead) {
      fail(site, access, span,
           "races with a read by " +
               (owners.reader == Owners::kSeveral
                    ? "several cores"
                    : "core " + std::to_string(owners.reader)));
      return false;
    } else {
      owners.writer = self;
      owners.writeEpoch = epoch;
    }
  }
  if (writes && !wasUnfenced)
    unfencedShared.push_back(span);
  getHeader().stepsLeft -= span.bytes;
  return true;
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

//===----------------------------------------------------------------------===//
// Loads and stores
//===----------------------------------------------------------------------===//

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

//===----------------------------------------------------------------------===//
// Copies and fences
//===----------------------------------------------------------------------===//

void Core::startCopy(uint32_t site, Pointer near, Pointer far, int32_t bytes,
                     uint32_t space, bool isOutward) {
  // Any kernel that works for long makes copies all the while.
  if (scullIsInterrupted())
    return fail(site, "interrupted");
  if (bytes <= 0)
    return fail(site, "DMA of length " + Twine(bytes));
  StringRef side = isOutward ? "destination" : "source";
  if (far.is(Pointer::ToArray))
    return fail(site, "the DMA's " + side +
                          " is in the wrong address space: it must be global");
  if (std::string problem = launch->device.findProblem(far, bytes);
      !problem.empty())
    return fail(site, "the DMA's " + side + " " + problem);
  Span span =
      touch(site, isOutward ? DmaRead : DmaWrite, near, bytes, space, 1);
  if (!span)
    return;

  GlobalAccess access = {.start = far,
                         .bytes = uint32_t(bytes),
                         .site = site,
                         .firstEpoch = launch->epoch,
                         .cluster = uint8_t(cluster),
                         .core = uint8_t(id),
                         .writes = isOutward};
  auto checkApart = [&](const GlobalAccess &other) {
    if (other.overlaps(access))
      fail(site, formatv("the DMA's {0}, at offset {1} of allocation {2}, is "
                         "used before the fence that completes the DMA at {3}",
                         side, far.getOffset(), far.getIndex() + 1,
                         launch->kernel.sites[other.site].place));
  };
  if (auto next = unfencedWrites.lower_bound(far.bits + bytes);
      next != unfencedWrites.begin())
    checkApart(std::prev(next)->second);
  if (isOutward) {
    for (const Copy &copy : inward)
      checkApart(copy.far);
    getHeader().stepsLeft -= std::ssize(inward);
    unfencedWrites.emplace(far.bits, access);
  }
  (isOutward ? outward : inward).push_back({span, access});
  ++launch->device.counters.dmaTransfers;
  dmaBytes += bytes;
  getHeader().stepsLeft -= kStepsPerRecord + bytes / 4;
}

void Core::copyIn(uint32_t site, Pointer from, Pointer to, int32_t bytes,
                  uint32_t space) {
  startCopy(site, to, from, bytes, space, /*isOutward=*/false);
}

void Core::copyOut(uint32_t site, Pointer from, Pointer to, int32_t bytes,
                   uint32_t space) {
  startCopy(site, from, to, bytes, space, /*isOutward=*/true);
}

void Core::finishCopy(Copy &copy) {
  Span near = copy.near;
  GlobalAccess &far = copy.far;
  Allocation &allocation = launch->device.allocations[far.start.getIndex()];
  uint8_t *data = allocation.getData() + far.start.getOffset();
  uint8_t *defined = allocation.getDefined() + far.start.getOffset();
  MutableArrayRef undefined(near.getUndefined(), near.bytes);
  if (!far.writes) {
    std::memcpy(near.getData(), data, near.bytes);
    std::transform(defined, defined + near.bytes, undefined.begin(),
                   std::bit_not<uint8_t>());
    far.lastEpoch = launch->epoch;
    return launch->record(far);
  }
  // The read may have lasted past a barrier.
  if (near.array->space == Shared && !claimShared(far.site, DmaRead, near))
    return;
  if (std::accumulate(undefined.begin(), undefined.end(), uint8_t(0),
                      std::bit_or<uint8_t>()))
    return fail(far.site, DmaRead, near,
                formatv("takes uninitialised memory, first at offset {0}, to "
                        "global memory",
                        find_if(undefined, [](uint8_t bits) { return bits; }) -
                            undefined.begin() + near.start -
                            near.array->start));
  std::memcpy(data, near.getData(), near.bytes);
  std::memset(defined, 0xff, near.bytes);
  for (uint8_t &unfenced : MutableArrayRef(near.getUnfenced(), near.bytes))
    unfenced &= ~DmaRead;
}

void Core::retireWrites() {
  for (auto &[address, access] : unfencedWrites) {
    access.lastEpoch = launch->epoch;
    launch->record(access);
  }
  unfencedWrites.clear();
}

void Core::fence(uint32_t spaces) {
  ++launch->device.counters.fences;
  getHeader().stepsLeft -= std::ssize(inward) + std::ssize(outward);
  // Data that has reached global memory has left its source. Data on its way in
  // must be known to have left global memory, and then to have arrived.
  for (std::vector<Copy> *copies : {&inward, &outward})
    erase_if(*copies, [&](Copy &copy) {
      bool isNearFenced = spaces & copy.near.array->space;
      copy.isFarFenced |= (spaces & Global) != 0;
      bool ends = copy.far.writes ? isNearFenced || copy.isFarFenced
                                  : isNearFenced && copy.isFarFenced;
      if (ends)
        finishCopy(copy);
      return ends;
    });
  if (spaces & Global)
    retireWrites();
  clearUnfenced(spaces);
  for (const Copy &copy : inward) {
    Span span = copy.near;
    if (!(spaces & span.array->space))
      continue;
    std::fill_n(span.getUnfenced(), span.bytes, DmaWrite);
    if (span.array->space == Shared) {
      unfencedShared.push_back(span);
    } else {
      unfencedBegin = std::min(unfencedBegin, span.start);
      unfencedEnd = std::max(unfencedEnd, span.start + span.bytes);
    }
  }
}

void Core::clearUnfenced(uint32_t spaces) {
  if (spaces & Local && unfencedBegin < unfencedEnd) {
    std::fill(local.unfenced.begin() + unfencedBegin,
              local.unfenced.begin() + unfencedEnd, 0);
    unfencedBegin = local.data.size();
    unfencedEnd = 0;
  }
  if (!(spaces & Shared))
    return;
  for (Span span : unfencedShared) {
    for (int64_t at = span.start; at < span.start + span.bytes; ++at) {
      launch->shared.unfenced[at] &= ~kWrites;
      launch->owners[at].writeEpoch = launch->epoch;
    }
  }
  unfencedShared.clear();
}
