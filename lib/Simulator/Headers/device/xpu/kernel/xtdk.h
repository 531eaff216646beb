//===- xtdk.h - Qualifiers, position, DMA and ordering ----------*- C++ -*-===//
//
// The simulator knows the functions that have no body here by their names.
//
//===----------------------------------------------------------------------===//

#pragma once

#include <stdint.h>

typedef __SIZE_TYPE__ size_t;

#define __global__ __attribute__((section("scull.kernel")))
#define __device__
#define __local__
#define __simd__ __attribute__((aligned(64)))
#define _shared_ptr_ __attribute__((address_space(2)))
#define __shared__                                                             \
  static __attribute__((loader_uninitialized, aligned(64))) _shared_ptr_
// A kernel's parameters point to global memory without saying so, which no
// macro can express. That space is checked as the kernel runs.
#define _global_ptr_

#define SCULL_BUILTIN __attribute__((section("scull.builtin")))

#pragma clang attribute push(SCULL_BUILTIN, apply_to = function)
extern "C" {
int core_id();
int core_num();
int cluster_id();
int cluster_num();

void GM2LM(_global_ptr_ const void *from, void *to, int bytes);
void GM2LM_ASYNC(_global_ptr_ const void *from, void *to, int bytes);
void LM2GM(const void *from, _global_ptr_ void *to, int bytes);
void LM2GM_ASYNC(const void *from, _global_ptr_ void *to, int bytes);
void GM2SM(_global_ptr_ const void *from, _shared_ptr_ void *to, int bytes);
void GM2SM_ASYNC(_global_ptr_ const void *from, _shared_ptr_ void *to,
                 int bytes);
void SM2GM(_shared_ptr_ const void *from, _global_ptr_ void *to, int bytes);
void SM2GM_ASYNC(_shared_ptr_ const void *from, _global_ptr_ void *to,
                 int bytes);

void mfence();
void mfence_lm();
void mfence_sm();
void mfence_gm();
void mfence_lm_sm();
void mfence_lm_gm();
void mfence_sm_gm();
void sync_cluster();
void sync_all();
}
#pragma clang attribute pop
