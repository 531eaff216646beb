//===- cluster.h - The base of hand-written kernels -------------*- C++ -*-===//

#pragma once

#include "xpu/kernel/xtdk.h"
#include "xpu/kernel/xtdk_math.h"
#include "xpu/kernel/xtdk_simd.h"

/// For storage only: `vload2_lm` and `vstore2_lm` convert these two.
struct float16 {
  uint16_t bits;
};
struct bfloat16 {
  uint16_t bits;
};
