//===- Strides.h - The strides of dense tensors -----------------*- C++ -*-===//
//
// From version 1.2 on, DLPack allows null strides only at rank 0.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_RUNTIME_STRIDES_H
#define SCULL_LIB_RUNTIME_STRIDES_H

#include "scull/Runtime/Runtime.h"

namespace scull::runtime {

/// Describes a row-major tensor. `room` holds twice its rank, and gets its
/// sizes and its strides.
DLTensor describeDense(void *data, DLDevice device, const ScullTensorType &type,
                       int64_t *room);

/// Row-major strides that last as long as the process, for a caller who has
/// given no room for them. Equal strides are stored once. Null if memory has
/// run out.
int64_t *getLastingStrides(const ScullTensorType &type);

} // namespace scull::runtime

#endif // SCULL_LIB_RUNTIME_STRIDES_H
