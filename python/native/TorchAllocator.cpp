//===- TorchAllocator.cpp - Our memory in a storage of PyTorch ------------===//

#include "TorchAllocator.h"

#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>

using namespace mlir::scull::python;

static thread_local OfferToTorch *offer = nullptr;

// Scull is built without PyTorch, so these two have the layouts of its
// c10::DataPtr and c10::Allocator. They change between releases, so
// `scull._libraries` lists those for which they have been checked.
namespace {
using Deleter = void (*)(void *);

struct DataPtr {
  void *data;
  std::unique_ptr<void, Deleter> context;
  int8_t deviceType = 0, deviceIndex = -1;
};

struct Allocator {
  struct StreamInfo {
    int64_t stream, device;
    uint64_t capture;
    bool isPrivate;
  };

  virtual ~Allocator() = default;
  virtual DataPtr allocate(size_t bytes);
  virtual bool isSimple(const DataPtr &pointer) const {
    return pointer.data == pointer.context.get();
  }
  virtual Deleter getRawDeleter() const { return std::free; }
  virtual void copy(void *to, const void *from, size_t bytes) const {
    std::memcpy(to, from, bytes);
  }
  virtual std::optional<StreamInfo> findStream(const void *) const {
    return std::nullopt;
  }
};
} // namespace

DataPtr Allocator::allocate(size_t bytes) {
  if (offer && offer->tensor && offer->bytes == bytes) {
    DLManagedTensor *tensor = std::exchange(offer->tensor, nullptr);
    return {tensor->dl_tensor.data,
            {tensor, [](void *context) {
               auto *own = static_cast<DLManagedTensor *>(context);
               own->deleter(own);
             }}};
  }
  // That of PyTorch's own allocator.
  constexpr size_t kAlignment = 64;
  void *data = nullptr;
  if (bytes && posix_memalign(&data, kAlignment, bytes))
    throw std::bad_alloc();
  return {data, {data, std::free}};
}

OfferToTorch::OfferToTorch(DLManagedTensor *tensor, size_t bytes)
    : tensor(tensor), bytes(bytes), outer(std::exchange(offer, this)) {}

OfferToTorch::~OfferToTorch() {
  offer = outer;
  if (tensor)
    tensor->deleter(tensor);
}

uintptr_t OfferToTorch::getAllocator() {
  // Never freed, since a storage may be resized while the process exits.
  static auto *allocator = new Allocator;
  return reinterpret_cast<uintptr_t>(allocator);
}
