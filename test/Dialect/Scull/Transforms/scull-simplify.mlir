// RUN: scull-opt %s --scull-simplify | FileCheck %s

!scalar = tensor<f32>
!row = tensor<8xf32>
!matrix = tensor<4x8xf32>

// The maximum folds only once its operands are merged.
// CHECK-LABEL: @repeated_and_dead(
// CHECK-NEXT: %[[EXP:.+]] = scull.exp
// CHECK-NEXT: return %[[EXP]]
func.func @repeated_and_dead(%x: !row) -> !row {
  %0 = scull.exp %x : !row
  %1 = scull.exp %x : !row
  %dead = scull.log %1 : !row
  %2 = scull.maximum %0, %1 : !row
  return %2 : !row
}

// CHECK-LABEL: @seed(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-NEXT: %[[FACTOR:.+]] = scull.scalar -0.25 :
// CHECK-NEXT: %[[DX:.+]] = scull.mul %[[FACTOR]], %[[X]]
// CHECK-NEXT: return %[[DX]]
func.func @seed(%x: !matrix) -> !matrix {
  %one = scull.scalar 1 : !scalar
  %count = scull.scalar 4 : !scalar
  %seed = scull.broadcast_to %one : !scalar to !matrix
  %0 = scull.neg %seed : !matrix
  %1 = scull.div %0, %count : (!matrix, !scalar) -> !matrix
  %2 = scull.mul %1, %x : !matrix
  return %2 : !matrix
}

// CHECK-LABEL: @broadcasts(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-NEXT: %[[EXP:.+]] = scull.exp %[[X]] : tensor<8xf32>
// CHECK-NEXT: %[[OUT:.+]] = scull.broadcast_to %[[EXP]] : tensor<8xf32> to tensor<2x4x8xf32>
// CHECK-NEXT: return %[[OUT]]
func.func @broadcasts(%x: !row) -> tensor<2x4x8xf32> {
  %0 = scull.broadcast_to %x : !row to !matrix
  %1 = scull.exp %0 : !matrix
  %2 = scull.broadcast_to %1 : !matrix to tensor<2x4x8xf32>
  return %2 : tensor<2x4x8xf32>
}

// CHECK-LABEL: @layouts(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-NEXT: %[[FLAT:.+]] = scull.reshape %[[X]] : tensor<4x8xf32> to tensor<32xf32>
// CHECK-NEXT: return %[[FLAT]]
func.func @layouts(%x: !matrix) -> tensor<32xf32> {
  %0 = scull.transpose %x perm = [1, 0] : (!matrix) -> tensor<8x4xf32>
  %1 = scull.transpose %0 perm = [1, 0] : (tensor<8x4xf32>) -> !matrix
  %2 = scull.expand_dims %1 axes = [1] : (!matrix) -> tensor<4x1x8xf32>
  %3 = scull.reshape %2 : tensor<4x1x8xf32> to tensor<32xf32>
  return %3 : tensor<32xf32>
}

// 2^24 + 1 rounds to 2^24 in f32, but not in f64.
// CHECK-LABEL: @each_step_rounds(
// CHECK-DAG: %[[SINGLE:.+]] = scull.scalar 0 : tensor<f32>
// CHECK-DAG: %[[DOUBLE:.+]] = scull.scalar 1 : tensor<f64>
// CHECK: return %[[SINGLE]], %[[DOUBLE]]
func.func @each_step_rounds() -> (!scalar, tensor<f64>) {
  %big = scull.scalar 16777216 : !scalar
  %one = scull.scalar 1 : !scalar
  %0 = scull.add %big, %one : !scalar
  %1 = scull.sub %0, %big : !scalar
  %wide_big = scull.scalar 16777216 : tensor<f64>
  %wide_one = scull.scalar 1 : tensor<f64>
  %2 = scull.add %wide_big, %wide_one : tensor<f64>
  %3 = scull.sub %2, %wide_big : tensor<f64>
  return %1, %3 : !scalar, tensor<f64>
}
