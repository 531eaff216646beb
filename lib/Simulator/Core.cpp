//===- Core.cpp - Start a core, and run it to its next stop ---------------===//

#include "Core.h"

#include "Launch.h"

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::xpu::sim;

static constexpr int64_t kStepsPerBarrier = 64;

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
  // No later barrier orders a write that had no fence.
  retireWrites(Owners::kLastEpoch);
  return stop;
}

void Core::fail(uint32_t site, const Twine &problem) {
  launch->fail(cluster, id, site, problem);
  getHeader().stepsLeft = -1;
}
