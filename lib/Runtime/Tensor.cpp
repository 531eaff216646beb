//===- Tensor.cpp - DLPack tensors ----------------------------------------===//

#include "Tensor.h"

#include "Strides.h"

#include <algorithm>
#include <cstring>
#include <span>

using namespace scull::runtime;

namespace {
/// The shape and the strides follow it in memory.
struct TensorStorage {
  DLManagedTensor managed;
  Buffer buffer;
};
} // namespace

static int64_t getElementBytes(DLDataType type) { return (type.bits + 7) / 8; }

bool scull::runtime::isEmpty(const DLTensor &tensor) {
  return std::ranges::count(std::span(tensor.shape, tensor.ndim), 0) != 0;
}

bool scull::runtime::hasSameShape(const DLTensor &a, const DLTensor &b) {
  return std::ranges::equal(std::span(a.shape, a.ndim),
                            std::span(b.shape, b.ndim));
}

int64_t scull::runtime::countBytes(const ScullTensorType &type) {
  std::span shape(type.shape, type.rank);
  int64_t bytes =
      std::ranges::count(shape, 0) ? 0 : getElementBytes(type.dtype);
  for (int64_t size : shape)
    if (__builtin_mul_overflow(bytes, size, &bytes))
      return -1;
  return bytes;
}

Extent Extent::of(const DLTensor &tensor) {
  if (isEmpty(tensor))
    return {0, 0};
  auto first = reinterpret_cast<uintptr_t>(getData(tensor));
  if (!tensor.strides)
    return {first, first + countBytes(getType(tensor))};
  uintptr_t bytes = getElementBytes(tensor.dtype);
  Extent extent = {first, first + bytes};
  for (int dim = 0; dim < tensor.ndim; ++dim)
    (tensor.strides[dim] < 0 ? extent.begin : extent.end) +=
        bytes * tensor.strides[dim] * (tensor.shape[dim] - 1);
  return extent;
}

Text scull::runtime::describe(const ScullTensorType &type) {
  Text text;
  for (int64_t size : std::span(type.shape, type.rank))
    size < 0 ? text.append("?x") : text.append("%ldx", size);
  switch (type.dtype.code) {
  case kDLInt:
    text.append("i%d", type.dtype.bits);
    break;
  case kDLUInt:
    text.append("ui%d", type.dtype.bits);
    break;
  case kDLFloat:
    text.append("f%d", type.dtype.bits);
    break;
  case kDLBfloat:
    text.append("bf%d", type.dtype.bits);
    break;
  case SCULL_DL_BOOL:
    text.append("i1");
    break;
  default:
    text.append("(DLPack type %d)", type.dtype.code);
  }
  if (type.dtype.lanes != 1)
    text.append(" in vectors of %d", type.dtype.lanes);
  return text;
}

ScullStatus scull::runtime::allocateTensor(const ScullTensorType &type,
                                           Neighbours &neighbours,
                                           OwnedTensor &tensor) {
  for (int64_t size : std::span(type.shape, type.rank))
    if (size < 0)
      return fail(SCULL_INVALID_ARGUMENT, "a size is negative: %ld", size);
  int64_t bytes = countBytes(type);
  if (bytes < 0)
    return fail(SCULL_OUT_OF_MEMORY, "the size of a %s tensor overflows",
                describe(type).get());
  void *memory =
      allocateBytes(sizeof(TensorStorage) + 2 * sizeof(int64_t) * type.rank);
  if (!memory)
    return fail(SCULL_OUT_OF_MEMORY, "out of memory");
  auto *storage = new (memory) TensorStorage;
  ScullStatus status = storage->buffer.allocate(bytes, neighbours);
  storage->managed = {describeDense(storage->buffer.data(), {kDLCPU, 0}, type,
                                    reinterpret_cast<int64_t *>(storage + 1)),
                      storage, [](DLManagedTensor *self) {
                        auto *own =
                            static_cast<TensorStorage *>(self->manager_ctx);
                        std::destroy_at(own);
                        std::free(own);
                      }};
  tensor.reset(&storage->managed);
  if (status)
    tensor.reset();
  return status;
}

bool scull::runtime::isDense(const DLTensor &tensor) {
  int64_t expected = 1;
  for (int dim = tensor.strides ? tensor.ndim : 0; dim-- > 0;) {
    if (tensor.shape[dim] != 1 && tensor.strides[dim] != expected)
      return false;
    expected *= tensor.shape[dim];
  }
  return true;
}

bool scull::runtime::isDenseAndAligned(const DLTensor &tensor) {
  return isEmpty(tensor) ||
         (isDense(tensor) && reinterpret_cast<uintptr_t>(getData(tensor)) %
                                     getElementBytes(tensor.dtype) ==
                                 0);
}

/// Copies the part of `source` at `from` that has the dimensions from `dim` on.
static void gather(const DLTensor &source, int dim, const char *from,
                   char *&to) {
  int64_t bytes = getElementBytes(source.dtype);
  int64_t count = source.shape[dim], step = source.strides[dim] * bytes;
  if (dim + 1 < source.ndim) {
    for (int64_t index = 0; index < count; ++index)
      gather(source, dim + 1, from + index * step, to);
  } else if (step == bytes) {
    to = std::copy_n(from, count * bytes, to);
  } else {
    for (int64_t index = 0; index < count; ++index)
      to = std::copy_n(from + index * step, bytes, to);
  }
}

ScullStatus scull::runtime::copyTensor(const DLTensor &source,
                                       OwnedTensor &tensor) {
  Neighbours neighbours;
  if (ScullStatus status = allocateTensor(getType(source), neighbours, tensor))
    return status;
  if (isEmpty(source))
    return SCULL_OK;
  Buffer &buffer = static_cast<TensorStorage *>(tensor->manager_ctx)->buffer;
  char *to = buffer.data();
  if (isDense(source))
    std::memcpy(to, getData(source), buffer.size());
  else
    gather(source, 0, getData(source), to);
  return SCULL_OK;
}

ScullStatus scullAllocate(const ScullTensorType *type,
                          DLManagedTensor **tensor) {
  Neighbours neighbours;
  OwnedTensor owned;
  ScullStatus status = allocateTensor(*type, neighbours, owned);
  *tensor = owned.release();
  return status;
}

ScullStatus scullCopy(const DLTensor *source, DLManagedTensor **tensor) {
  *tensor = nullptr;
  if (source->device.device_type != kDLCPU)
    return fail(SCULL_INVALID_ARGUMENT, "the tensor is not on the CPU");
  OwnedTensor owned;
  ScullStatus status = copyTensor(*source, owned);
  *tensor = owned.release();
  return status;
}
