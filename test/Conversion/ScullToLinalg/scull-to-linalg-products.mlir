// RUN: scull-opt %s --scull-decompose --scull-to-linalg --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @attention_scores(
// CHECK-SAME: %[[Q:[a-z0-9_]+]]: tensor<8x2x4xf32>, %[[K:[a-z0-9_]+]]:
// CHECK: %[[ZEROS:.+]] = linalg.fill
// CHECK: linalg.contract
// CHECK-SAME: -> (d1, d0, d3)>, {{.*}} -> (d2, d0, d3)>, {{.*}} -> (d0, d1, d2)>]
// CHECK-SAME: ins(%[[Q]], %[[K]] : {{.*}} outs(%[[ZEROS]]
func.func @attention_scores(%q: tensor<8x2x4xf32>, %k: tensor<9x2x4xf32>) -> tensor<2x8x9xf32> {
  %0 = scull.contract %q, %k lhs_batch = [1], rhs_batch = [1], lhs_summed = [2], rhs_summed = [2]
      : (tensor<8x2x4xf32>, tensor<9x2x4xf32>) -> tensor<2x8x9xf32>
  return %0 : tensor<2x8x9xf32>
}

// Each gradient of a linear layer is one contraction, with no reshape, broadcast or transpose.
// CHECK-LABEL: @linear_gradients(
// CHECK-NOT: linalg.generic
// CHECK: linalg.contract {{.*}} -> tensor<2x8x4xf32>
// CHECK-NOT: linalg.generic
// CHECK: linalg.contract {{.*}} -> tensor<3x4xf32>
// CHECK-NEXT: return
func.func @linear_gradients(%x: tensor<2x8x4xf32>, %w: tensor<3x4xf32>, %dout: tensor<2x8x3xf32>)
    -> (tensor<2x8x4xf32>, tensor<3x4xf32>) {
  %dx, %dw = scull.matmul_grad %x, %w, %dout transpose_y = true
      : (tensor<2x8x4xf32>, tensor<3x4xf32>, tensor<2x8x3xf32>) -> (tensor<2x8x4xf32>, tensor<3x4xf32>)
  return %dx, %dw : tensor<2x8x4xf32>, tensor<3x4xf32>
}

// CHECK-LABEL: @halves(
// CHECK: arith.extf
// CHECK: rt.require {{.*}} meet, so they must be equal
// CHECK: linalg.contract {{.*}} tensor<?x?xf32>, tensor<?x?xf32>) outs
// CHECK: arith.truncf
func.func @halves(%x: tensor<?x?xf16>) -> tensor<?x?xf16> {
  %0 = scull.matmul %x, %x : tensor<?x?xf16>
  return %0 : tensor<?x?xf16>
}

// CHECK-LABEL: @outer_product(
// CHECK-NOT: linalg.fill
// CHECK: arith.muli
func.func @outer_product(%x: tensor<3xi32>) -> tensor<3x3xi32> {
  %0 = scull.contract %x, %x : (tensor<3xi32>, tensor<3xi32>) -> tensor<3x3xi32>
  return %0 : tensor<3x3xi32>
}
