//===- Device.cpp - Global memory and the host's runtime ------------------===//

#include "Device.h"

#include "Launch.h"

#include <cstring>

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::xpu;
using namespace mlir::scull::xpu::sim;

static constexpr int64_t kGlobalBytes = int64_t(16) << 30;
static constexpr int kMaxClusters = 255;

static thread_local Device *current = nullptr;

static Pointer toPointer(const void *address) {
  return {reinterpret_cast<uintptr_t>(address)};
}

Device::Device(const Hardware &target, const SimulatorOptions &options)
    : target(target), options(options), random(options.seed),
      outer(std::exchange(current, this)) {
  counters.deviceCores = target.clusters * target.cores;
}

Device::~Device() { current = outer; }

Error Device::planFailure() {
  StringRef failure = options.failure;
  if (failure.empty())
    return Error::success();
  auto [call, count] = failure.split(':');
  failingCall = call;
  failingNumber = 1;
  if (!is_contained({"malloc", "memcpy", "free", "library", "launch", "refusal",
                     "timeout"},
                    call) ||
      (call != failure && count.getAsInteger(10, failingNumber)) ||
      failingNumber < 1)
    return makeError(
        "cannot inject '{0}': expected malloc, memcpy, free, "
        "library, launch, refusal or timeout, and perhaps :N with N from 1",
        failure);
  return Error::success();
}

bool Device::isInjected(StringRef call) {
  return call == failingCall && ++callsSoFar == failingNumber;
}

void Device::fail(std::string message) {
  if (fault.empty())
    fault = std::move(message);
}

Expected<Counters> Device::finish() {
  rejectStaged();
  if (!fault.empty())
    return createStringError(fault);
  auto isLive = [](const Allocation &a) { return bool(a.storage); };
  if (int64_t leaks = count_if(allocations, isLive))
    return makeError("{0} of device memory leaked, in {1}; the first is "
                     "allocation {2}",
                     countOf(allocatedBytes, "byte"),
                     countOf(leaks, "allocation"),
                     find_if(allocations, isLive) - allocations.begin() + 1);
  if (contexts > 0)
    return makeError("{0} of the library leaked", countOf(contexts, "context"));
  if (callsSoFar < failingNumber)
    return makeError("the failure '{0}' was never injected: the run made {1}",
                     options.failure, countOf(callsSoFar, "such call"));
  return counters;
}

std::string Device::findProblem(Pointer pointer, int64_t bytes) const {
  if (!pointer.is(Pointer::ToAllocation) ||
      pointer.getIndex() >= allocations.size())
    return pointer.bits ? "is not in global memory" : "is a null pointer";
  const Allocation &allocation = allocations[pointer.getIndex()];
  int64_t offset = pointer.getOffset();
  if (!allocation.storage)
    return formatv("is in allocation {0}, which was freed",
                   pointer.getIndex() + 1);
  if (offset < 0 || bytes < 0 || bytes > allocation.bytes - offset)
    return formatv("is out of bounds: {0} at offset {1} of allocation {2}, "
                   "which has {3}",
                   countOf(bytes, "byte"), offset, pointer.getIndex() + 1,
                   allocation.bytes);
  return {};
}

Status Device::allocate(void **pointer, uint64_t bytes) {
  if (!pointer || bytes == 0)
    return InvalidParameter;
  if (isInjected("malloc") || bytes > uint64_t(kGlobalBytes - allocatedBytes) ||
      std::ssize(allocations) == Pointer::kIndices)
    return NoMemory;
  Allocation allocation = {int64_t(bytes)};
  allocation.storage.reset(static_cast<uint8_t *>(std::calloc(bytes, 2)));
  if (!allocation.storage)
    return NoMemory;
  *pointer = std::bit_cast<void *>(
      Pointer::get(Pointer::ToAllocation, allocations.size()));
  allocatedBytes += allocation.bytes;
  allocations.push_back(std::move(allocation));
  return Success;
}

Status Device::release(Pointer pointer) {
  if (!pointer.bits)
    return InvalidParameter;
  std::string problem = findProblem(pointer, 0);
  if (problem.empty() && pointer.getOffset())
    problem = "is not the start of an allocation";
  if (!problem.empty()) {
    fail("xpu_free: the address " + problem);
    return InvalidParameter;
  }
  Allocation &allocation = allocations[pointer.getIndex()];
  if (std::max(allocation.readUntil, allocation.writtenUntil) == nextWait)
    fail(formatv("xpu_free: a kernel may be using allocation {0} until "
                 "xpu_wait",
                 pointer.getIndex() + 1));
  allocation.storage.reset();
  allocatedBytes -= allocation.bytes;
  // The memory goes even then, or no host code could avoid a leak.
  return isInjected("free") ? KernelException : Success;
}

Allocation *Device::findForCopy(const void *address, int64_t bytes,
                                bool writes) {
  Pointer pointer = toPointer(address);
  std::string problem = findProblem(pointer, bytes);
  if (problem.empty()) {
    Allocation &allocation = allocations[pointer.getIndex()];
    const uint8_t *defined = allocation.getDefined() + pointer.getOffset();
    if (allocation.writtenUntil == nextWait ||
        (writes && allocation.readUntil == nextWait))
      problem = formatv("is in allocation {0}, which a kernel may be using "
                        "until xpu_wait",
                        pointer.getIndex() + 1);
    else if (const void *gap =
                 writes ? nullptr : std::memchr(defined, 0, bytes))
      problem =
          formatv("is uninitialised at offset {0} of allocation {1}",
                  static_cast<const uint8_t *>(gap) - allocation.getDefined(),
                  pointer.getIndex() + 1);
    else
      return &allocation;
  }
  fail(formatv("xpu_memcpy: the {0} {1}", writes ? "destination" : "source",
               problem));
  return nullptr;
}

Status Device::copy(void *to, const void *from, uint64_t bytes, int kind) {
  constexpr int toHost = 0, fromHost = 1, within = 2;
  if (bytes == 0 || !to || !from || kind < toHost || kind > within)
    return InvalidParameter;
  if (isInjected("memcpy"))
    return KernelException;
  if (kind != within &&
      !toPointer(kind == toHost ? to : from).is(Pointer::ToHost)) {
    fail(formatv("xpu_memcpy: the {0} is not in host memory",
                 kind == toHost ? "destination" : "source"));
    return InvalidParameter;
  }
  if (kind == within &&
      AbsoluteDifference(toPointer(to).bits, toPointer(from).bits) < bytes) {
    fail("xpu_memcpy: the source and the destination overlap");
    return InvalidParameter;
  }
  if (kind != fromHost) {
    Allocation *source = findForCopy(from, bytes, /*writes=*/false);
    if (!source)
      return InvalidParameter;
    from = source->getData() + toPointer(from).getOffset();
  }
  if (kind != toHost) {
    Allocation *destination = findForCopy(to, bytes, /*writes=*/true);
    if (!destination)
      return InvalidParameter;
    int64_t offset = toPointer(to).getOffset();
    std::memset(destination->getDefined() + offset, 0xff, bytes);
    to = destination->getData() + offset;
  }
  std::memcpy(to, from, bytes);
  return Success;
}

void Device::rejectStaged() {
  if (staged)
    fail(formatv("kernel '{0}' is called without <<<...>>>", staged->name));
}

void Device::stage(const Kernel &kernel, ArrayRef<uint64_t> arguments) {
  rejectStaged();
  staged = &kernel;
  stagedArguments = arguments;
}

Status Device::launch(int clusters, int cores) {
  const Kernel *kernel = std::exchange(staged, nullptr);
  if (!kernel) {
    fail("<<<...>>> follows a function that is not a kernel");
    return InvalidParameter;
  }
  // What follows a failed launch would only trip over its missing results.
  if (status != Success)
    return Success;
  if (isInjected("refusal"))
    return InvalidParameter;
  if (clusters < 1 || clusters > kMaxClusters || cores < 1 ||
      cores > target.cores) {
    fail(formatv("kernel '{0}': the launch <<<{1}, {2}>>> is out of range: it "
                 "takes 1 to {3} clusters of 1 to {4} cores",
                 kernel->name, clusters, cores, kMaxClusters, target.cores));
    status = InvalidParameter;
  } else if (isInjected("launch")) {
    status = KernelException;
  } else if (isInjected("timeout")) {
    status = TimedOut;
  } else {
    status = Launch(*this, *kernel, stagedArguments, clusters, cores).run();
  }
  return status == InvalidParameter ? status : Success;
}

Status Device::wait() {
  ++nextWait;
  return std::exchange(status, Success);
}

static const char *describeStatus(int status) {
  switch (status) {
  case Success:
    return "no error";
  case NoMemory:
    return "the device is out of memory";
  case InvalidParameter:
    return "a parameter is invalid";
  case KernelException:
    return "the device raised an exception";
  case TimedOut:
    return "the device timed out";
  default:
    return "an unknown error";
  }
}

StringMap<void *> sim::getRuntimeFunctions() {
  StringMap<void *> functions;
  auto add = [&](StringRef name, auto function) {
    functions[name] = reinterpret_cast<void *>(+function);
  };
  // There is no device outside a run, as in the constructor of a global.
  add("xpu_set_device", [](int device) -> int {
    return current && device == 0 ? Success : InvalidParameter;
  });
  add("xpu_malloc", [](void **pointer, uint64_t bytes) -> int {
    return current ? current->allocate(pointer, bytes) : InvalidParameter;
  });
  add("xpu_free", [](void *address) -> int {
    return current ? current->release(toPointer(address)) : InvalidParameter;
  });
  add("xpu_memcpy",
      [](void *to, const void *from, uint64_t bytes, int kind) -> int {
        return current ? current->copy(to, from, bytes, kind)
                       : InvalidParameter;
      });
  add("xpu_wait", [](void *) -> int {
    return current ? current->wait() : InvalidParameter;
  });
  add("xpu_strerror", describeStatus);
  add("scull_xpu_launch", [](int clusters, int cores, void *) -> int {
    return current ? current->launch(clusters, cores) : InvalidParameter;
  });
  add("scull_xpu_count_contexts", [](int change) {
    if (current)
      current->contexts += change;
  });
  add("scull_xpu_multiply", [](const char *name, const void *context,
                               const std::array<int64_t, 4> &sizes,
                               const std::array<Pointer, 3> &matrices,
                               const std::array<int64_t, 6> &steps,
                               bool isXTransposed, bool isWTransposed,
                               float alpha, float beta) {
    return !current
               ? 1
               : current->multiply({name, context, sizes, matrices, steps,
                                    isXTransposed, isWTransposed, alpha, beta});
  });
  return functions;
}

void sim::stageKernel(const Kernel &kernel, const uint64_t *arguments,
                      uint64_t count) {
  if (current)
    current->stage(kernel, {arguments, count});
}

uint64_t sim::guardHostLength(void *address, uint64_t bytes) {
  Pointer pointer = toPointer(address);
  if (!pointer.is(Pointer::ToAllocation) || bytes == 0)
    return bytes;
  if (current)
    current->fail(formatv("host code dereferences device memory, at offset {0} "
                          "of allocation {1}",
                          pointer.getOffset(), pointer.getIndex() + 1));
  return 0;
}

void *sim::guardHostPointer(void *address) {
  if (!toPointer(address).is(Pointer::ToAllocation))
    return address;
  guardHostLength(address, 1);
  alignas(64) static thread_local std::array<char, 1024> scratch;
  return scratch.data();
}
