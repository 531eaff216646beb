// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

// CHECK-LABEL: @products(
func.func @products(%x: tensor<2x?x4xf32>, %y: tensor<?x4x5xf32>, %square: tensor<3x3xi32>) {
  // CHECK: scull.contract %{{.*}} lhs_batch = [0], rhs_batch = [0], lhs_summed = [-1], rhs_summed = [1] :
  %0 = scull.contract %x, %y lhs_summed = [-1], rhs_summed = [1], lhs_batch = [0], rhs_batch = [0]
      : (tensor<2x?x4xf32>, tensor<?x4x5xf32>) -> tensor<2x?x5xf32>
  // CHECK: scull.contract %arg2, %arg2 : (
  %1 = scull.contract %square, %square : (tensor<3x3xi32>, tensor<3x3xi32>) -> tensor<3x3x3x3xi32>
  // CHECK: scull.matmul %arg2, %arg2 transpose_y = true : tensor<3x3xi32>
  %2 = scull.matmul %square, %square transpose_x = false, transpose_y = true : tensor<3x3xi32>
  // CHECK: scull.matmul_grad
  %3:2 = scull.matmul_grad %x, %y, %0 : (tensor<2x?x4xf32>, tensor<?x4x5xf32>, tensor<2x?x5xf32>)
      -> (tensor<2x?x4xf32>, tensor<?x4x5xf32>)
  return
}
