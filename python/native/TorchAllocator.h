//===- TorchAllocator.h - Our memory in a storage of PyTorch ----*- C++ -*-===//
//
// PyTorch resizes only a storage that came from an allocator. This is one, as
// `torch.UntypedStorage(size, allocator=address)` takes it.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_PYTHON_NATIVE_TORCHALLOCATOR_H
#define SCULL_PYTHON_NATIVE_TORCHALLOCATOR_H

#include "scull/Runtime/Runtime.h"

#include <cstddef>

namespace mlir::scull::python {

/// While this lasts, the allocator answers this thread's first request for
/// `bytes` with the memory of `tensor`, which this takes over.
class OfferToTorch {
public:
  OfferToTorch(DLManagedTensor *tensor, size_t bytes);
  OfferToTorch(const OfferToTorch &) = delete;
  ~OfferToTorch();

  static uintptr_t getAllocator();

  /// Null once it is taken.
  DLManagedTensor *tensor;
  size_t bytes;

private:
  OfferToTorch *outer;
};

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_TORCHALLOCATOR_H
