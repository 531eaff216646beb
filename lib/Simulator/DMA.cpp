//===- DMA.cpp - A core's copies, and the fences that complete them -------===//

#include "AccessChecks.h"
#include "scull/Runtime/Interrupts.h"

#include <cstring>
#include <numeric>

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::xpu::sim;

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

void Core::retireWrites(uint32_t lastEpoch) {
  for (auto &[address, access] : unfencedWrites) {
    access.lastEpoch = lastEpoch;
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
    retireWrites(launch->epoch);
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
