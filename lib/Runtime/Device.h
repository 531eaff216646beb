//===- Device.h - One call on a GPU -----------------------------*- C++ -*-===//

#ifndef SCULL_LIB_RUNTIME_DEVICE_H
#define SCULL_LIB_RUNTIME_DEVICE_H

#include "Driver.h"
#include "Tensor.h"
#include "scull/Runtime/Compiled.h"

namespace scull::runtime {

struct Uploaded;

void *getStream();
void trimDevices();

inline bool isOnGpu(const DLTensor &tensor) {
  return tensor.device.device_type == kDLCUDA;
}

/// Frees its temporaries when it ends, however it ends.
class DeviceCall {
public:
  explicit DeviceCall(ScullDeviceCode &code)
      : code(code), driver(*code.getDriver()) {}
  DeviceCall(const DeviceCall &) = delete;
  ~DeviceCall();

  /// Takes the device of the arguments that are on one.
  ScullStatus begin(const DLTensor *arguments, int32_t count);

  /// These give the address at which kernels find a tensor. One of the host's
  /// is dense.
  ScullStatus passArgument(int index, const DLTensor &argument, void **address);
  ScullStatus passResult(int64_t index, const DLTensor &result, void **address);
  /// Only where `isResident`.
  ScullStatus makeResult(const ScullTensorType &type, OwnedTensor &result) {
    return makeTensor(type, /*isShared=*/false, result);
  }

  ScullStatus allocate(int64_t bytes, void **address);
  /// Gives the copy of a weight or a constant, which lasts as long as the code.
  ScullStatus upload(const void *source, int64_t bytes, void **address);
  /// Allocates memory that later calls may use, on any stream, once this one
  /// has been through `finish`.
  ScullStatus keep(int64_t bytes, OwnedTensor &kept);
  /// What is kept is a list, with a block for each device and size. Gives the
  /// link from `first` on that leads to this call's, or else the last link.
  DLManagedTensor **findKept(DLManagedTensor **first, int64_t bytes) const;
  ScullStatus finish(const char *work) { return driver.finish(queue, work); }
  ScullStatus copy(Driver::Direction direction, void *to, const void *from,
                   int64_t bytes) {
    return driver.copy(queue, direction, to, from, bytes);
  }
  /// Waits for all that is queued.
  ScullStatus download(const void *address, int64_t bytes, void *destination);
  ScullStatus dispatch(int64_t number, const Dispatch &dispatch);
  /// Brings results to where the caller wants them.
  ScullStatus end();

  /// Whether some argument is on the device.
  bool isResident = false;

private:
  struct Temporary {
    void *memory;
    int64_t bytes;
    /// Where its contents came from and where they go in the end, or null.
    const void *source;
    void *destination;
    Driver::Direction direction;
    /// Whether the host frees it.
    bool isLent;
    Temporary *next;
  };
  ScullStatus allocateOwn(int64_t bytes, void **address);
  ScullStatus borrow(int64_t bytes, void **address);
  /// With `isShared`, it is freed only once all streams are idle.
  ScullStatus makeTensor(const ScullTensorType &type, bool isShared,
                         OwnedTensor &result);
  ScullStatus load();
  ScullStatus findKernel(int64_t number, const char *name, void **kernel);

  ScullDeviceCode &code;
  Driver &driver;
  Queue queue;
  ScullAllocator allocator = {};
  bool hasEntered = false, waitsForEach = false;
  Temporary *temporaries = nullptr;
  /// The last copy that `upload` gave. Calls ask for them in the same order.
  Uploaded *lastUploaded = nullptr;
};

} // namespace scull::runtime

#endif // SCULL_LIB_RUNTIME_DEVICE_H
