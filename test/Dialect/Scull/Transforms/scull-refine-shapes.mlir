// RUN: scull-opt %s --scull-refine-shapes | FileCheck %s

// CHECK-LABEL: @from_arguments(
// CHECK-SAME: -> tensor<4xf16>
// CHECK-NEXT: scull.neg %{{.+}} : tensor<4x8xf32>
// CHECK-NEXT: scull.rowwise_sum %{{.+}} -> tensor<4xf32>
// CHECK-NEXT: scull.cast %{{.+}} -> tensor<4xf16>
func.func @from_arguments(%x: tensor<4x8xf32>) -> tensor<?xf16> {
  %0 = scull.neg %x : (tensor<4x8xf32>) -> tensor<?x?xf32>
  %1 = scull.rowwise_sum %0 : (tensor<?x?xf32>) -> tensor<?xf32>
  %2 = scull.cast %1 : (tensor<?xf32>) -> tensor<?xf16>
  return %2 : tensor<?xf16>
}

// CHECK-LABEL: @through_arithmetic(
// CHECK: %[[ROWS:.+]] = scull.dim %{{.+}} axis = 0
// CHECK: scull.reshape %{{.+}} sizes(%[[ROWS]]) : tensor<?x4x8xf32> to tensor<?x32xf32>
func.func @through_arithmetic(%x: tensor<?x4x8xf32>) -> tensor<?x?xf32> {
  %rows = scull.dim %x axis = 0 : tensor<?x4x8xf32>
  %height = scull.dim %x axis = 1 : tensor<?x4x8xf32>
  %width = scull.dim %x axis = 2 : tensor<?x4x8xf32>
  %area = arith.muli %height, %width : index
  %0 = scull.reshape %x sizes(%rows, %area) : tensor<?x4x8xf32> to tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// A `?` against 1 stays unknown. Against any other size it gives that size.
// CHECK-LABEL: @broadcast(
// CHECK-SAME: -> tensor<?x8xf32>
func.func @broadcast(%x: tensor<?x?xf32>, %y: tensor<1x8xf32>) -> tensor<?x?xf32> {
  %0 = scull.add %x, %y : (tensor<?x?xf32>, tensor<1x8xf32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// Ops of other dialects keep the types that they were written for.
// CHECK-LABEL: @foreign_user(
// CHECK: %[[NEG:.+]] = scull.neg %{{.+}} : tensor<4xf32>
// CHECK: %[[OLD:.+]] = tensor.cast %[[NEG]] : tensor<4xf32> to tensor<?xf32>
// CHECK: math.exp %[[OLD]]
func.func @foreign_user(%x: tensor<4xf32>) -> tensor<?xf32> {
  %0 = scull.neg %x : (tensor<4xf32>) -> tensor<?xf32>
  %1 = math.exp %0 : tensor<?xf32>
  return %1 : tensor<?xf32>
}
