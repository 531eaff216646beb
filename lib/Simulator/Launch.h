//===- Launch.h - One run of a kernel on all its cores ----------*- C++ -*-===//

#ifndef SCULL_LIB_SIMULATOR_LAUNCH_H
#define SCULL_LIB_SIMULATOR_LAUNCH_H

#include "Core.h"
#include "Device.h"

namespace mlir::scull::xpu::sim {

/// Who last wrote and read a byte of shared memory, and in which epoch.
struct Owners {
  static constexpr uint32_t kSeveral = 0xff;
  static constexpr uint32_t kLastEpoch = (1 << 24) - 1;

  uint32_t writer : 8, writeEpoch : 24;
  uint32_t reader : 8, readEpoch : 24;
};

/// The clusters run one after another, and the cores of each take turns from
/// one barrier to the next. That stretch is an epoch.
class Launch {
public:
  Launch(Device &device, const Kernel &kernel,
         llvm::ArrayRef<uint64_t> arguments, int clusters, int cores)
      : device(device), kernel(kernel), arguments(arguments),
        clusters(clusters), coresPerCluster(cores) {}

  Status run();
  void fail(int cluster, int core, uint32_t site, const llvm::Twine &problem,
            Status cause = KernelException);
  /// Notes a finished copy, for the search for races.
  void record(const GlobalAccess &access);

  Device &device;
  const Kernel &kernel;
  llvm::ArrayRef<uint64_t> arguments;
  int clusters, coresPerCluster;

  Memory tables;
  /// A pointer has four bytes in memory, which index this.
  std::vector<uint64_t> pointers = {0};
  std::map<uint64_t, uint32_t> pointerIndices = {{0, 0}};

  // Of the running cluster.
  Memory shared;
  std::vector<Owners> owners;
  uint32_t epoch = 0;

private:
  bool checkCapacity();
  void runCluster(int cluster, llvm::MutableArrayRef<Core> cores);
  void count(const Core &core, int64_t &load);
  void findRace(std::vector<GlobalAccess> &accesses);

  Status status = Success;
  /// By allocation.
  std::map<size_t, std::vector<GlobalAccess>> globalAccesses;
};

} // namespace mlir::scull::xpu::sim

#endif // SCULL_LIB_SIMULATOR_LAUNCH_H
