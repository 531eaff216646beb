//===- Driver.h - What the runtime needs of a GPU's API ---------*- C++ -*-===//

#ifndef SCULL_LIB_RUNTIME_DRIVER_H
#define SCULL_LIB_RUNTIME_DRIVER_H

#include "Status.h"

#include <atomic>
#include <cstdint>

#include <dlfcn.h>

namespace scull::runtime {

/// Where work goes. All that is queued there runs in order.
struct Queue {
  int32_t device = 0;
  void *stream = nullptr;
};

struct Dispatch {
  const char *name, *kinds;
  const int64_t *words;
  int64_t blocks, threads;
};

/// Freed memory that a driver keeps for reuse, on each device.
constexpr int64_t kMaxPooledDeviceBytes = int64_t(2) << 30;

/// Any thread may use it. All but `enter` and `trim` come between `enter` and
/// `leave`.
class Driver {
public:
  enum class Direction : uint8_t { ToDevice, ToHost, OnDevice };

  /// Opens the API and the device when they are first needed.
  virtual ScullStatus enter(Queue queue) = 0;
  virtual void leave() = 0;
  virtual DLDeviceType getType() const = 0;

  virtual ScullStatus allocate(Queue queue, int64_t bytes, void **memory) = 0;
  /// Work that is already queued may still use the memory.
  virtual void release(Queue queue, void *memory, int64_t bytes) = 0;
  virtual void trim() = 0;
  virtual ScullStatus copy(Queue queue, Direction direction, void *to,
                           const void *from, int64_t bytes) = 0;

  virtual ScullStatus load(const char *image, int64_t bytes, void **module) = 0;
  virtual ScullStatus findKernel(void *module, const char *name,
                                 void **kernel) = 0;
  /// Work that is already queued may still run the kernels that are not null.
  virtual void unload(void *module, void *const *kernels, int64_t count) = 0;
  virtual ScullStatus launch(Queue queue, void *kernel,
                             const Dispatch &dispatch) = 0;
  /// Waits for all that is queued. A failure is said to be that of `work`.
  virtual ScullStatus finish(Queue queue, const char *work) = 0;

  /// Fails if the queue records work for later, and so cannot be waited for.
  virtual ScullStatus refuseCapture(Queue) { return SCULL_OK; }
  /// Waits for all queues of the device that has been entered.
  virtual void finishAll() = 0;

  /// Links the drivers that have been used.
  Driver *next = nullptr;
  bool isListed = false;
  /// The process that first used it, or 0.
  std::atomic<int> process = 0;

protected:
  ~Driver() = default;
};

/// Finds the functions of a library that `dlopen` gave.
class Binder {
public:
  explicit Binder(void *library) : library(library) {}

  template <typename Function>
  void operator()(Function *&function, const char *name) {
    function = reinterpret_cast<Function *>(dlsym(library, name));
    missing = function || missing ? missing : name;
  }
  /// The first that the library lacks, or null.
  const char *missing = nullptr;

private:
  void *library;
};

} // namespace scull::runtime

#endif // SCULL_LIB_RUNTIME_DRIVER_H
