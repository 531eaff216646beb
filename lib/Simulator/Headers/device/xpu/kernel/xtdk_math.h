//===- xtdk_math.h - Scalar math --------------------------------*- C++ -*-===//

#pragma once

#include "xpu/kernel/xtdk.h"

// Builtins, because a branch on an uninitialised value would be an error.
#define SCULL_MIN_MAX(T)                                                       \
  inline T min(T a, T b) { return __builtin_elementwise_min(a, b); }           \
  inline T max(T a, T b) { return __builtin_elementwise_max(a, b); }
SCULL_MIN_MAX(int)
SCULL_MIN_MAX(unsigned)
SCULL_MIN_MAX(long long)
SCULL_MIN_MAX(unsigned long long)
#undef SCULL_MIN_MAX

inline float fmin(float a, float b) { return __builtin_fminf(a, b); }
inline float fmax(float a, float b) { return __builtin_fmaxf(a, b); }
inline float min(float a, float b) { return __builtin_fminf(a, b); }
inline float max(float a, float b) { return __builtin_fmaxf(a, b); }
inline float fabs(float x) { return __builtin_fabsf(x); }
inline float sqrt(float x) { return __builtin_sqrtf(x); }
inline float floor(float x) { return __builtin_floorf(x); }
inline float exp(float x) { return __builtin_expf(x); }
inline float log(float x) { return __builtin_logf(x); }
inline float pow(float x, float y) { return __builtin_powf(x, y); }
