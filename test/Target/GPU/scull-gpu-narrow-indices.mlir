// RUN: scull-opt %s --scull-gpu-narrow-indices | FileCheck %s

gpu.module @fitting {
  // CHECK-LABEL: @small(
  // CHECK: %[[FIRST:.+]] = arith.muli %{{.+}}, %c256_i32 : i32
  // CHECK: arith.addi %[[FIRST]], %{{.+}} : i32
  gpu.func @small(%x: memref<?xf32>, %value: f32) kernel {
    %c256 = arith.constant 256 : index
    %block = gpu.block_id x upper_bound 1024
    %thread = gpu.thread_id x upper_bound 256
    %first = arith.muli %block, %c256 : index
    %index = arith.addi %first, %thread : index
    memref.store %value, %x[%index] : memref<?xf32>
    gpu.return
  }
}

gpu.module @large {
  // From 2^31 on, a signed comparison in 32 bits would be wrong.
  // CHECK-LABEL: @unsigned_only(
  // CHECK-NOT: i32
  // CHECK: gpu.return
  gpu.func @unsigned_only(%x: memref<i1>) kernel {
    %c256 = arith.constant 256 : index
    %block = gpu.block_id x upper_bound 12000000
    %first = arith.muli %block, %c256 : index
    %is_early = arith.cmpi slt, %first, %c256 : index
    memref.store %is_early, %x[] : memref<i1>
    gpu.return
  }
}
