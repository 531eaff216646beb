//===- xtdk_simd.h - Vector types and instructions --------------*- C++ -*-===//
//
// The simulator reads an instruction's meaning from its name. Bit i of a mask
// enables lane i; the other lanes become zero (_mz) or are held (_mh).
//
//===----------------------------------------------------------------------===//

#pragma once

#include "xpu/kernel/xtdk.h"

typedef float float32x16_t __attribute__((ext_vector_type(16)));
typedef int32_t int32x16_t __attribute__((ext_vector_type(16)));
typedef uint32_t uint32x16_t __attribute__((ext_vector_type(16)));
typedef int16_t int16x32_t __attribute__((ext_vector_type(32)));

#define SCULL_ACCESS(space, Q, V)                                              \
  V##_t vload_##space##_##V(Q const void *);                                   \
  V##_t vload_##space##_##V##_mz(Q const void *, int mask = -1);               \
  void vstore_##space##_##V(Q void *, V##_t);                                  \
  void vstore_##space##_##V##_mz(Q void *, V##_t, int mask = -1);              \
  void vstore_##space##_##V##_mh(Q void *, V##_t, int mask = -1);
#define SCULL_MEMORY(V) SCULL_ACCESS(lm, , V) SCULL_ACCESS(sm, _shared_ptr_, V)

#define SCULL_MASKED(name, First, V)                                           \
  V name(First, V);                                                            \
  V name##_mz(First, V, int mask = -1);                                        \
  V name##_mh(First, V, V held, int mask = -1);
#define SCULL_BINARY(op, S, V)                                                 \
  SCULL_MASKED(vv##op##_##V, V##_t, V##_t) SCULL_MASKED(sv##op##_##V, S, V##_t)
#define SCULL_COMPARE(op, S, V)                                                \
  int vv##op##_##V(V##_t, V##_t);                                              \
  int sv##op##_##V(S, V##_t);

#define SCULL_COMMON(S, V)                                                     \
  SCULL_MEMORY(V)                                                              \
  SCULL_BINARY(add, S, V)                                                      \
  SCULL_BINARY(sub, S, V)                                                      \
  SCULL_BINARY(and, S, V)                                                      \
  SCULL_BINARY(or, S, V)                                                       \
  SCULL_BINARY(xor, S, V)                                                      \
  SCULL_COMPARE(eq, S, V)                                                      \
  SCULL_COMPARE(neq, S, V)
#define SCULL_INTEGER(S, V)                                                    \
  SCULL_COMMON(S, V)                                                           \
  SCULL_MASKED(svsll_##V, S, V##_t)                                            \
  SCULL_MASKED(svsrl_##V, S, V##_t)

#pragma clang attribute push(SCULL_BUILTIN, apply_to = function)
extern "C" {
SCULL_MEMORY(int16x32)
SCULL_INTEGER(int32_t, int32x16)
SCULL_INTEGER(uint32_t, uint32x16)
SCULL_COMMON(float, float32x16)
SCULL_BINARY(mul, float, float32x16)
SCULL_BINARY(max, float, float32x16)
SCULL_BINARY(min, float, float32x16)
SCULL_COMPARE(lt, float, float32x16)
SCULL_COMPARE(le, float, float32x16)
float32x16_t vvmac_float32x16(float32x16_t a, float32x16_t b, float32x16_t c);
}
#pragma clang attribute pop

#undef SCULL_ACCESS
#undef SCULL_MEMORY
#undef SCULL_MASKED
#undef SCULL_BINARY
#undef SCULL_COMPARE
#undef SCULL_COMMON
#undef SCULL_INTEGER
