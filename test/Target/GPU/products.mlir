// RUN: scull-opt %s --scull-gpu-pipeline=compile-to=scalars --scull-gpu-tile | FileCheck %s

!matrix = tensor<1024x1024xf32>

// Each of 16 x 16 threads has 4 x 4 results, and takes their tanh. The softmax needs whole rows.
// CHECK-LABEL: @epilogue(
// CHECK: plan.sweep [1024, 1024, 1024] slice [1, whole, 1]
// CHECK: repeats = array<i64: 4, 1, 1>, serial = -1 : i64, threads = array<i64: 16, 1, 16>, vector = 4
// CHECK: plan.product
// CHECK: plan.sweep [1024, 1024] slice [1, whole]
// CHECK: a contraction shares a sweep only with work on each element of its result
func.func @epilogue(%x: !matrix, %w: !matrix) -> !matrix {
  %0 = scull.matmul %x, %w : (!matrix, !matrix) -> !matrix
  %1 = scull.tanh %0 : !matrix
  %2 = scull.softmax %1 : !matrix
  return %2 : !matrix
}

// One tile would leave the device idle, so its terms are cut.
// CHECK-LABEL: @many_terms(
// CHECK: plan.sweep [8, 8, 65536] slice [1, 1, 1]
// CHECK: outs({{.*}} addf
func.func @many_terms(%x: tensor<8x65536xf32>, %w: tensor<65536x8xf32>) -> tensor<8x8xf32> {
  %0 = scull.matmul %x, %w : (tensor<8x65536xf32>, tensor<65536x8xf32>) -> tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}
