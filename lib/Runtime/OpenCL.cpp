//===- OpenCL.cpp - The OpenCL loader -------------------------------------===//
//
// The declarations and the numbers here are those of CL/cl.h, which Scull is
// built without. Buffers are shared virtual memory, so that they have
// addresses.
//
//===----------------------------------------------------------------------===//

#include "Driver.h"

#include "OpenCLErrors.h"
#include "System.h"
#include "scull/Runtime/Compiled.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <span>
#include <utility>

#include <dirent.h>

using namespace scull::runtime;

namespace {
struct OpenCLApi {
  int (*getPlatforms)(unsigned, void **, unsigned *);
  int (*getDevices)(void *, uint64_t, unsigned, void **, unsigned *);
  int (*getDeviceInfo)(void *, unsigned, size_t, void *, size_t *);
  void *(*createContext)(const void *, unsigned, void **, void *, void *,
                         int *);
  void *(*createQueue)(void *, void *, const void *, int *);
  void *(*allocate)(void *, uint64_t, size_t, unsigned);
  void (*release)(void *, void *);
  int (*copy)(void *, unsigned, void *, const void *, size_t, unsigned, void *,
              void *);
  void *(*createProgram)(void *, const void *, size_t, int *);
  int (*build)(void *, unsigned, void **, const char *, void *, void *);
  int (*getBuildInfo)(void *, void *, unsigned, size_t, void *, size_t *);
  int (*releaseProgram)(void *);
  void *(*createKernel)(void *, const char *, int *);
  int (*getKernelInfo)(void *, void *, unsigned, size_t, void *, size_t *);
  int (*releaseKernel)(void *);
  int (*setNumber)(void *, unsigned, size_t, const void *);
  int (*setAddress)(void *, unsigned, int64_t);
  int (*launch)(void *, void *, unsigned, const size_t *, const size_t *,
                const size_t *, unsigned, void *, void *);
  int (*finish)(void *);
};

/// One device and one queue serve the whole process.
class OpenCL final : public Driver {
public:
  ScullStatus enter(Queue) override {
    std::scoped_lock lock(mutex);
    return commands ? SCULL_OK : open();
  }
  void leave() override {}
  DLDeviceType getType() const override { return kDLOpenCL; }

  ScullStatus allocate(Queue, int64_t bytes, void **memory) override;
  void release(Queue, void *memory, int64_t bytes) override;
  void trim() override {
    std::scoped_lock lock(mutex);
    shrinkPool(0, 0);
  }
  ScullStatus copy(Queue, Direction, void *to, const void *from,
                   int64_t bytes) override {
    return checkOpenCL(api.copy(commands, /*blocking=*/1, to, from, bytes, 0,
                                nullptr, nullptr),
                       "a copy");
  }

  ScullStatus load(const char *image, int64_t bytes, void **module) override;
  ScullStatus findKernel(void *module, const char *name,
                         void **kernel) override {
    int code = 0;
    *kernel = api.createKernel(module, name, &code);
    return checkOpenCL(code, name);
  }
  void unload(void *module, void *const *kernels, int64_t count) override {
    for (void *kernel : std::span(kernels, count))
      if (kernel)
        api.releaseKernel(kernel);
    api.releaseProgram(module);
  }
  ScullStatus launch(Queue, void *kernel, const Dispatch &dispatch) override;
  ScullStatus finish(Queue, const char *work) override {
    return checkOpenCL(api.finish(commands), work);
  }
  void finishAll() override { api.finish(commands); }

private:
  struct Block {
    void *memory;
    int64_t bytes;
  };

  ScullStatus bindLoader();
  ScullStatus chooseDevice();
  ScullStatus open();
  uint64_t getFlags(void *which, unsigned property) const {
    uint64_t flags = 0;
    api.getDeviceInfo(which, property, sizeof(flags), &flags, nullptr);
    return flags;
  }
  /// Frees the oldest blocks until at most these are left.
  void shrinkPool(size_t blocks, int64_t bytes);
  void *take(size_t index);

  /// Guards opening, the pool, and the arguments of all kernels.
  Mutex mutex;
  OpenCLApi api = {};
  void *device = nullptr, *context = nullptr, *commands = nullptr;
  std::array<Block, 64> pool = {};
  size_t pooled = 0;
  int64_t pooledBytes = 0;
};
} // namespace

/// A driver with an LLVM of its own would otherwise call into the one that this
/// process has. The loader then finds them loaded.
static void isolateDrivers() {
  const char *folder = std::getenv("OCL_ICD_VENDORS");
  folder = folder && *folder ? folder : "/etc/OpenCL/vendors";
  // The address sanitizer ends a process that tries this.
  DIR *files = dlsym(RTLD_DEFAULT, "__asan_init") ? nullptr : opendir(folder);
  if (!files)
    return;
  while (const dirent *file = readdir(files))
    if (std::strstr(file->d_name, ".icd"))
      forEachLine(folder, file->d_name, [](const char *library) {
        if (std::strstr(library, "pocl"))
          dlopen(library, RTLD_LAZY | RTLD_DEEPBIND);
      });
  closedir(files);
}

ScullStatus OpenCL::bindLoader() {
  void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
  if (!library)
    return fail(SCULL_NO_DEVICE, "there is no OpenCL loader: %s", dlerror());
  // PoCL 7.1 otherwise repeats a load of shared memory after a barrier, by when
  // the memory holds something else.
  setenv("POCL_PREGION_VALUE_REMAT", "0", /*overwrite=*/0);
  isolateDrivers();
  Binder bind(library);
  bind(api.getPlatforms, "clGetPlatformIDs");
  bind(api.getDevices, "clGetDeviceIDs");
  bind(api.getDeviceInfo, "clGetDeviceInfo");
  bind(api.createContext, "clCreateContext");
  bind(api.createQueue, "clCreateCommandQueueWithProperties");
  bind(api.allocate, "clSVMAlloc");
  bind(api.release, "clSVMFree");
  bind(api.copy, "clEnqueueSVMMemcpy");
  bind(api.createProgram, "clCreateProgramWithIL");
  bind(api.build, "clBuildProgram");
  bind(api.getBuildInfo, "clGetProgramBuildInfo");
  bind(api.releaseProgram, "clReleaseProgram");
  bind(api.createKernel, "clCreateKernel");
  bind(api.getKernelInfo, "clGetKernelWorkGroupInfo");
  bind(api.releaseKernel, "clReleaseKernel");
  bind(api.setNumber, "clSetKernelArg");
  bind(api.setAddress, "clSetKernelArgSVMPointer");
  bind(api.launch, "clEnqueueNDRangeKernel");
  bind(api.finish, "clFinish");
  return bind.missing
             ? fail(SCULL_NO_DEVICE,
                    "the OpenCL loader lacks %s: it must be 2.1 or later",
                    bind.missing)
             : SCULL_OK;
}

/// The first GPU that can run the kernels, or else the first such device.
ScullStatus OpenCL::chooseDevice() {
  constexpr unsigned kType = 0x1000, kName = 0x102b, kSharedMemory = 0x1053,
                     kLanguages = 0x105b;
  constexpr uint64_t kGpu = 4, kAnyType = 0xffffffff;
  const char *wanted = std::getenv("SCULL_OPENCL_DEVICE");
  std::array<void *, 16> platforms = {};
  unsigned count = 0;
  api.getPlatforms(platforms.size(), platforms.data(), &count);
  Text seen;
  for (void *platform : platforms) {
    std::array<void *, 64> devices = {};
    if (platform)
      api.getDevices(platform, kAnyType, devices.size(), devices.data(),
                     &count);
    for (void *each :
         std::span(devices.begin(), std::ranges::find(devices, nullptr))) {
      std::array<char, 512> name = {}, languages = {};
      api.getDeviceInfo(each, kName, name.size() - 1, name.data(), nullptr);
      api.getDeviceInfo(each, kLanguages, languages.size() - 1,
                        languages.data(), nullptr);
      seen.append("%s'%s'", *seen.get() ? ", " : "", name.data());
      if (std::strstr(languages.data(), "SPIR-V") &&
          getFlags(each, kSharedMemory) &&
          (!wanted || std::strstr(name.data(), wanted)) &&
          (!device ||
           (getFlags(each, kType) & ~getFlags(device, kType) & kGpu)))
        device = each;
    }
  }
  if (device)
    return SCULL_OK;
  return fail(
      SCULL_NO_DEVICE,
      "no OpenCL device%s has SPIR-V and shared virtual memory: there %s%s",
      wanted ? " that SCULL_OPENCL_DEVICE names" : "",
      *seen.get() ? "are only "
                  : "are none, so install a vendor's driver or PoCL",
      seen.get());
}

ScullStatus OpenCL::open() {
  if (ScullStatus status = bindLoader())
    return status;
  if (ScullStatus status = chooseDevice())
    return status;
  int code = 0;
  if (!context)
    context = api.createContext(nullptr, 1, &device, nullptr, nullptr, &code);
  if (context)
    commands = api.createQueue(context, device, nullptr, &code);
  return checkOpenCL(code, "opening the device");
}

void *OpenCL::take(size_t index) {
  Block block = pool[index];
  std::shift_left(pool.begin() + index, pool.begin() + pooled--, 1);
  pooledBytes -= block.bytes;
  return block.memory;
}

void OpenCL::shrinkPool(size_t blocks, int64_t bytes) {
  while (pooled > blocks || pooledBytes > bytes) {
    api.finish(commands);
    api.release(context, take(0));
  }
}

ScullStatus OpenCL::allocate(Queue, int64_t bytes, void **memory) {
  std::scoped_lock lock(mutex);
  for (size_t index = pooled; index-- > 0;) {
    if (pool[index].bytes == bytes) {
      *memory = take(index);
      return SCULL_OK;
    }
  }
  constexpr uint64_t kReadWrite = 1;
  *memory = api.allocate(context, kReadWrite, bytes, 0);
  return *memory
             ? SCULL_OK
             : fail(SCULL_OUT_OF_MEMORY,
                    "out of memory: the OpenCL device cannot allocate %.1f MiB",
                    static_cast<double>(bytes) / (1 << 20));
}

void OpenCL::release(Queue, void *memory, int64_t bytes) {
  std::scoped_lock lock(mutex);
  pool[pooled++] = {memory, bytes};
  pooledBytes += bytes;
  shrinkPool(pool.size() - 1, kMaxPooledDeviceBytes);
}

ScullStatus OpenCL::load(const char *image, int64_t bytes, void **module) {
  constexpr unsigned kSingleConfig = 0x101b, kLog = 0x1183;
  constexpr uint64_t kRoundsQuotients = 1 << 7;
  int code = 0;
  *module = api.createProgram(context, image, bytes, &code);
  if (code)
    return checkOpenCL(code, "loading the kernels");
  code = api.build(*module, 1, &device,
                   getFlags(device, kSingleConfig) & kRoundsQuotients
                       ? "-cl-fp32-correctly-rounded-divide-sqrt"
                       : "",
                   nullptr, nullptr);
  if (!code)
    return SCULL_OK;
  std::array<char, 16384> log = {};
  api.getBuildInfo(*module, device, kLog, log.size() - 1, log.data(), nullptr);
  api.releaseProgram(*module);
  return checkOpenCL(code, "building the kernels", log.data());
}

ScullStatus OpenCL::launch(Queue, void *kernel, const Dispatch &dispatch) {
  // At most the device's limit, and less if the kernel needs many registers.
  constexpr unsigned kWorkGroupSize = 0x11b0;
  size_t most = 0;
  int code = api.getKernelInfo(kernel, device, kWorkGroupSize, sizeof(most),
                               &most, nullptr);
  if (!code && std::cmp_greater(dispatch.threads, most))
    return fail(SCULL_DEVICE_ERROR,
                "OpenCL: %s needs work-groups of %ld threads, and the device "
                "allows it only %zu",
                dispatch.name, dispatch.threads, most);
  std::scoped_lock lock(mutex);
  for (unsigned index = 0; !code && dispatch.kinds[index]; ++index)
    code = dispatch.kinds[index] == 'p'
               ? api.setAddress(kernel, index, dispatch.words[index])
               : api.setNumber(kernel, index, sizeof(int64_t),
                               &dispatch.words[index]);
  size_t local = dispatch.threads, global = local * dispatch.blocks;
  if (!code)
    code = api.launch(commands, kernel, 1, nullptr, &global, &local, 0, nullptr,
                      nullptr);
  return checkOpenCL(code, dispatch.name);
}

Driver *scullRtOpenCL() {
  static constinit OpenCL driver;
  return &driver;
}
