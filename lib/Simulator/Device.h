//===- Device.h - Global memory and the host's runtime ----------*- C++ -*-===//

#ifndef SCULL_LIB_SIMULATOR_DEVICE_H
#define SCULL_LIB_SIMULATOR_DEVICE_H

#include "Kernel.h"
#include "scull/Simulator/Simulator.h"
#include "llvm/ADT/StringMap.h"

#include <random>

namespace mlir::scull::xpu::sim {

enum Status : uint16_t {
  Success = 0,
  NoMemory = 705,
  InvalidParameter = 707,
  KernelException = 714,
  TimedOut = 715,
};

struct Allocation {
  struct Free {
    void operator()(uint8_t *block) const { std::free(block); }
  };

  uint8_t *getData() const { return storage.get(); }
  /// 0xff for each byte that was written, so that fresh pages need no filling.
  uint8_t *getDefined() const { return storage.get() + bytes; }

  int64_t bytes;
  /// Null once freed.
  std::unique_ptr<uint8_t, Free> storage;
  /// Which `xpu_wait` ends the last launch that read it, and that wrote it.
  int64_t readUntil = 0, writtenUntil = 0;
};

/// A call of the vendor's library, as `xpu/xdnn.h` passes it on.
struct Multiplication {
  llvm::StringRef name;
  const void *context;
  /// The batch, m, n and k.
  std::array<int64_t, 4> sizes;
  /// x, w and y, and for each the steps between its rows and its matrices.
  std::array<Pointer, 3> matrices;
  std::array<int64_t, 6> steps;
  bool isXTransposed, isWTransposed;
  float alpha, beta;
};

/// The device of one run. Host code on this thread talks to it while it lives.
class Device {
public:
  Device(const Hardware &target, const SimulatorOptions &options);
  Device(const Device &) = delete;
  ~Device();

  /// Reads `options.failure`.
  llvm::Error planFailure();
  llvm::Expected<Counters> finish();

  Status allocate(void **pointer, uint64_t bytes);
  Status release(Pointer pointer);
  Status copy(void *to, const void *from, uint64_t bytes, int kind);
  void stage(const Kernel &kernel, llvm::ArrayRef<uint64_t> arguments);
  Status launch(int clusters, int cores);
  Status wait();
  /// Gives a status of the library's.
  int multiply(const Multiplication &call);

  /// Fails the run, unless something already has.
  void fail(std::string message);
  /// Why `pointer` does not lead to `bytes` of global memory, or nothing.
  std::string findProblem(Pointer pointer, int64_t bytes) const;

  const Hardware &target;
  const SimulatorOptions &options;
  std::mt19937_64 random;
  Counters counters;
  std::vector<Allocation> allocations;
  int64_t nextWait = 1;
  /// Of the library.
  int64_t contexts = 0;

private:
  bool isInjected(llvm::StringRef call);
  void rejectStaged();
  Allocation *findForCopy(const void *address, int64_t bytes, bool writes);

  Device *outer;
  std::string fault;
  /// What the next `xpu_wait` returns.
  Status status = Success;
  int64_t allocatedBytes = 0;
  llvm::StringRef failingCall;
  /// Which such call fails, from 1, and how many there have been.
  int64_t failingNumber = 0, callsSoFar = 0;
  const Kernel *staged = nullptr;
  std::vector<uint64_t> stagedArguments;
};

/// The functions of `xpu/runtime.h` and `xpu/xdnn.h`.
llvm::StringMap<void *> getRuntimeFunctions();

// Hooks for host code.
void stageKernel(const Kernel &kernel, const uint64_t *arguments,
                 uint64_t count);
/// These give what they are given, or if `address` is the device's, fail the
/// run and give something harmless.
void *guardHostPointer(void *address);
uint64_t guardHostLength(void *address, uint64_t bytes);

} // namespace mlir::scull::xpu::sim

#endif // SCULL_LIB_SIMULATOR_DEVICE_H
