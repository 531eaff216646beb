//===- Core.h - A core's loads, stores, copies and fences -------*- C++ -*-===//

#ifndef SCULL_LIB_SIMULATOR_CORE_H
#define SCULL_LIB_SIMULATOR_CORE_H

#include "Kernel.h"
#include "llvm/ADT/Twine.h"

#include <map>

namespace mlir::scull::xpu::sim {

class Launch;

/// Local or shared memory, or a kernel's tables.
struct Memory {
  void reset(size_t bytes) {
    data.resize(bytes);
    undefined.assign(bytes, 0xff);
    unfenced.assign(bytes, 0);
  }

  std::vector<uint8_t> data, undefined;
  /// For each byte, the kinds of `Access` that still await a fence.
  std::vector<uint8_t> unfenced;
};

enum Access : uint8_t {
  ScalarLoad = 1,
  ScalarStore = 2,
  VectorLoad = 4,
  VectorStore = 8,
  DmaRead = 16,
  DmaWrite = 32,
};

/// The side of a DMA that is in global memory.
struct GlobalAccess {
  bool overlaps(const GlobalAccess &other) const {
    return start.bits < other.start.bits + other.bytes &&
           other.start.bits < start.bits + bytes;
  }

  Pointer start;
  uint32_t bytes, site;
  /// From its start to its fence.
  uint32_t firstEpoch, lastEpoch;
  uint8_t cluster, core;
  bool writes;
};

/// What is fixed about a vector load or store, as bits beside its `Space`s.
enum VectorForm : uint8_t { HalfLanes = 16, ZeroesOtherLanes = 32 };

/// After a fault an access does nothing, and the kernel runs on only until the
/// end of its loop's iteration.
class Core {
public:
  explicit Core(Launch &launch);

  void start(int cluster, int core);
  /// Runs to the next barrier, the end or a fault, and gives that site.
  uint32_t resume(int64_t &stepsLeft);
  const FrameHeader &getFrame() const {
    return *reinterpret_cast<const FrameHeader *>(frame.data());
  }
  int64_t getDmaBytes() const { return dmaBytes; }

  // Hooks for the kernel. A mask has its uninitialised bits in the upper half.
  void declare(Pointer variable);
  template <typename T>
  uint64_t load(uint32_t site, Pointer from);
  template <typename T>
  void store(uint32_t site, Pointer to, uint64_t bits, uint64_t undefined);
  uint32_t packPointer(uint64_t pointer);
  uint64_t unpackPointer(uint32_t packed);
  void copyBytes(uint32_t site, Pointer to, Pointer from, uint32_t bytes);
  void fillBytes(uint32_t site, Pointer to, uint32_t value, uint32_t undefined,
                 uint32_t bytes);
  void loadVector(uint32_t site, Pointer from, Vector &result, uint32_t form,
                  uint64_t mask);
  void storeVector(uint32_t site, Pointer to, const Vector &value,
                   uint32_t form, uint64_t mask);
  /// `space` is the `Space` of the side that is not global.
  void copyIn(uint32_t site, Pointer from, Pointer to, int32_t bytes,
              uint32_t space);
  void copyOut(uint32_t site, Pointer from, Pointer to, int32_t bytes,
               uint32_t space);
  void fence(uint32_t spaces);

private:
  /// Bytes within one array.
  struct Span {
    explicit operator bool() const { return memory; }
    uint8_t *getData() const { return memory->data.data() + start; }
    uint8_t *getUndefined() const { return memory->undefined.data() + start; }
    uint8_t *getUnfenced() const { return memory->unfenced.data() + start; }

    Memory *memory = nullptr;
    const Array *array = nullptr;
    int64_t start = 0, bytes = 0;
  };
  struct Copy {
    Span near;
    GlobalAccess far;
    /// Whether global memory has been fenced since it started.
    bool isFarFenced = false;
  };

  FrameHeader &getHeader() {
    return *reinterpret_cast<FrameHeader *>(frame.data());
  }
  void fail(uint32_t site, const llvm::Twine &problem);
  void fail(uint32_t site, Access access, Span span,
            const llvm::Twine &problem);

  /// Checks and notes an access, `skip` bytes past the aligned `pointer`.
  Span touch(uint32_t site, Access access, Pointer pointer, int64_t bytes,
             uint32_t spaces, int64_t alignment, int64_t skip = 0);
  void explainAddress(uint32_t site, Access access, Pointer pointer,
                      int64_t bytes, uint32_t spaces, int64_t alignment,
                      int64_t skip);
  void explainHazard(uint32_t site, Access access, Span span, uint8_t earlier);
  bool claimShared(uint32_t site, Access access, Span span);
  template <typename Move>
  void forEnabledLanes(uint32_t site, Access access, Pointer pointer,
                       uint32_t form, uint64_t mask, Move move);
  void startCopy(uint32_t site, Pointer near, Pointer far, int32_t bytes,
                 uint32_t space, bool isOutward);
  void finishCopy(Copy &copy);
  void retireWrites(uint32_t lastEpoch);
  void clearUnfenced(uint32_t spaces);

  Launch *launch;
  int cluster = 0, id = 0;
  std::vector<uint64_t> frame;
  Memory local;
  /// Encloses the unfenced bytes of local memory.
  int64_t unfencedBegin = 0, unfencedEnd = 0;
  std::vector<Span> unfencedShared;
  /// Held back until their fence.
  std::vector<Copy> inward, outward;
  /// By address. Their source may be free, but global memory is not fenced.
  std::map<uint64_t, GlobalAccess> unfencedWrites;
  int64_t dmaBytes = 0;
};

} // namespace mlir::scull::xpu::sim

#endif // SCULL_LIB_SIMULATOR_CORE_H
