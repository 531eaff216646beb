// RUN: scull-opt %s --scull-xpu-allocate --split-input-file --verify-diagnostics
// RUN: not scull-opt %s --scull-xpu-allocate=arch=xpu9 2>&1 | FileCheck %s

// CHECK: error: unknown arch 'xpu9': expected xpu2 or xpu3

!local = memref<1024xf32, #xpu.space<local>>

// expected-error @below {{needs 8192 bytes of local memory, but the stack leaves 7168}}
xpu.kernel @local(%i: index) {
  %a = xpu.array "a" : !local
  %b = xpu.array "b" : !local
  %0 = memref.load %a[%i] : !local
  memref.store %0, %b[%i] : !local
}

// -----

// expected-error @below {{needs 262208 bytes of shared memory, but a cluster has 262144}}
xpu.kernel @shared() {
  %a = xpu.array "a" : memref<65537xf32, #xpu.space<shared>>
}
