//===- Simulator.h - Run XPU sources without a card -------------*- C++ -*-===//

#ifndef SCULL_SIMULATOR_SIMULATOR_H
#define SCULL_SIMULATOR_SIMULATOR_H

#include "scull/Support/SourceFile.h"
#include "scull/Target/XPU/Hardware.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/JSON.h"

namespace mlir::scull::xpu {

/// What all launches of one `Simulator::run` did.
struct Counters {
  int64_t launches = 0;
  /// To and from global memory.
  int64_t dmaBytes = 0, dmaTransfers = 0;
  /// f32 additions, subtractions and multiplications, counted per element.
  int64_t vectorFlops = 0, scalarFlops = 0;
  /// Those of the vendor's library.
  int64_t libraryFlops = 0;
  int64_t vectorInstructions = 0, scalarInstructions = 0;
  /// A fence counts for each core, and a barrier once for its cluster.
  int64_t fences = 0, barriers = 0;
  /// The load of the busiest core, and of all the device's cores together, each
  /// summed over the launches.
  int64_t busiestLoad = 0, totalLoad = 0;
  int64_t deviceCores = 0;
  /// The most that any kernel took.
  int64_t localBytes = 0, sharedBytes = 0;

  void print(llvm::raw_ostream &out) const;
  llvm::json::Object toJSON() const;
};

struct SimulatorOptions {
  /// Sets the order of the clusters and of the cores.
  uint64_t seed = 0;
  /// A device failure to inject, or nothing: `CALL[:N]` makes the Nth call
  /// (from 1) of malloc, memcpy, free, library or launch fail. `refusal` and
  /// `timeout` are other ways for a launch to fail.
  std::string failure;
  /// A launch times out once the cores of a cluster have together taken this
  /// many steps. A step is about one scalar instruction.
  int64_t stepLimit = int64_t(1) << 32;
  /// Whether it is a fault for a core to return while others wait at a barrier.
  /// Paddle's kernels do that, but the vendor's manual does not allow for it.
  bool strictBarriers = true;
};

/// Where included files are looked for, after the sources and the simulator's
/// own headers.
struct IncludeFolders {
  /// By a source's name, the folder that it came from. That comes first.
  llvm::StringMap<std::string> own;
  std::vector<std::string> shared;
};

class Simulator {
public:
  /// Compiles `.xpu` files for the device and `.cpp` files for the host. Other
  /// files are there to be included.
  static llvm::Expected<std::unique_ptr<Simulator>>
  build(llvm::ArrayRef<SourceFile> files, const Hardware &target,
        const IncludeFolders &includeFolders = {});
  virtual ~Simulator() = default;

  /// The address of an `extern "C"` function of the host code.
  virtual llvm::Expected<void *> lookup(llvm::StringRef name) = 0;

  /// Runs `host`, which calls such functions, with a new device. Fails if a
  /// check does, if device memory is still allocated afterwards, or if the call
  /// that was to fail is never made. An injected failure is only seen by the
  /// host code.
  virtual llvm::Expected<Counters> run(const SimulatorOptions &options,
                                       llvm::function_ref<void()> host) = 0;
};

} // namespace mlir::scull::xpu

#endif // SCULL_SIMULATOR_SIMULATOR_H
