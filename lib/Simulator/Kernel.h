//===- Kernel.h - What instrumented code and the device share ---*- C++ -*-===//

#ifndef SCULL_LIB_SIMULATOR_KERNEL_H
#define SCULL_LIB_SIMULATOR_KERNEL_H

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

namespace mlir::scull::xpu::sim {

class Core;

/// Bits, since a fence names several. `ReadOnly` holds a kernel's tables.
enum Space : uint8_t { Local = 1, Shared = 2, Global = 4, ReadOnly = 8 };

/// A pointer names the array or allocation that it came from, so that no
/// arithmetic takes it into a neighbour. It is never a valid host address.
struct Pointer {
  enum Kind : uint8_t { ToHost = 0, ToArray = 1, ToAllocation = 2 };
  static constexpr int64_t kIndices = 1 << 22;
  static constexpr int64_t kMiddle = int64_t(1) << 39;

  static Pointer get(Kind kind, uint64_t index) {
    return {uint64_t(kind) << 62 | index << 40 | kMiddle};
  }
  bool is(Kind kind) const { return bits >> 62 == kind; }
  size_t getIndex() const { return bits >> 40 & (kIndices - 1); }
  int64_t getOffset() const { return int64_t(bits % (2 * kMiddle)) - kMiddle; }

  uint64_t bits;
};

constexpr int kLanes = 16, kVectorBytes = 64;

/// A vector register. A set bit of `undefined` marks an uninitialised bit.
struct Vector {
  std::array<uint32_t, kLanes> bits, undefined;
};

struct Array {
  std::string name;
  Space space;
  /// In the simulator's storage for the space.
  int64_t start;
  int64_t bytes, alignment;
};

/// A place in a kernel that calls the device, or at which a core can stop.
struct Site {
  enum Kind : uint8_t { Return, Call, Barrier, Timeout, Fault };

  Kind kind;
  /// "file:line".
  std::string place;
  const char *problem = nullptr;
};

/// The start of a core's frame. The arguments follow, eight bytes each, and
/// then each value that outlives its block. With no state on the host's stack,
/// a core waits at a barrier by returning.
struct FrameHeader {
  /// The barrier to go on from, or 0 to start.
  int64_t resume;
  int64_t stepsLeft;
  uint64_t seed;
  int64_t coreId, cores, clusterId, clusters;
  int64_t scalarFlops, scalarInstructions, vectorFlops, vectorInstructions;
  /// The uninitialised bits of the scalar that a call just returned.
  uint64_t undefined;
};

struct Kernel {
  std::string name;
  std::vector<Array> arrays;
  std::vector<Site> sites = {{Site::Return}};
  std::vector<uint8_t> tables;
  std::deque<Vector> vectorConstants;
  /// What the arrays take on the card, along the deepest chain of calls.
  int64_t localBytes = 0;
  /// Here each local array has its own bytes.
  int64_t localStorage = 0;
  int64_t sharedBytes = 0, frameBytes = 0;
  /// Runs a core until it stops, and gives the index of that site.
  uint32_t (*code)(Core *, FrameHeader *) = nullptr;
};

} // namespace mlir::scull::xpu::sim

#endif // SCULL_LIB_SIMULATOR_KERNEL_H
