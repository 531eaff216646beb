//===- Tensor.h - DLPack tensors --------------------------------*- C++ -*-===//

#ifndef SCULL_LIB_RUNTIME_TENSOR_H
#define SCULL_LIB_RUNTIME_TENSOR_H

#include "Memory.h"
#include "Status.h"

namespace scull::runtime {

struct TensorDeleter {
  void operator()(DLManagedTensor *tensor) const { tensor->deleter(tensor); }
};
using OwnedTensor = std::unique_ptr<DLManagedTensor, TensorDeleter>;

ScullStatus allocateTensor(const ScullTensorType &type, Neighbours &neighbours,
                           OwnedTensor &tensor);
ScullStatus copyTensor(const DLTensor &source, OwnedTensor &tensor);

inline const char *getData(const DLTensor &tensor) {
  return static_cast<const char *>(tensor.data) + tensor.byte_offset;
}
inline ScullTensorType getType(const DLTensor &tensor) {
  return {tensor.dtype, tensor.ndim, tensor.shape};
}

/// A tensor of a higher rank is taken for one that was never set.
constexpr int32_t kMaxDescribedRank = 64;

bool isEmpty(const DLTensor &tensor);
bool hasSameShape(const DLTensor &a, const DLTensor &b);

/// Of a dense tensor whose sizes are not negative, or -1 if that overflows.
int64_t countBytes(const ScullTensorType &type);

/// The addresses from a tensor's first byte in memory to just past its last.
struct Extent {
  static Extent of(const DLTensor &tensor);

  bool overlaps(Extent other) const {
    return begin < other.end && other.begin < end;
  }
  bool operator==(const Extent &) const = default;

  uintptr_t begin, end;
};

/// Whether kernels can read `tensor` where it is.
bool isDense(const DLTensor &tensor);
bool isDenseAndAligned(const DLTensor &tensor);

/// As in "2x?xf32".
Text describe(const ScullTensorType &type);

} // namespace scull::runtime

#endif // SCULL_LIB_RUNTIME_TENSOR_H
