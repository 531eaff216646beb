// What does not share a sweep, and the reason that is given.
// RUN: scull-opt %s --scull-cpu-pipeline="isa=avx2 compile-to=plan" | FileCheck %s

!matrix = tensor<4096x1024xf32>
!square = tensor<1024x1024xf32>
!row = tensor<1024xf32>

// The matrix is swept twice, and only one number for each column is handed on.
// CHECK-LABEL: @column_shares(
// CHECK: plan.sweep [4096, 1024]
// CHECK: outs(%{{[a-z0-9_]+}} = %{{[a-z0-9_]+}}[1] addf : tensor<1024xf32>)
// CHECK: plan.sweep [4096, 1024]
// CHECK: splits = ["kernel 0: {{a slice would need|the sweep would have only}} {{[0-9]}}
// CHECK-NOT: plan.sweep
func.func @column_shares(%x: !matrix) -> !matrix {
  %sums = scull.colwise_sum %x : (!matrix) -> !row
  %0 = scull.div %x, %sums : (!matrix, !row) -> !matrix
  return %0 : !matrix
}

// CHECK-LABEL: @unrelated(
// CHECK-COUNT-2: plan.sweep
// CHECK: splits = ["earlier kernels: it shares no tensor with them"]
func.func @unrelated(%x: !matrix, %y: !row) -> (!matrix, !row) {
  %0 = scull.neg %x : !matrix
  %1 = scull.neg %y : !row
  return %0, %1 : !matrix, !row
}

// CHECK-LABEL: @sliced_result(
// CHECK-COUNT-2: plan.sweep
// CHECK: splits = ["kernel 0: a result is read through a window or reshape"]
func.func @sliced_result(%x: !square) -> (!row, tensor<512xf32>) {
  %sums = scull.rowwise_sum %x : (!square) -> !row
  %odd = tensor.extract_slice %sums[1] [512] [2] : !row to tensor<512xf32>
  return %sums, %odd : !row, tensor<512xf32>
}

// CHECK-LABEL: @two_orders(
// CHECK-COUNT-2: plan.sweep
// CHECK: splits = ["kernel 0: a result is read in two different orders"]
func.func @two_orders(%x: tensor<1024x1024x8xf32>) -> !square {
  %sums = scull.reduce_sum %x axes = [2] : (tensor<1024x1024x8xf32>) -> !square
  %flipped = scull.transpose %sums perm = [1, 0] : !square
  %0 = scull.add %sums, %flipped : !square
  return %0 : !square
}

// CHECK-LABEL: @padded_result(
// CHECK-COUNT-2: plan.sweep
// CHECK: splits = ["kernel 0: a result is padded, concatenated or gathered from"]
func.func @padded_result(%x: !square) -> tensor<1026xf32> {
  %sums = scull.rowwise_sum %x : (!square) -> !row
  %0 = scull.pad %sums low = [1], high = [1] : (!row) -> tensor<1026xf32>
  return %0 : tensor<1026xf32>
}
