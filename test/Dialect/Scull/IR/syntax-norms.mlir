// Norms survive printing, in the custom and in the generic form.
// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

// CHECK-LABEL: @l1_norm(
func.func @l1_norm(%x: tensor<4xf32>, %one: tensor<1x1xf32>) {
  // CHECK-NEXT: scull.l1_norm %{{.+}} : (tensor<4xf32>) -> tensor<f32>
  %0 = scull.l1_norm %x : (tensor<4xf32>) -> tensor<f32>
  // CHECK-NEXT: scull.l1_norm_grad %{{.+}}, %{{.+}} : (tensor<4xf32>, tensor<1x1xf32>) -> tensor<4xf32>
  %1 = scull.l1_norm_grad %x, %one : (tensor<4xf32>, tensor<1x1xf32>) -> tensor<4xf32>
  return
}

// CHECK-LABEL: @norms(
func.func @norms(%x: tensor<4x8xf32>) {
  // CHECK-NEXT: scull.vector_norm %{{.+}} axes = [1], p = -inf : (tensor<4x8xf32>) -> tensor<4xf32>
  %0 = scull.vector_norm %x axes = [1], p = -inf : (tensor<4x8xf32>) -> tensor<4xf32>
  // CHECK-NEXT: scull.variance %{{.+}} axes = [0], correction = 1, keepdims = true : (tensor<4x8xf32>) -> tensor<1x8xf32>
  %1 = scull.variance %x axes = [0], correction = 1, keepdims = true : (tensor<4x8xf32>) -> tensor<1x8xf32>
  // CHECK-NEXT: scull.std %{{.+}} axes = [0, 1], correction = 0 : (tensor<4x8xf32>) -> tensor<f32>
  %2 = scull.std %x axes = [0, 1], correction = 0 : (tensor<4x8xf32>) -> tensor<f32>
  // CHECK-NEXT: scull.normalize %{{.+}} p = inf, axis = [0, 1], epsilon = 0.5 : tensor<4x8xf32>
  %3 = scull.normalize %x p = inf, axis = [0, 1], epsilon = 0.5 : tensor<4x8xf32>
  // CHECK-NEXT: scull.cosine_similarity %{{.+}}, %{{.+}} axis = 0, eps = 0 : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<8xf32>
  %4 = scull.cosine_similarity %x, %x axis = 0, eps = 0 : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<8xf32>
  return
}
