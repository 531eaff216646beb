// renorm and its gradient survive printing, in the custom and in the generic form.
// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

// CHECK-LABEL: @renorm(
func.func @renorm(%x: tensor<4x8xf32>) {
  // CHECK-NEXT: scull.renorm %{{.+}} p = 2, axis = 0, max_norm = 1.5 : tensor<4x8xf32>
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1.5 : tensor<4x8xf32>
  // CHECK-NEXT: scull.renorm_grad %{{.+}}, %{{.+}} p = inf, axis = -1, max_norm = 0 : tensor<4x8xf32>
  %1 = scull.renorm_grad %x, %x p = inf, axis = -1, max_norm = 0 : tensor<4x8xf32>
  return
}
