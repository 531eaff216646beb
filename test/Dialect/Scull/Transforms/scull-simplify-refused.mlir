// Rewrites that would change a result or lose a check.
// RUN: scull-opt %s --scull-simplify | FileCheck %s

!scalar = tensor<f32>
!row = tensor<8xf32>
!square = tensor<8x8xf32>

// CHECK-LABEL: @not_associative(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK: %[[FIRST:.+]] = scull.mul %[[X]],
// CHECK-NEXT: %[[SECOND:.+]] = scull.mul %[[FIRST]],
// CHECK-NEXT: scull.div %[[SECOND]],
func.func @not_associative(%x: !row) -> !row {
  %three = scull.scalar 3 : !scalar
  %0 = scull.mul %x, %three : (!row, !scalar) -> !row
  %1 = scull.mul %0, %three : (!row, !scalar) -> !row
  %2 = scull.div %1, %three : (!row, !scalar) -> !row
  return %2 : !row
}

// These would go wrong for -0 and for an infinity.
// CHECK-LABEL: @zeros(
// CHECK: scull.add
// CHECK: scull.mul
// CHECK: scull.sub
func.func @zeros(%x: !row) -> !row {
  %zero = scull.scalar 0 : !scalar
  %zeros = scull.broadcast_to %zero : !scalar to !row
  %0 = scull.add %x, %zeros : !row
  %1 = scull.mul %0, %zeros : !row
  %2 = scull.sub %1, %1 : !row
  return %2 : !row
}

// CHECK-LABEL: @rounding_casts(
// CHECK: scull.cast {{.*}} -> tensor<bf16>
// CHECK: scull.cast {{.*}} -> tensor<f32>
func.func @rounding_casts(%x: !scalar) -> !scalar {
  %0 = scull.cast %x : (!scalar) -> tensor<bf16>
  %1 = scull.cast %0 : (tensor<bf16>) -> !scalar
  return %1 : !scalar
}

// Without the broadcast, x would meet the other dimension.
// CHECK-LABEL: @placed_broadcast(
// CHECK: %[[COLUMNS:.+]] = scull.broadcast_to %{{.+}} axis = 0
// CHECK-NEXT: scull.add %[[COLUMNS]],
// CHECK-NEXT: scull.broadcast_to %[[COLUMNS]]
func.func @placed_broadcast(%x: !row, %y: !square) -> (!square, tensor<2x8x8xf32>) {
  %0 = scull.broadcast_to %x axis = 0 : !row to !square
  %1 = scull.add %0, %y : !square
  %2 = scull.broadcast_to %0 : !square to tensor<2x8x8xf32>
  return %1, %2 : !square, tensor<2x8x8xf32>
}

// CHECK-LABEL: @placed_operand(
// CHECK: %[[ROWS:.+]] = scull.broadcast_to
// CHECK-NEXT: scull.add %[[ROWS]], %{{.+}} axis = 0
func.func @placed_operand(%x: !row, %y: !row) -> !square {
  %0 = scull.broadcast_to %x : !row to !square
  %1 = scull.add %0, %y axis = 0 : (!square, !row) -> !square
  return %1 : !square
}

// The broadcast checks that x has one element or eight.
// CHECK-LABEL: @unknown_size(
// CHECK: %[[CHECKED:.+]] = scull.broadcast_to
// CHECK-NEXT: scull.exp %[[CHECKED]]
func.func @unknown_size(%x: tensor<?xf32>) -> !row {
  %0 = scull.broadcast_to %x : tensor<?xf32> to !row
  %1 = scull.exp %0 : !row
  return %1 : !row
}
