//===- cluster_partition.h - Sharing work among cores -----------*- C++ -*-===//

#pragma once

#include "xpu/kernel/cluster.h"

inline int rounddown16(int n) { return n & -16; }
inline int rounddown32(int n) { return n & -32; }

/// Gives `worker` its run of [0, length), which is cut into blocks of `block`.
/// The first workers take one block more than the rest.
template <typename T>
inline void partition(int worker, int workers, T length, int block, T *begin,
                      T *end) {
  T blocks = length / block + (length % block != 0);
  T each = blocks / workers, extra = blocks % workers;
  T first = worker * each + __builtin_elementwise_min(T(worker), extra);
  T last = first + each + (worker < extra);
  *begin = __builtin_elementwise_min(first * block, length);
  *end = __builtin_elementwise_min(last * block, length);
}
