// grad, vjp and jvp survive printing, in the custom and in the generic form.
// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

func.func private @f(tensor<8xf32>, tensor<8xi32>, tensor<?xf32>) -> (tensor<f32>, tensor<8xi32>, tensor<8xf32>)

// Integer results take no cotangent, and give no tangent.
// CHECK-LABEL: @derivatives(
func.func @derivatives(%x: tensor<8xf32>, %i: tensor<8xi32>, %y: tensor<?xf32>, %d: tensor<f32>) {
  // CHECK-NEXT: scull.grad @f(%{{.+}}, %{{.+}}, %{{.+}}) wrt = [2, 0] : (tensor<8xf32>, tensor<8xi32>, tensor<?xf32>) -> (tensor<?xf32>, tensor<8xf32>)
  %0:2 = scull.grad @f(%x, %i, %y) wrt = [2, 0] : (tensor<8xf32>, tensor<8xi32>, tensor<?xf32>) -> (tensor<?xf32>, tensor<8xf32>)
  // CHECK-NEXT: scull.vjp @f(%{{.+}}, %{{.+}}, %{{.+}}) wrt = [2] cotangents(%{{.+}}, %{{.+}} : tensor<f32>, tensor<8xf32>) : (tensor<8xf32>, tensor<8xi32>, tensor<?xf32>) -> tensor<?xf32>
  %1 = scull.vjp @f(%x, %i, %y) wrt = [2] cotangents(%d, %x : tensor<f32>, tensor<8xf32>) : (tensor<8xf32>, tensor<8xi32>, tensor<?xf32>) -> tensor<?xf32>
  // CHECK-NEXT: scull.jvp @f(%{{.+}}, %{{.+}}, %{{.+}}) wrt = [2] tangents(%{{.+}} : tensor<?xf32>) : (tensor<8xf32>, tensor<8xi32>, tensor<?xf32>) -> (tensor<f32>, tensor<8xf32>)
  %2:2 = scull.jvp @f(%x, %i, %y) wrt = [2] tangents(%y : tensor<?xf32>) : (tensor<8xf32>, tensor<8xi32>, tensor<?xf32>) -> (tensor<f32>, tensor<8xf32>)
  return
}
