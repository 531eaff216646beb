// Framework ops survive printing, in the custom and in the generic form.
// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

// CHECK-LABEL: @add_gradients(
func.func @add_gradients(%x: tensor<4x8xf32>, %y: tensor<4xf32>) {
  // CHECK-NEXT: scull.add_grad %{{.+}}, %{{.+}}, %{{.+}} : tensor<4x8xf32>
  %0:2 = scull.add_grad %x, %x, %x : tensor<4x8xf32>
  // CHECK-NEXT: scull.add_grad %{{.+}}, %{{.+}}, %{{.+}} axis = 0 : (tensor<4x8xf32>, tensor<4xf32>, tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4xf32>)
  %1:2 = scull.add_grad %x, %y, %x axis = 0 : (tensor<4x8xf32>, tensor<4xf32>, tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4xf32>)
  // CHECK-NEXT: scull.add_double_grad %{{.+}} : tensor<4x8xf32> -> tensor<4x8xf32>
  %2 = scull.add_double_grad %x : tensor<4x8xf32> -> tensor<4x8xf32>
  // CHECK-NEXT: scull.add_double_grad %{{.+}} ddx(%{{.+}} : tensor<4x8xf32>) : tensor<4x8xf32> -> tensor<4x8xf32>
  %3 = scull.add_double_grad %x ddx(%x : tensor<4x8xf32>) : tensor<4x8xf32> -> tensor<4x8xf32>
  // CHECK-NEXT: scull.add_double_grad %{{.+}} ddy(%{{.+}} : tensor<4x8xf32>) : tensor<4x8xf32> -> tensor<4x8xf32>
  %4 = scull.add_double_grad %x ddy(%x : tensor<4x8xf32>) : tensor<4x8xf32> -> tensor<4x8xf32>
  // CHECK-NEXT: scull.add_double_grad %{{.+}} ddx(%{{.+}} : tensor<4x8xf32>) ddy(%{{.+}} : tensor<4xf32>) axis = 0 : tensor<4x8xf32> -> tensor<4x8xf32>
  %5 = scull.add_double_grad %x ddx(%x : tensor<4x8xf32>) ddy(%y : tensor<4xf32>) axis = 0 : tensor<4x8xf32> -> tensor<4x8xf32>
  return
}

// CHECK-LABEL: @losses(
func.func @losses(%x: tensor<4xf32>, %one: tensor<1x1xf32>) {
  // CHECK-NEXT: scull.l1_norm %{{.+}} : (tensor<4xf32>) -> tensor<f32>
  %0 = scull.l1_norm %x : (tensor<4xf32>) -> tensor<f32>
  // CHECK-NEXT: scull.l1_norm_grad %{{.+}}, %{{.+}} : (tensor<4xf32>, tensor<1x1xf32>) -> tensor<4xf32>
  %1 = scull.l1_norm_grad %x, %one : (tensor<4xf32>, tensor<1x1xf32>) -> tensor<4xf32>
  // CHECK-NEXT: scull.huber_loss %{{.+}}, %{{.+}} delta = 0.5 : tensor<4xf32>
  %2:2 = scull.huber_loss %x, %x delta = 0.5 : tensor<4xf32>
  // CHECK-NEXT: scull.huber_loss_grad %{{.+}}, %{{.+}} delta = 0 : tensor<4xf32>
  %3:2 = scull.huber_loss_grad %x, %x delta = 0 : tensor<4xf32>
  return
}

// CHECK-LABEL: @renorm(
func.func @renorm(%x: tensor<4x8xf32>) {
  // CHECK-NEXT: scull.renorm %{{.+}} p = 2, axis = 0, max_norm = 1.5 : tensor<4x8xf32>
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1.5 : tensor<4x8xf32>
  // CHECK-NEXT: scull.renorm_grad %{{.+}}, %{{.+}} p = inf, axis = -1, max_norm = 0 : tensor<4x8xf32>
  %1 = scull.renorm_grad %x, %x p = inf, axis = -1, max_norm = 0 : tensor<4x8xf32>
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
