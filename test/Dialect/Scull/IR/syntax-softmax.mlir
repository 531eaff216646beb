// softmax and its kin survive printing, in the custom and in the generic form.
// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

// CHECK-LABEL: @softmax(
func.func @softmax(%x: tensor<4x8xf32>) {
  // CHECK-NEXT: scull.softmax %{{.+}} : tensor<4x8xf32>
  %0 = scull.softmax %x axis = -1 : tensor<4x8xf32>
  // CHECK-NEXT: scull.softmax %{{.+}} axis = 0, allow_masked = true : tensor<4x8xf32>
  %1 = scull.softmax %x axis = 0, allow_masked = true : tensor<4x8xf32>
  // CHECK-NEXT: scull.log_softmax %{{.+}} axis = [0, -1] : tensor<4x8xf32>
  %2 = scull.log_softmax %x axis = [0, -1] : tensor<4x8xf32>
  // CHECK-NEXT: scull.softmax_grad %{{.+}}, %{{.+}} axis = [] : tensor<4x8xf32>
  %3 = scull.softmax_grad %x, %x axis = [] : tensor<4x8xf32>
  // CHECK-NEXT: scull.log_softmax_grad %{{.+}}, %{{.+}} axis = -2 : tensor<4x8xf32>
  %4 = scull.log_softmax_grad %x, %x axis = -2 : tensor<4x8xf32>
  // CHECK-NEXT: scull.logsumexp %{{.+}} axis = 1, keepdim = true : (tensor<4x8xf32>) -> tensor<4x1xf32>
  %5 = scull.logsumexp %x axis = 1, keepdim = true : (tensor<4x8xf32>) -> tensor<4x1xf32>
  return
}
