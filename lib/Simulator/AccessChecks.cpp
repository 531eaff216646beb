//===- AccessChecks.cpp - Races, and the reports of failed checks ---------===//

#include "AccessChecks.h"

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::xpu::sim;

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

void Core::fail(uint32_t site, Access access, Span span, const Twine &problem) {
  fail(site, formatv("{0} of {1} at offset {2} of {3} array '{4}' {5}",
                     getName(access), countOf(span.bytes, "byte"),
                     span.start - span.array->start, getName(span.array->space),
                     span.array->name, problem.str()));
}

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
