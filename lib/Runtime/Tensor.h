//===- Tensor.h - DLPack tensors --------------------------------*- C++ -*-===//

#ifndef SCULL_LIB_RUNTIME_TENSOR_H
#define SCULL_LIB_RUNTIME_TENSOR_H

#include "Memory.h"

#include <memory>
#include <string>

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

/// Whether kernels can read `tensor` where it is.
bool isDenseAndAligned(const DLTensor &tensor);

/// As in "2x?xf32".
std::string describe(const ScullTensorType &type);

} // namespace scull::runtime

#endif // SCULL_LIB_RUNTIME_TENSOR_H
