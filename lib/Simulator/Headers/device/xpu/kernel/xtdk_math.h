//===- xtdk_math.h - Scalar math --------------------------------*- C++ -*-===//

#pragma once

#include "xpu/kernel/xtdk.h"

// The vendor's two take only `int`, so they truncate anything else. Builtins,
// because a branch on an uninitialised value would be an error.
inline int min(int a, int b) { return __builtin_elementwise_min(a, b); }
inline int max(int a, int b) { return __builtin_elementwise_max(a, b); }

inline float fmin(float a, float b) { return __builtin_fminf(a, b); }
inline float fmax(float a, float b) { return __builtin_fmaxf(a, b); }
inline float fabs(float x) { return __builtin_fabsf(x); }
inline float sqrt(float x) { return __builtin_sqrtf(x); }
inline float floor(float x) { return __builtin_floorf(x); }
inline float exp(float x) { return __builtin_expf(x); }
inline float log(float x) { return __builtin_logf(x); }
inline float pow(float x, float y) { return __builtin_powf(x, y); }
