//===- Launch.cpp - One run of a kernel on all its cores ------------------===//

#include "Launch.h"

#include <numeric>

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::xpu::sim;

static std::vector<int> shuffleIds(int count, std::mt19937_64 &random) {
  std::vector<int> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  llvm::shuffle(ids.begin(), ids.end(), random);
  return ids;
}

void Launch::fail(int cluster, int core, uint32_t site, const Twine &problem,
                  Status cause) {
  if (status != Success)
    return;
  status = cause;
  StringRef place = kernel.sites[site].place;
  device.fail(formatv("{0}{1}kernel '{2}', cluster {3}, core {4}: {5}", place,
                      place.empty() ? "" : ": ", kernel.name, cluster, core,
                      problem.str()));
}

bool Launch::checkCapacity() {
  const xpu::Hardware &target = device.target;
  if (kernel.localBytes + target.stackBytes > target.localBytes)
    device.fail(formatv("kernel '{0}': local memory is over capacity: arrays "
                        "take {1} bytes and the stack {2}, of {3}",
                        kernel.name, kernel.localBytes, target.stackBytes,
                        target.localBytes));
  else if (kernel.sharedBytes > target.sharedBytes)
    device.fail(formatv("kernel '{0}': shared memory is over capacity: arrays "
                        "take {1} bytes, of {2}",
                        kernel.name, kernel.sharedBytes, target.sharedBytes));
  else
    return true;
  return false;
}

void Launch::runCluster(int cluster, MutableArrayRef<Core> cores) {
  shared.reset(kernel.sharedBytes);
  owners.assign(kernel.sharedBytes, {});
  for (auto [id, core] : enumerate(cores))
    core.start(cluster, id);

  int64_t stepsLeft = device.options.stepLimit;
  // The barrier at which each core waits, or 0 once it has returned.
  std::vector<uint32_t> stops(cores.size());
  for (epoch = 1;; ++epoch) {
    for (int id : shuffleIds(coresPerCluster, device.random)) {
      if (epoch > 1 && stops[id] == 0)
        continue;
      stops[id] = cores[id].resume(stepsLeft);
      const Site &site = kernel.sites[stops[id]];
      if (site.kind == Site::Fault)
        fail(cluster, id, stops[id], site.problem);
      else if (site.kind == Site::Timeout || epoch == Owners::kLastEpoch)
        fail(cluster, id, stops[id],
             formatv("timeout: the cluster is still running after {0} steps",
                     device.options.stepLimit - stepsLeft),
             TimedOut);
      if (status != Success)
        return;
    }
    auto waiting = max_element(stops);
    if (*waiting == 0)
      return;
    auto other = find_if(stops, [&](uint32_t stop) {
      return stop != *waiting && (stop != 0 || device.options.strictBarriers);
    });
    if (other != stops.end())
      return fail(cluster, waiting - stops.begin(), *waiting,
                  formatv("only some cores reach this barrier: core {0} {1}{2}",
                          other - stops.begin(),
                          *other ? "waits at " : "has returned",
                          kernel.sites[*other].place));
    ++device.counters.barriers;
  }
}

void Launch::count(const Core &core, int64_t &load) {
  const FrameHeader &frame = core.getFrame();
  xpu::Counters &counters = device.counters;
  counters.scalarFlops += frame.scalarFlops;
  counters.scalarInstructions += frame.scalarInstructions;
  counters.vectorFlops += frame.vectorFlops;
  counters.vectorInstructions += frame.vectorInstructions;
  counters.dmaBytes += core.getDmaBytes();
  int64_t own = frame.scalarInstructions + frame.vectorInstructions +
                core.getDmaBytes() / kVectorBytes;
  counters.totalLoad += own;
  load += own;
}

void Launch::record(const GlobalAccess &access) {
  size_t index = access.start.getIndex();
  Allocation &allocation = device.allocations[index];
  (access.writes ? allocation.writtenUntil : allocation.readUntil) =
      device.nextWait;
  globalAccesses[index].push_back(access);
}

static bool areOrdered(const GlobalAccess &a, const GlobalAccess &b) {
  return a.cluster == b.cluster &&
         (a.core == b.core || a.lastEpoch < b.firstEpoch ||
          b.lastEpoch < a.firstEpoch);
}

/// Sweeps over the addresses, with the accesses that cover the current one.
void Launch::findRace(std::vector<GlobalAccess> &accesses) {
  if (none_of(accesses, std::mem_fn(&GlobalAccess::writes)))
    return;
  auto getKey = [](const GlobalAccess &a) {
    return std::tie(a.start.bits, a.bytes, a.cluster, a.core, a.firstEpoch,
                    a.lastEpoch, a.writes);
  };
  sort(accesses, [&](auto &a, auto &b) { return getKey(a) < getKey(b); });
  accesses.erase(
      unique(accesses,
             [&](auto &a, auto &b) { return getKey(a) == getKey(b); }),
      accesses.end());

  std::vector<const GlobalAccess *> reads, writes;
  for (const GlobalAccess &access : accesses) {
    for (auto *open : {&writes, &reads}) {
      if (open == &reads && !access.writes)
        continue;
      erase_if(*open, [&](auto *other) { return !other->overlaps(access); });
      for (const GlobalAccess *other : *open)
        if (!areOrdered(access, *other))
          return fail(
              access.cluster, access.core, access.site,
              formatv("race on global memory: it {0} offset {1} of allocation "
                      "{2}, which cluster {3}, core {4} {5} at {6}",
                      access.writes ? "writes" : "reads",
                      access.start.getOffset(), access.start.getIndex() + 1,
                      int(other->cluster), int(other->core),
                      other->writes ? "writes" : "reads",
                      kernel.sites[other->site].place));
    }
    (access.writes ? writes : reads).push_back(&access);
  }
}

Status Launch::run() {
  if (!checkCapacity())
    return KernelException;
  xpu::Counters &counters = device.counters;
  ++counters.launches;
  counters.localBytes = std::max(counters.localBytes, kernel.localBytes);
  counters.sharedBytes = std::max(counters.sharedBytes, kernel.sharedBytes);

  tables.reset(kernel.tables.size());
  tables.data = kernel.tables;
  fill(tables.undefined, 0);
  std::vector<Core> cores(coresPerCluster, Core(*this));
  // Clusters beyond the card's own queue up on those.
  std::vector<int64_t> loads(counters.deviceCores);
  for (int cluster : shuffleIds(clusters, device.random)) {
    runCluster(cluster, cores);
    if (status != Success)
      return status;
    int64_t first = cluster % device.target.clusters * device.target.cores;
    for (auto [id, core] : enumerate(cores))
      count(core, loads[first + id]);
  }
  counters.busiestLoad += *max_element(loads);
  for (auto &[allocation, accesses] : globalAccesses)
    findRace(accesses);
  return status;
}
