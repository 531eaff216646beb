// RUN: scull-opt %s --scull-gpu-outline | FileCheck %s --implicit-check-not=memref.alloc

// CHECK: gpu.launch_func @kernels::@kernel_0 {{.*}} args(%arg0 : memref<0xf32, 1>)
// CHECK: gpu.module @kernels
// CHECK: gpu.func @kernel_0(%{{.+}}: memref<0xf32, 1>) kernel
// CHECK-SAME: known_block_size = array<i32: 32, 1, 1>
// CHECK: memref.get_global @kernel_0.shared
// CHECK: memref.global "private" @kernel_0.shared : memref<32xf32, 3>
func.func @main(%x: memref<0xf32, 1>) {
  %one = arith.constant 1 : index
  %warp = arith.constant 32 : index
  gpu.launch blocks(%b, %by, %bz) in (%m = %one, %my = %one, %mz = %one)
             threads(%t, %ty, %tz) in (%n = %warp, %ny = %one, %nz = %one) {
    %shared = memref.alloc() : memref<32xf32, 3>
    %value = memref.load %shared[%one] : memref<32xf32, 3>
    memref.store %value, %x[%t] : memref<0xf32, 1>
    gpu.terminator
  }
  return
}

// RUN: scull-opt %s --scull-gpu-outline | FileCheck %s --check-prefix=CONSTANT
// CONSTANT: %[[HOST:.+]] = memref.get_global @table
// CONSTANT-NEXT: %[[COPY:.+]] = rt.upload %[[HOST]]
// CONSTANT-NEXT: return %[[COPY]]
memref.global "private" constant @table : memref<2xf32> = dense<[1.0, 2.0]>
func.func @constant() -> memref<2xf32> {
  %table = memref.get_global @table : memref<2xf32>
  return %table : memref<2xf32>
}
