// RUN: scull-opt %s --scull-gpu-pipeline=compile-to=scalars --scull-gpu-tile --scull-gpu-distribute --cse \
// RUN:   | FileCheck %s --implicit-check-not=atomic --implicit-check-not=scf.for
// RUN: scull-opt %s --scull-gpu-pipeline="arch=opencl compile-to=threads" | not grep gpu.shuffle

// CHECK-LABEL: @map(
// CHECK: gpu.launch blocks
// CHECK-NOT: scf.if
// CHECK: vector.load {{.*}} {alignment = 16 : i64} : memref<0xf32, 1>, vector<4xf32>
// CHECK-COUNT-4: arith.negf
// CHECK: vector.store {{.*}} {alignment = 16 : i64} : memref<0xf32, 1>, vector<4xf32>
func.func @map(%x: tensor<65536xf32>) -> tensor<65536xf32> {
  %0 = scull.neg %x : tensor<65536xf32>
  return %0 : tensor<65536xf32>
}

// The row is read once, and stays in registers.
// CHECK-LABEL: @row_on_a_warp(
// CHECK: vector.load
// CHECK-NOT: gpu.barrier
// CHECK-COUNT-5: gpu.shuffle xor
// CHECK-NOT: {{load|gpu.barrier|gpu.shuffle}}
// CHECK: vector.store
func.func @row_on_a_warp(%x: tensor<4096x128xf32>) -> tensor<4096x128xf32> {
  %sums = scull.rowwise_sum %x : (tensor<4096x128xf32>) -> tensor<4096xf32>
  %0 = scull.div %x, %sums axis = 0
      : (tensor<4096x128xf32>, tensor<4096xf32>) -> tensor<4096x128xf32>
  return %0 : tensor<4096x128xf32>
}

// Neither the read nor the terms of a rare sum happen unless its mask is set.
// CHECK-LABEL: @rare_sum(
// CHECK: %[[MASK:.+]] = memref.load {{.*}} : memref<0xi8, 1>
// CHECK: %[[WANTED:.+]] = arith.cmpi ne, %[[MASK]]
// CHECK: scf.if %[[WANTED]] -> (vector<4xf32>)
// CHECK-NEXT: vector.load
// CHECK: scf.if %[[WANTED]] -> (f32)
// CHECK: plan.unlikely
func.func @rare_sum(%mask: tensor<4096x1xi1>, %x: tensor<4096x128xf32>) -> tensor<4096xf32> {
  %zero = scull.scalar 0 : tensor<f32>
  %terms = scull.select unlikely %mask, %x, %zero
      : (tensor<4096x1xi1>, tensor<4096x128xf32>, tensor<f32>) -> tensor<4096x128xf32>
  %0 = scull.rowwise_sum %terms : (tensor<4096x128xf32>) -> tensor<4096xf32>
  return %0 : tensor<4096xf32>
}

// CHECK-LABEL: @row_on_a_block(
// CHECK: %[[SHARED:.+]] = memref.alloc() : memref<{{[0-9]+}}xi32, 3>
// CHECK-COUNT-5: gpu.shuffle xor
// CHECK: memref.store %{{[0-9]+}}, %[[SHARED]]
// CHECK-NEXT: gpu.barrier
// CHECK-COUNT-8: memref.load %[[SHARED]]
// CHECK: gpu.barrier
func.func @row_on_a_block(%x: tensor<4096x4096xf32>) -> tensor<4096x4096xf32> {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : tensor<4096x4096xf32>
  return %0 : tensor<4096x4096xf32>
}

// The tile has 32 rows of 33.
// CHECK-LABEL: @transpose(
// CHECK: %[[TILE:.+]] = memref.alloc() : memref<1056xf32, 3>
// CHECK-COUNT-4: memref.store %{{[0-9]+}}, %[[TILE]]
// CHECK-NEXT: gpu.barrier
// CHECK-COUNT-4: memref.load %[[TILE]]
// CHECK: vector.store
func.func @transpose(%x: tensor<512x1024xf32>) -> tensor<1024x512xf32> {
  %0 = scull.transpose %x perm = [1, 0] : (tensor<512x1024xf32>) -> tensor<1024x512xf32>
  return %0 : tensor<1024x512xf32>
}

// CHECK-LABEL: @across_blocks(
// CHECK: memref.alloc() : memref<1024xf32>
// CHECK: gpu.launch blocks
// CHECK: scf.for {{.*}} iter_args
// CHECK: gpu.terminator
// CHECK: plan.sweep [1024, 1]
// CHECK: plan.final
func.func @across_blocks(%x: tensor<16777216xf32>) -> tensor<f32> {
  %0 = scull.l1_norm %x : (tensor<16777216xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}
