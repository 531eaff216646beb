//===- Device.cpp - One call on a GPU -------------------------------------===//

#include "Device.h"

#include "Strides.h"
#include "System.h"

#include <mutex>
#include <utility>

#include <unistd.h>

using namespace scull::runtime;
using Direction = Driver::Direction;

/// What the widest access of a kernel needs.
constexpr uintptr_t kAlignment = 16;

struct scull::runtime::Uploaded {
  const void *source;
  int64_t bytes;
  void *memory;
  Uploaded *next;
};

/// The code on one device. A kernel for each dispatch follows it in memory.
struct scull::runtime::LoadedCode {
  void **getKernels() { return reinterpret_cast<void **>(this + 1); }

  int32_t device;
  void *module;
  LoadedCode *next;
  Uploaded *uploaded = nullptr;
};

namespace {
/// A tensor on a device. The shape and the strides follow it in memory.
struct Storage {
  DLManagedTensor managed;
  Driver *driver;
  Queue queue;
  int64_t bytes;
  bool isShared;
  /// The next kept block, which this one owns.
  DLManagedTensor *next = nullptr;
};
} // namespace

static thread_local void *currentStream = nullptr;
static thread_local ScullAllocator currentAllocator = {};
/// Guards all loaded code, and the list of drivers.
static constinit Mutex mutex;
static Driver *drivers = nullptr;

void scullSetStream(void *stream) { currentStream = stream; }
void *scull::runtime::getStream() { return currentStream; }
void scullSetAllocator(ScullAllocator allocator) {
  currentAllocator = allocator;
}
ScullAllocator scullGetAllocator() { return currentAllocator; }

/// A driver's threads do not survive `fork`, and a child would wait for them.
static ScullStatus enter(Driver &driver, Queue queue) {
  if (int first = 0, own = getpid();
      !driver.process.compare_exchange_strong(first, own) && first != own)
    return fail(SCULL_DEVICE_ERROR,
                "a forked child cannot use the GPU that its parent has used: "
                "start a new process instead");
  return driver.enter(queue);
}

void scull::runtime::trimDevices() {
  std::scoped_lock lock(mutex);
  for (Driver *driver = drivers; driver; driver = driver->next)
    if (driver->process == getpid())
      driver->trim();
}

void scullReleaseDeviceCode(ScullDeviceCode *code) {
  Driver &driver = *code->getDriver();
  while (LoadedCode *loaded = code->loaded) {
    if (enter(driver, {loaded->device}) == SCULL_OK) {
      if (loaded->uploaded)
        driver.finishAll();
      for (Uploaded *each = loaded->uploaded; each; each = each->next)
        driver.release({loaded->device}, each->memory, each->bytes);
      driver.unload(loaded->module, loaded->getKernels(), code->numDispatches);
      driver.leave();
    }
    while (loaded->uploaded)
      std::free(std::exchange(loaded->uploaded, loaded->uploaded->next));
    code->loaded = loaded->next;
    std::free(loaded);
  }
}

ScullStatus DeviceCall::begin(const DLTensor *arguments, int32_t count) {
  for (int index = 0; index < count; ++index) {
    if (!isOnGpu(arguments[index]))
      continue;
    int32_t device = arguments[index].device.device_id;
    if (isResident && device != queue.device)
      return fail(SCULL_INVALID_ARGUMENT,
                  "argument %d is on GPU %d, and an earlier one on GPU %d",
                  index, device, queue.device);
    isResident = true;
    queue.device = device;
  }
  queue.stream = currentStream;
  if (driver.getType() == kDLCUDA)
    allocator = currentAllocator;
  // Beside the copies, waiting costs little, and an error then names its
  // kernel.
  const char *setting = std::getenv("SCULL_SYNC");
  waitsForEach = !isResident || (setting && *setting);
  if (ScullStatus status = retryAfterTrim([&] { return enter(driver, queue); }))
    return status;
  hasEntered = true;
  announcePools();
  std::scoped_lock lock(mutex);
  if (!std::exchange(driver.isListed, true))
    driver.next = std::exchange(drivers, &driver);
  return SCULL_OK;
}

DeviceCall::~DeviceCall() {
  while (Temporary *temporary = temporaries) {
    if (!temporary->isLent)
      driver.release(queue, temporary->memory, temporary->bytes);
    temporaries = temporary->next;
    std::free(temporary);
  }
  if (hasEntered)
    driver.leave();
}

ScullStatus DeviceCall::allocateOwn(int64_t bytes, void **address) {
  return retryAfterTrim([&] { return driver.allocate(queue, bytes, address); });
}

ScullStatus DeviceCall::borrow(int64_t bytes, void **address) {
  *address = allocator.allocate(allocator.host, queue.device, bytes);
  if (!*address)
    return fail(SCULL_OUT_OF_MEMORY,
                "out of memory: the host's allocator has no %.1f MiB on GPU %d",
                static_cast<double>(bytes) / (1 << 20), queue.device);
  if (reinterpret_cast<uintptr_t>(*address) % kAlignment != 0)
    return fail(SCULL_INVALID_ARGUMENT,
                "the host's allocator must align memory to %zu bytes",
                kAlignment);
  return SCULL_OK;
}

ScullStatus DeviceCall::allocate(int64_t bytes, void **address) {
  *address = nullptr;
  if (bytes < 0)
    return fail(SCULL_OUT_OF_MEMORY, "out of memory: a size overflows");
  if (bytes == 0)
    return SCULL_OK;
  auto *temporary = static_cast<Temporary *>(allocateBytes(sizeof(Temporary)));
  if (!temporary)
    return fail(SCULL_OUT_OF_MEMORY, "out of memory");
  bool isLent = allocator.allocate != nullptr;
  if (ScullStatus status =
          isLent ? borrow(bytes, address) : allocateOwn(bytes, address)) {
    std::free(temporary);
    return status;
  }
  *temporary = {*address,          bytes,  nullptr,    nullptr,
                Direction::ToHost, isLent, temporaries};
  temporaries = temporary;
  return SCULL_OK;
}

ScullStatus DeviceCall::download(const void *address, int64_t bytes,
                                 void *destination) {
  ScullStatus status =
      driver.copy(queue, Direction::ToHost, destination, address, bytes);
  return status ? status : finish("reading a check or a condition");
}

static bool isUsable(const DLTensor &tensor, void **address) {
  *address = const_cast<char *>(getData(tensor));
  return isOnGpu(tensor) &&
         reinterpret_cast<uintptr_t>(*address) % kAlignment == 0;
}

ScullStatus DeviceCall::passArgument(int index, const DLTensor &argument,
                                     void **address) {
  if (!isDenseAndAligned(argument))
    return fail(SCULL_INVALID_ARGUMENT,
                "argument %d is on a GPU, so it must be dense", index);
  if (isUsable(argument, address))
    return SCULL_OK;
  int64_t bytes = countBytes(getType(argument));
  ScullStatus status = allocate(bytes, address);
  if (status || bytes == 0)
    return status;
  temporaries->source = getData(argument);
  return driver.copy(
      queue, isOnGpu(argument) ? Direction::OnDevice : Direction::ToDevice,
      *address, getData(argument), bytes);
}

ScullStatus DeviceCall::passResult(int64_t index, const DLTensor &result,
                                   void **address) {
  if (isOnGpu(result) != isResident ||
      (isResident && result.device.device_id != queue.device))
    return fail(SCULL_INVALID_ARGUMENT,
                "result %ld must be on the arguments' device", index);
  if (isUsable(result, address))
    return SCULL_OK;
  // A result that overwrites an argument does so on the device too.
  int64_t bytes = countBytes(getType(result));
  Temporary *own = temporaries;
  while (own && (own->source != getData(result) || own->bytes != bytes))
    own = own->next;
  if (!own) {
    if (ScullStatus status = allocate(bytes, address); status || !*address)
      return status;
    own = temporaries;
  }
  *address = own->memory;
  own->destination = const_cast<char *>(getData(result));
  own->direction = isResident ? Direction::OnDevice : Direction::ToHost;
  return SCULL_OK;
}

ScullStatus DeviceCall::keep(int64_t bytes, OwnedTensor &kept) {
  if (ScullStatus status = driver.refuseCapture(queue))
    return status;
  return makeTensor({{kDLInt, 8, 1}, 1, &bytes}, /*isShared=*/true, kept);
}

DLManagedTensor **DeviceCall::findKept(DLManagedTensor **first,
                                       int64_t bytes) const {
  while (DLManagedTensor *kept = std::atomic_ref(*first).load()) {
    auto *storage = static_cast<Storage *>(kept->manager_ctx);
    if (storage->queue.device == queue.device && storage->bytes == bytes)
      break;
    first = &storage->next;
  }
  return first;
}

ScullStatus DeviceCall::makeTensor(const ScullTensorType &type, bool isShared,
                                   OwnedTensor &result) {
  int64_t bytes = countBytes(type);
  auto *storage = static_cast<Storage *>(
      allocateBytes(sizeof(Storage) + 2 * sizeof(int64_t) * type.rank));
  void *memory = nullptr;
  if (ScullStatus status = !storage || bytes < 0
                               ? fail(SCULL_OUT_OF_MEMORY, "out of memory")
                           : bytes ? allocateOwn(bytes, &memory)
                                   : SCULL_OK) {
    std::free(storage);
    return status;
  }
  auto deleter = [](DLManagedTensor *self) {
    auto *own = static_cast<Storage *>(self->manager_ctx);
    if (own->bytes && enter(*own->driver, own->queue) == SCULL_OK) {
      if (own->isShared)
        own->driver->finishAll();
      own->driver->release(own->queue, self->dl_tensor.data, own->bytes);
      own->driver->leave();
    }
    if (own->next)
      own->next->deleter(own->next);
    std::free(own);
  };
  *storage = {{describeDense(memory, {kDLCUDA, queue.device}, type,
                             reinterpret_cast<int64_t *>(storage + 1)),
               storage, deleter},
              &driver,
              isShared ? Queue{queue.device} : queue,
              bytes,
              isShared};
  result.reset(&storage->managed);
  return SCULL_OK;
}

static LoadedCode *findLoaded(const ScullDeviceCode &code, int32_t device) {
  LoadedCode *loaded = code.loaded;
  while (loaded && loaded->device != device)
    loaded = loaded->next;
  return loaded;
}

ScullStatus DeviceCall::load() {
  if (std::scoped_lock lock(mutex); findLoaded(code, queue.device))
    return SCULL_OK;
  // The driver compiles now, which must not hold up other threads' calls.
  void *module = nullptr;
  if (ScullStatus status = driver.load(code.image, code.imageBytes, &module))
    return status;
  std::scoped_lock lock(mutex);
  bool isKnown = findLoaded(code, queue.device);
  void *memory = isKnown
                     ? nullptr
                     : std::calloc(1, sizeof(LoadedCode) +
                                          code.numDispatches * sizeof(void *));
  if (!memory) {
    driver.unload(module, nullptr, 0);
    return isKnown ? SCULL_OK : fail(SCULL_OUT_OF_MEMORY, "out of memory");
  }
  code.loaded = new (memory) LoadedCode{queue.device, module, code.loaded};
  return SCULL_OK;
}

ScullStatus DeviceCall::upload(const void *source, int64_t bytes,
                               void **address) {
  *address = nullptr;
  if (ScullStatus status = bytes > 0 ? load() : SCULL_OK; status || bytes == 0)
    return status;
  // Gives the link to the copy, or else the last link.
  auto search = [&](Uploaded **link) {
    while (*link && ((*link)->source != source || (*link)->bytes != bytes))
      link = &(*link)->next;
    return link;
  };
  auto isKnown = [&](Uploaded **link) {
    if (*link)
      *address = (lastUploaded = *link)->memory;
    return *link != nullptr;
  };
  auto searchAll = [&] {
    return search(&findLoaded(code, queue.device)->uploaded);
  };
  if (std::scoped_lock lock(mutex);
      (lastUploaded && isKnown(search(&lastUploaded->next))) ||
      isKnown(searchAll()))
    return SCULL_OK;

  void *memory = nullptr;
  if (ScullStatus status = driver.refuseCapture(queue))
    return status;
  if (ScullStatus status = allocateOwn(bytes, &memory))
    return status;
  ScullStatus status = copy(Direction::ToDevice, memory, source, bytes);
  // Calls on other streams may use it from now on.
  status = status ? status : finish("uploading weights");
  void *entry = status ? nullptr : allocateBytes(sizeof(Uploaded));
  std::scoped_lock lock(mutex);
  Uploaded **link = searchAll();
  if (entry && !*link) {
    *link = new (entry) Uploaded{source, bytes, memory, nullptr};
  } else {
    driver.release(queue, memory, bytes);
    std::free(entry);
  }
  if (status || isKnown(link))
    return status;
  return fail(SCULL_OUT_OF_MEMORY, "out of memory");
}

ScullStatus DeviceCall::findKernel(int64_t number, const char *name,
                                   void **kernel) {
  if (ScullStatus status = load())
    return status;
  std::scoped_lock lock(mutex);
  LoadedCode *loaded = findLoaded(code, queue.device);
  void *&known = loaded->getKernels()[number];
  ScullStatus status =
      known ? SCULL_OK : driver.findKernel(loaded->module, name, &known);
  *kernel = known;
  return status;
}

ScullStatus DeviceCall::dispatch(int64_t number, const Dispatch &dispatch) {
  if (dispatch.blocks == 0)
    return SCULL_OK;
  if (dispatch.blocks < 0 || dispatch.blocks > INT32_MAX)
    return fail(SCULL_INVALID_ARGUMENT,
                "%s needs more than the limit of %d blocks", dispatch.name,
                INT32_MAX);
  // A kernel's code and its stack need memory too.
  ScullStatus status = retryAfterTrim([&] {
    void *kernel = nullptr;
    ScullStatus found = findKernel(number, dispatch.name, &kernel);
    return found ? found : driver.launch(queue, kernel, dispatch);
  });
  return status || !waitsForEach ? status : driver.finish(queue, dispatch.name);
}

ScullStatus DeviceCall::end() {
  for (Temporary *each = temporaries; each; each = each->next)
    if (each->destination)
      if (ScullStatus status =
              driver.copy(queue, each->direction, each->destination,
                          each->memory, each->bytes))
        return status;
  return waitsForEach ? driver.finish(queue, "copying the results") : SCULL_OK;
}
