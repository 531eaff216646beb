//===- cluster_primitive.h - 32 elements as two f32 vectors -----*- C++ -*-===//

#pragma once

#include "xpu/kernel/cluster_partition.h"

// The simulator's own, for the helpers below.
#pragma clang attribute push(SCULL_BUILTIN, apply_to = function)
extern "C" {
float32x16_t vvwidenlow_float32x16(int16x32_t halves);
float32x16_t vvwidenhigh_float32x16(int16x32_t halves);
int16x32_t vvnarrow_float32x16(float32x16_t low, float32x16_t high);
float32x16_t vvwidenlowbf_float32x16(int16x32_t halves);
float32x16_t vvwidenhighbf_float32x16(int16x32_t halves);
int16x32_t vvnarrowbf_float32x16(float32x16_t low, float32x16_t high);
}
#pragma clang attribute pop

inline float32x16_t vset_zero() { return float32x16_t{}; }

inline void vload2_lm_mz(const float *from, float32x16_t &low,
                         float32x16_t &high, unsigned mask) {
  low = vload_lm_float32x16_mz(from, mask);
  high = vload_lm_float32x16_mz(from + 16, mask >> 16);
}

inline void vload2_lm_mz(const float16 *from, float32x16_t &low,
                         float32x16_t &high, unsigned mask) {
  int16x32_t halves = vload_lm_int16x32_mz(from, mask);
  low = vvwidenlow_float32x16(halves);
  high = vvwidenhigh_float32x16(halves);
}

inline void vload2_lm_mz(const bfloat16 *from, float32x16_t &low,
                         float32x16_t &high, unsigned mask) {
  int16x32_t halves = vload_lm_int16x32_mz(from, mask);
  low = vvwidenlowbf_float32x16(halves);
  high = vvwidenhighbf_float32x16(halves);
}

template <typename T>
inline void vload2_lm(const T *from, float32x16_t &low, float32x16_t &high) {
  vload2_lm_mz(from, low, high, ~0u);
}

inline void vload2_sm(_shared_ptr_ const float *from, float32x16_t &low,
                      float32x16_t &high) {
  low = vload_sm_float32x16(from);
  high = vload_sm_float32x16(from + 16);
}

inline void vstore2_lm(float *to, float32x16_t low, float32x16_t high) {
  vstore_lm_float32x16(to, low);
  vstore_lm_float32x16(to + 16, high);
}

inline void vstore2_lm(float16 *to, float32x16_t low, float32x16_t high) {
  vstore_lm_int16x32(to, vvnarrow_float32x16(low, high));
}

inline void vstore2_lm(bfloat16 *to, float32x16_t low, float32x16_t high) {
  vstore_lm_int16x32(to, vvnarrowbf_float32x16(low, high));
}

/// Converts `length` elements, rounded up to 32, in local memory. It works in
/// place too, which is why it widens from the end.
template <typename From, typename To>
inline void primitive_cast(const From *from, To *to, int length) {
  mfence_lm();
  for (int done = 0; done < length; done += 32) {
    int at = sizeof(To) > sizeof(From) ? rounddown32(length - 1) - done : done;
    float32x16_t low, high;
    vload2_lm(from + at, low, high);
    vstore2_lm(to + at, low, high);
  }
  mfence_lm();
}
