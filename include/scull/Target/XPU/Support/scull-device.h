// What Scull's XPU kernels need beyond XTDK's intrinsics.

#ifndef SCULL_DEVICE_H
#define SCULL_DEVICE_H

#include "xpu/kernel/xtdk.h"
#include "xpu/kernel/xtdk_math.h"
#include "xpu/kernel/xtdk_simd.h"

namespace scull {

union Word {
  float number;
  unsigned bits;
};

static __device__ inline unsigned toBits(float x) {
  Word word;
  word.number = x;
  return word.bits;
}

static __device__ inline float toFloat(unsigned bits) {
  Word word;
  word.bits = bits;
  return word.number;
}

static __device__ inline uint32x16_t toBits(float32x16_t x) {
  return reinterpret_cast<uint32x16_t>(x);
}

static __device__ inline float32x16_t toFloat(uint32x16_t bits) {
  return reinterpret_cast<float32x16_t>(bits);
}

// These two use a bitwise or, which changes no NaN and no zero.
static __device__ inline float32x16_t splat(float x) {
  return svor_float32x16_mz(x, (float32x16_t)(0.0f), 0xffff);
}

static __device__ inline float32x16_t select(unsigned mask, float32x16_t chosen,
                                             float32x16_t other) {
  return vvor_float32x16_mh((float32x16_t)(0.0f), chosen, other, mask);
}

static __device__ inline uint32x16_t splat(unsigned bits) {
  return toBits(splat(toFloat(bits)));
}

static __device__ inline uint32x16_t select(unsigned mask, uint32x16_t chosen,
                                            uint32x16_t other) {
  return toBits(select(mask, toFloat(chosen), toFloat(other)));
}

static __device__ inline uint32x16_t subtract(unsigned x, uint32x16_t y) {
  return reinterpret_cast<uint32x16_t>(
      svsub_int32x16(x, reinterpret_cast<int32x16_t>(y)));
}

// Leaves alone the lanes where the mask is not set.
static __device__ inline void store(float *to, float32x16_t x, unsigned mask) {
  vstore_lm_int32x16_mh((int *)to, reinterpret_cast<int32x16_t>(x), mask);
}

// Unlike fmax and fmin, these two keep a NaN and put -0 below +0.
static __device__ inline float maximum(float x, float y) {
  if (x == y)
    return toFloat(toBits(x) & toBits(y));
  return x > y || x != x ? x : y;
}

static __device__ inline float minimum(float x, float y) {
  if (x == y)
    return toFloat(toBits(x) | toBits(y));
  return x < y || x != x ? x : y;
}

static __device__ inline float copySign(float x, float sign) {
  return toFloat((toBits(x) & 0x7fffffffu) | (toBits(sign) & 0x80000000u));
}

static __device__ inline float fromHalf(unsigned short half) {
  const unsigned sign = (half & 0x8000u) << 16, rest = half & 0x7fffu;
  if (rest >= 0x7c00u) // An infinity or a NaN.
    return toFloat(sign | 0x7f800000u | rest << 13);
  if (rest >= 0x400u)
    return toFloat(sign | ((rest << 13) + (112u << 23)));
  return toFloat(sign | toBits((int)rest * 5.9604645e-08f));
}

// Rounds to the nearest, with ties to even.
static __device__ inline unsigned short toHalf(float x) {
  const unsigned sign = toBits(x) >> 16 & 0x8000u;
  const unsigned rest = toBits(x) & 0x7fffffffu;
  if (rest >= 0x477ff000u) // A NaN, or too large.
    return sign | (rest > 0x7f800000u ? 0x7e00u : 0x7c00u);
  if (rest >= 0x38800000u)
    return sign | (rest - (112u << 23) + 0xfffu + (rest >> 13 & 1)) >> 13;
  // Beside 0.5 a float has the spacing of the subnormal halves.
  return sign | (toBits(toFloat(rest) + 0.5f) - toBits(0.5f));
}

// Element `index` of the `size` at `source`. `line` keeps those from `*tag` on.
template <typename T, int Length>
static __device__ inline T read(_global_ptr_ const T *source, int index,
                                int size, T (&line)[Length], int *tag) {
  const int start = index - index % Length;
  if (start != *tag) {
    *tag = start;
    GM2LM(source + start, line, min(Length, size - start) * sizeof(T));
  }
  return line[index - start];
}

} // namespace scull

#endif // SCULL_DEVICE_H
