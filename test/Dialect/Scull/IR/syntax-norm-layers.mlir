// Norm layers survive printing, in the custom and in the generic form.
// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

// CHECK-LABEL: @layers(
func.func @layers(%x: tensor<4x8xf32>, %v: tensor<8xf32>) {
  // CHECK-NEXT: scull.layer_norm %{{.+}} scale(%{{.+}} : tensor<8xf32>) bias(%{{.+}} : tensor<8xf32>) epsilon = 0.5, begin_norm_axis = -1, inverse_std = true : (tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4xf32>, tensor<4xf32>)
  %0:3 = scull.layer_norm %x scale(%v : tensor<8xf32>) bias(%v : tensor<8xf32>) epsilon = 0.5, begin_norm_axis = -1, inverse_std = true : (tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4xf32>, tensor<4xf32>)
  // CHECK-NEXT: scull.rms_norm %{{.+}} scale(%{{.+}} : tensor<8xf32>) : tensor<4x8xf32>
  %1 = scull.rms_norm %x scale(%v : tensor<8xf32>) : tensor<4x8xf32>
  // CHECK-NEXT: scull.group_norm %{{.+}} bias(%{{.+}} : tensor<8xf32>) groups = 2, data_format = "NHWC" : (tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4x2xf32>, tensor<4x2xf32>)
  %2:3 = scull.group_norm %x bias(%v : tensor<8xf32>) groups = 2, data_format = "NHWC" : (tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4x2xf32>, tensor<4x2xf32>)
  // CHECK-NEXT: scull.instance_norm %{{.+}} : tensor<4x8xf32>
  %3:3 = scull.instance_norm %x : tensor<4x8xf32>
  // CHECK-NEXT: scull.batch_norm %{{.+}}, %{{.+}}, %{{.+}} scale(%{{.+}} : tensor<8xf32>) is_test = true, momentum = 0.5, correction = 1 : (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>) -> (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>)
  %4:5 = scull.batch_norm %x, %v, %v scale(%v : tensor<8xf32>) is_test = true, momentum = 0.5, correction = 1 : (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>) -> (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>)
  return
}

// CHECK-LABEL: @standardize(
func.func @standardize(%x: tensor<4x8xf32>, %v: tensor<8xf32>, %s: tensor<f32>) {
  // CHECK-NEXT: scull.standardize %{{.+}}, %{{.+}} bias(%{{.+}} : tensor<8xf32>) axes = [0], centered = false : (tensor<4x8xf32>, tensor<f32>) -> (tensor<4x8xf32>, tensor<1x8xf32>, tensor<1x8xf32>, tensor<1x8xf32>)
  %0:4 = scull.standardize %x, %s bias(%v : tensor<8xf32>) axes = [0], centered = false : (tensor<4x8xf32>, tensor<f32>) -> (tensor<4x8xf32>, tensor<1x8xf32>, tensor<1x8xf32>, tensor<1x8xf32>)
  // CHECK-NEXT: scull.standardize_grad %{{.+}}, %{{.+}}, %{{.+}}, %{{.+}}, %{{.+}} axes = [0] : (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>)
  %1:3 = scull.standardize_grad %x, %v, %v, %v, %x axes = [0] : (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>)
  return
}
