// Reductions and shape ops survive printing, in the custom and in the generic form.
// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

// CHECK-LABEL: @reductions(
func.func @reductions(%x: tensor<4x8xf32>, %none: tensor<0xf32>, %n: index) {
  // CHECK-NEXT: scull.reduce_sum %{{.+}} axes = [0, -1] : (tensor<4x8xf32>) -> tensor<f32>
  %0 = scull.reduce_sum %x axes = [0, -1] : (tensor<4x8xf32>) -> tensor<f32>
  // CHECK-NEXT: scull.reduce_mean %{{.+}} axes = [1], keepdims = true : (tensor<4x8xf32>) -> tensor<4x1xf32>
  %1 = scull.reduce_mean %x axes = [1], keepdims = true : (tensor<4x8xf32>) -> tensor<4x1xf32>
  // CHECK-NEXT: scull.reduce_max %{{.+}} axes = [] : tensor<4x8xf32>
  %2 = scull.reduce_max %x axes = [] : tensor<4x8xf32>
  // CHECK-NEXT: scull.reduce_min %{{.+}} axes = [0], keepdims = true allow_empty : (tensor<0xf32>) -> tensor<1xf32>
  %3 = scull.reduce_min %none axes = [0], keepdims = true allow_empty : (tensor<0xf32>) -> tensor<1xf32>
  // CHECK-NEXT: scull.sum_to %{{.+}} sizes(%{{.+}}) axis = 0 : tensor<4x8xf32> to tensor<?xf32>
  %4 = scull.sum_to %x sizes(%n) axis = 0 : tensor<4x8xf32> to tensor<?xf32>
  return
}

// CHECK-LABEL: @shapes(
func.func @shapes(%x: tensor<?xf32>, %n: index) {
  // CHECK-NEXT: scull.constant dense<[1, 2]> : tensor<2xi32>
  %0 = scull.constant dense<[1, 2]> : tensor<2xi32>
  // CHECK-NEXT: scull.dim %{{.+}} axis = -1 : tensor<?xf32>
  %1 = scull.dim %x axis = -1 : tensor<?xf32>
  // CHECK-NEXT: scull.from_index %{{.+}} : tensor<i64>
  %2 = scull.from_index %n : tensor<i64>
  // CHECK-NEXT: scull.reshape %{{.+}} : tensor<?xf32> to tensor<4x2xf32>
  %3 = scull.reshape %x : tensor<?xf32> to tensor<4x2xf32>
  // CHECK-NEXT: scull.reshape %{{.+}} sizes(%{{.+}}, %{{.+}}) : tensor<?xf32> to tensor<?x2x?xf32>
  %4 = scull.reshape %x sizes(%n, %n) : tensor<?xf32> to tensor<?x2x?xf32>
  // CHECK-NEXT: scull.broadcast_to %{{.+}} sizes(%{{.+}}) axis = 0 : tensor<?xf32> to tensor<?x8xf32>
  %5 = scull.broadcast_to %x sizes(%n) axis = 0 : tensor<?xf32> to tensor<?x8xf32>
  return
}

// CHECK-LABEL: @numbers(
func.func @numbers() {
  // CHECK-NEXT: scull.scalar 3 : tensor<f64>
  %0 = scull.scalar 3 : tensor<f64>
  // CHECK-NEXT: scull.scalar -0 : tensor<f64>
  %1 = scull.scalar -0 : tensor<f64>
  // CHECK-NEXT: scull.scalar 0.1 : tensor<f64>
  %2 = scull.scalar 0.1 : tensor<f64>
  // CHECK-NEXT: scull.scalar 0.30000000000000004 : tensor<f64>
  %3 = scull.scalar 0.30000000000000004 : tensor<f64>
  // CHECK-NEXT: scull.scalar 1.0e-300 : tensor<f64>
  %4 = scull.scalar 1.0e-300 : tensor<f64>
  // CHECK-NEXT: scull.scalar inf : tensor<f64>
  %5 = scull.scalar inf : tensor<f64>
  // CHECK-NEXT: scull.scalar -inf : tensor<f64>
  %6 = scull.scalar -inf : tensor<f64>
  // CHECK-NEXT: scull.scalar nan : tensor<f64>
  %7 = scull.scalar nan : tensor<f64>
  return
}

// CHECK-LABEL: @matrices(
func.func @matrices(%x: tensor<4x8xf32>, %count: tensor<?xi64>) {
  // CHECK-NEXT: scull.transpose %{{.+}} perm = [-1, 0] : (tensor<4x8xf32>) -> tensor<8x4xf32>
  %0 = scull.transpose %x perm = [-1, 0] : (tensor<4x8xf32>) -> tensor<8x4xf32>
  // CHECK-NEXT: scull.fill %{{.+}} with(-3 : i64) : tensor<?xi64>
  %1 = scull.fill %count with(-3 : i64) : tensor<?xi64>
  // CHECK-NEXT: scull.fill %{{.+}} with(2.500000e+00 : f32) : tensor<4x8xf32>
  %2 = scull.fill %x with(2.500000e+00 : f32) : tensor<4x8xf32>
  // CHECK-NEXT: scull.colwise_sum %{{.+}} : (tensor<4x8xf32>) -> tensor<8xf32>
  %3 = scull.colwise_sum %x : (tensor<4x8xf32>) -> tensor<8xf32>
  // CHECK-NEXT: scull.rowwise_sum %{{.+}} : (tensor<4x8xf32>) -> tensor<4xf32>
  %4 = scull.rowwise_sum %x : (tensor<4x8xf32>) -> tensor<4xf32>
  // CHECK-NEXT: scull.rowwise_mean %{{.+}} : (tensor<4x8xf32>) -> tensor<4xf32>
  %5 = scull.rowwise_mean %x : (tensor<4x8xf32>) -> tensor<4xf32>
  return
}
