//===- runtime.h - The host's interface to the device -----------*- C++ -*-===//

#pragma once

#include <stddef.h>
#include <stdint.h>

typedef void *XPUStream;

enum {
  XPU_SUCCESS = 0,
  XPUERR_NOMEM = 705,
  XPUERR_INVALID_PARAM = 707,
  XPUERR_KEXCEPTION = 714,
  XPUERR_TIMEOUT = 715,
};

enum XPUMemcpyKind {
  XPU_DEVICE_TO_HOST = 0,
  XPU_HOST_TO_DEVICE = 1,
  XPU_DEVICE_TO_DEVICE = 2,
};

extern "C" {
int xpu_set_device(int device);
int xpu_malloc(void **pointer, uint64_t bytes);
int xpu_free(void *pointer);
int xpu_memcpy(void *to, const void *from, uint64_t bytes, XPUMemcpyKind kind);
int xpu_wait(XPUStream stream = nullptr);
const char *xpu_strerror(int status);

/// What `<<<...>>>` becomes. It starts the kernel that was just called.
int scull_xpu_launch(int clusters, int cores, XPUStream stream = nullptr);
}
