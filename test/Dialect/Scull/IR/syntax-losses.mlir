// Losses survive printing, in the custom and in the generic form.
// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

// CHECK-LABEL: @huber(
func.func @huber(%x: tensor<4xf32>) {
  // CHECK-NEXT: scull.huber_loss %{{.+}}, %{{.+}} delta = 0.5 : tensor<4xf32>
  %0:2 = scull.huber_loss %x, %x delta = 0.5 : tensor<4xf32>
  // CHECK-NEXT: scull.huber_loss_grad %{{.+}}, %{{.+}} delta = 0 : tensor<4xf32>
  %1:2 = scull.huber_loss_grad %x, %x delta = 0 : tensor<4xf32>
  return
}

// CHECK-LABEL: @labels(
func.func @labels(%x: tensor<4x8xf32>, %label: tensor<4xi64>, %w: tensor<8xf32>, %s: tensor<f32>) {
  // CHECK-NEXT: scull.cross_entropy %{{.+}}, %{{.+}} : (tensor<4x8xf32>, tensor<4xi64>) -> tensor<f32>
  %0 = scull.cross_entropy %x, %label : (tensor<4x8xf32>, tensor<4xi64>) -> tensor<f32>
  // CHECK-NEXT: scull.cross_entropy %{{.+}}, %{{.+}} weight(%{{.+}} : tensor<8xf32>) ignore_index = -100, reduction = "none", axis = 1 : (tensor<4x8xf32>, tensor<4xi64>) -> tensor<4xf32>
  %1 = scull.cross_entropy %x, %label weight(%w : tensor<8xf32>) ignore_index = -100, reduction = "none", axis = 1 : (tensor<4x8xf32>, tensor<4xi64>) -> tensor<4xf32>
  // CHECK-NEXT: scull.nll_loss %{{.+}}, %{{.+}} reduction = "sum" : (tensor<4x8xf32>, tensor<4xi64>) -> (tensor<f32>, tensor<f32>)
  %2:2 = scull.nll_loss %x, %label reduction = "sum" : (tensor<4x8xf32>, tensor<4xi64>) -> (tensor<f32>, tensor<f32>)
  // CHECK-NEXT: scull.nll_loss_grad %{{.+}}, %{{.+}}, %{{.+}}, %{{.+}} weight(%{{.+}} : tensor<8xf32>) : (tensor<4x8xf32>, tensor<4xi64>, tensor<f32>, tensor<f32>) -> tensor<4x8xf32>
  %3 = scull.nll_loss_grad %x, %label, %s, %s weight(%w : tensor<8xf32>) : (tensor<4x8xf32>, tensor<4xi64>, tensor<f32>, tensor<f32>) -> tensor<4x8xf32>
  return
}

// CHECK-LABEL: @others(
func.func @others(%x: tensor<4x8xf32>, %w: tensor<8xf32>) {
  // CHECK-NEXT: scull.soft_cross_entropy %{{.+}}, %{{.+}} axis = 0 : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<f32>
  %0 = scull.soft_cross_entropy %x, %x axis = 0 : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<f32>
  // CHECK-NEXT: scull.sigmoid_cross_entropy_with_logits %{{.+}}, %{{.+}} weight(%{{.+}} : tensor<8xf32>) normalize = true, ignore_index = 0 : tensor<4x8xf32>
  %1 = scull.sigmoid_cross_entropy_with_logits %x, %x weight(%w : tensor<8xf32>) normalize = true, ignore_index = 0 : tensor<4x8xf32>
  // CHECK-NEXT: scull.sigmoid_cross_entropy_with_logits %{{.+}}, %{{.+}} pos_weight(%{{.+}} : tensor<8xf32>) positives_only = true : tensor<4x8xf32>
  %2 = scull.sigmoid_cross_entropy_with_logits %x, %x pos_weight(%w : tensor<8xf32>) positives_only = true : tensor<4x8xf32>
  // CHECK-NEXT: scull.mse_loss %{{.+}}, %{{.+}} reduction = "none" : tensor<4x8xf32>
  %3 = scull.mse_loss %x, %x reduction = "none" : tensor<4x8xf32>
  // CHECK-NEXT: scull.smooth_l1_loss %{{.+}}, %{{.+}} delta = 0.5, is_huber = false : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<f32>
  %4 = scull.smooth_l1_loss %x, %w delta = 0.5, is_huber = false : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<f32>
  return
}
