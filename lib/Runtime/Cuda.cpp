//===- Cuda.cpp - The CUDA driver -----------------------------------------===//
//
// The declarations and the numbers here are those of cuda.h, which Scull is
// built without.
//
//===----------------------------------------------------------------------===//

#include "Driver.h"

#include "Memory.h"
#include "System.h"
#include "scull/Runtime/Compiled.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>

using namespace scull::runtime;

constexpr int kInvalidValue = 1, kOutOfMemory = 2, kNoDevice = 100;
constexpr int kMaxDevices = 64;

namespace {
struct PoolProperties {
  int allocationType = 1; // Pinned.
  int handleTypes = 0;
  int locationType = 1; // A device.
  int device;
  std::array<uint64_t, 9> rest = {};
};

/// Every handle and every address is a word, and passes as a pointer does.
struct CudaApi {
  int (*init)(unsigned);
  int (*getErrorName)(int, const char **);
  int (*getErrorString)(int, const char **);
  int (*getDevice)(int *, int);
  int (*getDeviceAttribute)(int *, int, int);
  int (*retainContext)(void **, int);
  int (*pushContext)(void *);
  int (*popContext)(void **);
  int (*createPool)(void **, const PoolProperties *);
  int (*setPoolAttribute)(void *, int, void *);
  int (*trimPool)(void *, size_t);
  int (*allocateFromPool)(void **, size_t, void *, void *);
  int (*releaseToPool)(void *, void *);
  int (*allocate)(void **, size_t);
  int (*release)(void *);
  /// By `Direction`.
  std::array<int (*)(void *, const void *, size_t, void *), 3> copy;
  int (*load)(void **, const void *, unsigned, int *, void **);
  int (*unload)(void *);
  int (*findKernel)(void **, void *, const char *);
  int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned,
                unsigned, unsigned, void *, void **, void **);
  int (*finish)(void *);
  int (*finishContext)();
  int (*isCapturing)(void *, int *);
  int (*getPointerAttribute)(void *, int, const void *);
};

class Cuda final : public Driver {
public:
  ScullStatus enter(Queue queue) override {
    if (queue.device < 0 || queue.device >= kMaxDevices)
      return fail(SCULL_NO_DEVICE, "there is no GPU %d", queue.device);
    std::scoped_lock lock(mutex);
    Device &device = devices[queue.device];
    if (ScullStatus status =
            device.isOpen ? SCULL_OK : openDevice(queue.device, device))
      return status;
    return check(api.pushContext(device.context), "entering the context");
  }
  void leave() override {
    void *context = nullptr;
    api.popContext(&context);
  }
  DLDeviceType getType() const override { return kDLCUDA; }

  ScullStatus allocate(Queue queue, int64_t bytes, void **memory) override {
    void *pool = devices[queue.device].pool;
    int code = pool ? api.allocateFromPool(memory, bytes, pool, queue.stream)
                    : api.allocate(memory, bytes);
    if (!code)
      return SCULL_OK;
    return check(code, Text()
                           .append("allocating %.1f MiB",
                                   static_cast<double>(bytes) / (1 << 20))
                           .get());
  }
  void release(Queue queue, void *memory, int64_t) override {
    if (devices[queue.device].pool) {
      api.releaseToPool(memory, queue.stream);
      return;
    }
    // The driver does not promise to wait by itself.
    api.finish(queue.stream);
    api.release(memory);
  }
  void trim() override {
    std::scoped_lock lock(mutex);
    for (const Device &device : devices)
      if (device.pool && !api.pushContext(device.context)) {
        // Memory whose release is still queued counts as used.
        api.finishContext();
        api.trimPool(device.pool, 0);
        leave();
      }
  }
  ScullStatus copy(Queue queue, Direction direction, void *to, const void *from,
                   int64_t bytes) override;

  ScullStatus load(const char *image, int64_t, void **module) override {
    std::array<char, 512> log = {};
    std::array options = {5, 6}; // The log of errors, and its size.
    std::array<void *, 2> values = {log.data(),
                                    std::bit_cast<void *>(log.size() - 1)};
    int code =
        api.load(module, image, options.size(), options.data(), values.data());
    return check(code, "loading the kernels", log.data());
  }
  ScullStatus findKernel(void *module, const char *name,
                         void **kernel) override {
    return check(api.findKernel(kernel, module, name), name);
  }
  void unload(void *module, void *const *kernels, int64_t count) override {
    // They may be queued on any stream, and unloading does not wait for them.
    if (std::count(kernels, kernels + count, nullptr) == count ||
        !api.finishContext())
      api.unload(module);
  }

  ScullStatus launch(Queue queue, void *kernel,
                     const Dispatch &dispatch) override {
    size_t count = std::strlen(dispatch.kinds);
    Array<void *> parameters(count);
    if (!parameters.data())
      return fail(SCULL_OUT_OF_MEMORY, "out of memory");
    for (size_t index = 0; index < count; ++index)
      parameters.data()[index] = const_cast<int64_t *>(&dispatch.words[index]);
    return check(api.launch(kernel, dispatch.blocks, 1, 1, dispatch.threads, 1,
                            1, 0, queue.stream, parameters.data(), nullptr),
                 dispatch.name);
  }
  ScullStatus finish(Queue queue, const char *work) override {
    return check(api.finish(queue.stream), work);
  }
  ScullStatus refuseCapture(Queue queue) override;
  void finishAll() override { api.finishContext(); }

private:
  struct Device {
    void *context;
    /// Null where the device has no pools.
    void *pool;
    bool isOpen;
  };

  ScullStatus check(int code, const char *work, const char *detail = "") const;
  ScullStatus openDriver();
  ScullStatus openDevice(int number, Device &device);

  Mutex mutex;
  bool isOpen = false;
  CudaApi api = {};
  std::array<Device, kMaxDevices> devices = {};
};
} // namespace

ScullStatus Cuda::check(int code, const char *work, const char *detail) const {
  if (!code)
    return SCULL_OK;
  const char *name = nullptr, *meaning = nullptr;
  api.getErrorName(code, &name);
  api.getErrorString(code, &meaning);
  ScullStatus status = code == kOutOfMemory ? SCULL_OUT_OF_MEMORY
                       : code == kNoDevice || code == kNoDevice + 1
                           ? SCULL_NO_DEVICE
                           : SCULL_DEVICE_ERROR;
  return fail(status, "CUDA: %s failed with %s (%d): %s%s%s", work,
              name ? name : "an unknown error", code,
              meaning ? meaning : "the driver gives no meaning",
              *detail ? "\n" : "", detail);
}

ScullStatus Cuda::refuseCapture(Queue queue) {
  if (int isCapturing = 0;
      api.isCapturing(queue.stream, &isCapturing) || !isCapturing)
    return SCULL_OK;
  return fail(SCULL_INVALID_ARGUMENT,
              "a CUDA graph cannot capture a call that checks values, tests a "
              "mask, reads from the CPU, or is the first and has weights");
}

ScullStatus Cuda::copy(Queue queue, Direction direction, void *to,
                       const void *from, int64_t bytes) {
  if (direction != Direction::OnDevice)
    if (ScullStatus status = refuseCapture(queue))
      return status;
  int code =
      api.copy[static_cast<size_t>(direction)](to, from, bytes, queue.stream);
  // By now the driver has read the memory, unless it is of a type that the
  // driver knows: pinned, registered or managed.
  constexpr int kMemoryType = 2;
  if (unsigned type = 0;
      !code && direction == Direction::ToDevice &&
      api.getPointerAttribute(&type, kMemoryType, from) != kInvalidValue)
    code = api.finish(queue.stream);
  return check(code, "a copy");
}

ScullStatus Cuda::openDriver() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library)
    return fail(SCULL_NO_DEVICE, "there is no CUDA driver: %s", dlerror());
  Binder bind(library);
  bind(api.init, "cuInit");
  bind(api.getErrorName, "cuGetErrorName");
  bind(api.getErrorString, "cuGetErrorString");
  bind(api.getDevice, "cuDeviceGet");
  bind(api.getDeviceAttribute, "cuDeviceGetAttribute");
  bind(api.retainContext, "cuDevicePrimaryCtxRetain");
  bind(api.pushContext, "cuCtxPushCurrent_v2");
  bind(api.popContext, "cuCtxPopCurrent_v2");
  bind(api.createPool, "cuMemPoolCreate");
  bind(api.setPoolAttribute, "cuMemPoolSetAttribute");
  bind(api.trimPool, "cuMemPoolTrimTo");
  bind(api.allocateFromPool, "cuMemAllocFromPoolAsync");
  bind(api.releaseToPool, "cuMemFreeAsync");
  bind(api.allocate, "cuMemAlloc_v2");
  bind(api.release, "cuMemFree_v2");
  bind(api.copy[0], "cuMemcpyHtoDAsync_v2");
  bind(api.copy[1], "cuMemcpyDtoHAsync_v2");
  bind(api.copy[2], "cuMemcpyDtoDAsync_v2");
  bind(api.load, "cuModuleLoadDataEx");
  bind(api.unload, "cuModuleUnload");
  bind(api.findKernel, "cuModuleGetFunction");
  bind(api.launch, "cuLaunchKernel");
  bind(api.finish, "cuStreamSynchronize");
  bind(api.finishContext, "cuCtxSynchronize");
  bind(api.isCapturing, "cuStreamIsCapturing");
  bind(api.getPointerAttribute, "cuPointerGetAttribute");
  if (bind.missing)
    return fail(SCULL_NO_DEVICE,
                "the CUDA driver lacks %s: it must be 11.2 or later",
                bind.missing);
  ScullStatus status = check(api.init(0), "starting the driver");
  isOpen = status == SCULL_OK;
  return status;
}

/// The context is the primary one, which PyTorch uses too.
ScullStatus Cuda::openDevice(int number, Device &device) {
  if (ScullStatus status = isOpen ? SCULL_OK : openDriver())
    return status;
  PoolProperties properties = {.device = number};
  int handle = 0, code = api.getDevice(&handle, number);
  if (!code && !device.context)
    code = api.retainContext(&device.context, handle);
  constexpr int kHasPools = 115, kReleaseThreshold = 4;
  int hasPools = 0;
  if (!code)
    code = api.getDeviceAttribute(&hasPools, kHasPools, handle);
  void *pool = nullptr;
  if (!code && hasPools)
    code = api.createPool(&pool, &properties);
  if (int64_t kept = kMaxPooledDeviceBytes; !code && hasPools)
    code = api.setPoolAttribute(pool, kReleaseThreshold, &kept);
  device.pool = code ? nullptr : pool;
  device.isOpen = !code;
  return check(code, Text().append("opening GPU %d", number).get());
}

Driver *scullRtCuda() {
  static constinit Cuda driver;
  return &driver;
}
