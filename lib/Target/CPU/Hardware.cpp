//===- Hardware.cpp - What code generation knows of a CPU -----------------===//

#include "scull/Target/CPU/Hardware.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/Threading.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <unistd.h>

using namespace mlir;
using namespace mlir::scull::cpu;

static StringRef detectHostIsa() {
  if (!llvm::Triple(llvm::sys::getProcessTriple()).isX86())
    return "neon";
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  return features.lookup("avx512bw")                         ? "avx512"
         : features.lookup("avx2") && features.lookup("fma") ? "avx2"
                                                             : "sse";
}

static std::optional<Hardware> findTarget(StringRef isa) {
  if (isa == "sse")
    return Hardware{
        .vectorBytes = 16, .vectorRegisters = 16, .hasFusedMultiplyAdd = false};
  if (isa == "avx2")
    return Hardware{.vectorBytes = 32, .vectorRegisters = 16};
  if (isa == "avx512")
    return Hardware{.vectorBytes = 64,
                    .vectorRegisters = 32,
                    .hasFastMaskedStores = true,
                    .unaidedBytes = int64_t(16) << 20};
  if (isa == "neon")
    return Hardware{
        .vectorBytes = 16, .vectorRegisters = 32, .hasMaximum = true};
  return std::nullopt;
}

Hardware Hardware::getHost() {
  static const StringRef isa = detectHostIsa();
  Hardware host = *findTarget(isa);
  // A server's cache is shared by many cores, so its size overstates ours.
  if (int64_t cache = sysconf(_SC_LEVEL3_CACHE_SIZE); cache > 0)
    host.lastLevelCacheBytes = std::min(host.lastLevelCacheBytes, cache);
  // Those that the process may use, whatever the number of threads is set to.
  static const int64_t cores =
      llvm::hardware_concurrency().compute_thread_count();
  host.cores = cores;
  return host;
}

FailureOr<Hardware> Hardware::get(StringRef isa, Location loc, int64_t cores) {
  std::optional<Hardware> target = isa == "host" ? getHost() : findTarget(isa);
  if (!target)
    return emitError(loc, "unknown isa '")
           << isa << "': expected host, sse, avx2, avx512 or neon";
  if (cores)
    target->cores = cores;
  return *target;
}
