// Activations survive printing, in the custom and in the generic form.
// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

// CHECK-LABEL: @activations(
func.func @activations(%x: tensor<8xf32>) {
  // CHECK-NEXT: scull.relu %{{.+}} : tensor<8xf32>
  %0 = scull.relu %x : tensor<8xf32>
  // CHECK-NEXT: scull.hardswish %{{.+}} : tensor<8xf32>
  %1 = scull.hardswish %x : tensor<8xf32>
  // CHECK-NEXT: scull.silu %{{.+}} : tensor<8xf32>
  %2 = scull.silu %x : tensor<8xf32>
  // CHECK-NEXT: scull.logsigmoid %{{.+}} : tensor<8xf32>
  %3 = scull.logsigmoid %x : tensor<8xf32>
  // CHECK-NEXT: scull.softsign %{{.+}} : tensor<8xf32>
  %4 = scull.softsign %x : tensor<8xf32>
  // CHECK-NEXT: scull.leaky_relu %{{.+}} negative_slope = -0.1, identity_at_zero = true : tensor<8xf32>
  %5 = scull.leaky_relu %x negative_slope = -0.1, identity_at_zero = true : tensor<8xf32>
  // CHECK-NEXT: scull.hardtanh %{{.+}} t_min = -inf, t_max = 6 : tensor<8xf32>
  %6 = scull.hardtanh %x t_min = -inf, t_max = 6 : tensor<8xf32>
  // CHECK-NEXT: scull.hardsigmoid %{{.+}} offset = 0.25 : tensor<8xf32>
  %7 = scull.hardsigmoid %x offset = 0.25 : tensor<8xf32>
  // CHECK-NEXT: scull.gelu %{{.+}} approximate = true : tensor<8xf32>
  %8 = scull.gelu %x approximate = true : tensor<8xf32>
  // CHECK-NEXT: scull.softplus %{{.+}} beta = 2, threshold = inf : tensor<8xf32>
  %9 = scull.softplus %x beta = 2, threshold = inf : tensor<8xf32>
  // CHECK-NEXT: scull.mish %{{.+}} lambda = 3 : tensor<8xf32>
  %10 = scull.mish %x lambda = 3 : tensor<8xf32>
  // CHECK-NEXT: scull.sigmoid_grad %{{.+}}, %{{.+}} : tensor<8xf32>
  %11 = scull.sigmoid_grad %x, %x : tensor<8xf32>
  // CHECK-NEXT: scull.tanh_grad %{{.+}}, %{{.+}} : tensor<8xf32>
  %12 = scull.tanh_grad %x, %x : tensor<8xf32>
  // CHECK-NEXT: scull.elu_grad %{{.+}}, %{{.+}} scale = 2 : tensor<8xf32>
  %13 = scull.elu_grad %x, %x scale = 2 : tensor<8xf32>
  return
}

// Settings come in any order, and a default is left out.
// CHECK-LABEL: @settings(
func.func @settings(%x: tensor<8xf32>) {
  // CHECK-NEXT: scull.elu %{{.+}} alpha = 2, input_scale = 1.0e-30 : tensor<8xf32>
  %0 = scull.elu %x input_scale = 1e-30, scale = 1, alpha = 2 : tensor<8xf32>
  // CHECK-NEXT: scull.gelu %{{.+}} : tensor<8xf32>
  %1 = scull.gelu %x approximate = false : tensor<8xf32>
  return
}
