// Random bits and dropout survive printing, in the custom and in the generic form.
// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

// CHECK-LABEL: @random(
func.func @random(%x: tensor<4x8xf32>, %seed: tensor<ui64>, %n: index) {
  // CHECK-NEXT: scull.threefry %{{.+}}, %{{.+}} : tensor<ui64>
  %0 = scull.threefry %seed, %seed : tensor<ui64>
  // CHECK-NEXT: scull.random_bits %{{.+}} sizes(%{{.+}}) : tensor<ui64> to tensor<?xi8>
  %1 = scull.random_bits %seed sizes(%n) : tensor<ui64> to tensor<?xi8>
  // CHECK-NEXT: scull.dropout %{{.+}}, %{{[^ ]+}} : (
  %2 = scull.dropout %x, %seed p = 0.5 : (tensor<4x8xf32>, tensor<ui64>) -> tensor<4x8xf32>
  // CHECK-NEXT: scull.dropout_grad %{{.+}} p = 0.1, is_test = true, mode = "downgrade_in_infer", axis = [0] : (
  %3 = scull.dropout_grad %seed, %x axis = [0], p = 0.1, is_test = true, mode = "downgrade_in_infer"
      : (tensor<ui64>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}
