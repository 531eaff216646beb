//===- Tensor.cpp - DLPack tensors ----------------------------------------===//

#include "Tensor.h"

#include "Status.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

using namespace scull::runtime;

namespace {
struct TensorStorage {
  DLManagedTensor managed;
  std::vector<int64_t> shape;
  Buffer buffer;
};
} // namespace

static int64_t getElementBytes(DLDataType type) { return (type.bits + 7) / 8; }

static bool isEmpty(const DLTensor &tensor) {
  return std::ranges::count(std::span(tensor.shape, tensor.ndim), 0) != 0;
}

std::string scull::runtime::describe(const ScullTensorType &type) {
  std::string text;
  for (int64_t size : std::span(type.shape, type.rank))
    text += (size < 0 ? "?" : std::to_string(size)) + "x";
  std::string bits = std::to_string(type.dtype.bits);
  if (type.dtype.lanes != 1)
    bits += " in vectors of " + std::to_string(type.dtype.lanes);
  switch (type.dtype.code) {
  case kDLInt:
    return text + "i" + bits;
  case kDLUInt:
    return text + "ui" + bits;
  case kDLFloat:
    return text + "f" + bits;
  case kDLBfloat:
    return text + "bf" + bits;
  case SCULL_DL_BOOL:
    return text + "i1";
  default:
    return text + "(DLPack type " + std::to_string(type.dtype.code) + ")";
  }
}

ScullStatus scull::runtime::allocateTensor(const ScullTensorType &type,
                                           Neighbours &neighbours,
                                           OwnedTensor &tensor) {
  auto storage = std::make_unique<TensorStorage>();
  storage->shape.assign(type.shape, type.shape + type.rank);
  int64_t bytes =
      std::ranges::count(storage->shape, 0) ? 0 : getElementBytes(type.dtype);
  for (int64_t size : storage->shape) {
    if (size < 0)
      return fail(SCULL_INVALID_ARGUMENT, "a size is negative: %ld", size);
    if (__builtin_mul_overflow(bytes, size, &bytes))
      return fail(SCULL_OUT_OF_MEMORY, "the size of a %s tensor overflows",
                  describe(type).c_str());
  }
  if (ScullStatus status = storage->buffer.allocate(bytes, neighbours))
    return status;
  storage->managed = {{.data = storage->buffer.data(),
                       .device = {kDLCPU, 0},
                       .ndim = type.rank,
                       .dtype = type.dtype,
                       .shape = storage->shape.data()},
                      storage.get(),
                      [](DLManagedTensor *self) {
                        delete static_cast<TensorStorage *>(self->manager_ctx);
                      }};
  tensor.reset(&storage.release()->managed);
  return SCULL_OK;
}

static bool isDense(const DLTensor &tensor) {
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
  return guard([&] {
    Neighbours neighbours;
    OwnedTensor owned;
    ScullStatus status = allocateTensor(*type, neighbours, owned);
    *tensor = owned.release();
    return status;
  });
}

ScullStatus scullCopy(const DLTensor *source, DLManagedTensor **tensor) {
  return guard([&] {
    OwnedTensor owned;
    ScullStatus status = copyTensor(*source, owned);
    *tensor = owned.release();
    return status;
  });
}
