// A phase that joins tensors is cut where they meet, and then needs no masks.
// RUN: scull-opt %s --scull-cpu-pipeline="isa=avx2 compile-to=tiles" | FileCheck %s

// CHECK-LABEL: @large(
// CHECK-NOT: plan.read
// CHECK-COUNT-2: linalg.generic
// CHECK-NOT: plan.read
func.func @large(%x: tensor<64x96xf32>, %y: tensor<64x32xf32>) -> tensor<64x128xf32> {
  %0 = scull.concat %x, %y axis = 1 : (tensor<64x96xf32>, tensor<64x32xf32>) -> tensor<64x128xf32>
  return %0 : tensor<64x128xf32>
}

// So little work would not repay the longer compile.
// CHECK-LABEL: @tiny(
// CHECK-COUNT-2: plan.read
func.func @tiny(%x: tensor<3xf32>, %y: tensor<5xf32>) -> tensor<8xf32> {
  %0 = scull.concat %x, %y axis = 0 : (tensor<3xf32>, tensor<5xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
