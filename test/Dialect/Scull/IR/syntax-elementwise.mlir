// Element-wise ops survive printing, in the custom and in the generic form.
// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

// CHECK-LABEL: @unary(
func.func @unary(%x: tensor<4xf32>, %mask: tensor<4xi1>) {
  // CHECK-NEXT: scull.neg %{{.+}} : tensor<4xf32>
  %0 = scull.neg %x : tensor<4xf32>
  // CHECK-NEXT: scull.abs %{{.+}} : tensor<4xf32>
  %1 = scull.abs %x : tensor<4xf32>
  // CHECK-NEXT: scull.sign %{{.+}} : tensor<4xf32>
  %2 = scull.sign %x : tensor<4xf32>
  // CHECK-NEXT: scull.floor %{{.+}} : tensor<4xf32>
  %3 = scull.floor %x : tensor<4xf32>
  // CHECK-NEXT: scull.sqrt %{{.+}} : tensor<4xf32>
  %4 = scull.sqrt %x : tensor<4xf32>
  // CHECK-NEXT: scull.rsqrt %{{.+}} : tensor<4xf32>
  %5 = scull.rsqrt %x : tensor<4xf32>
  // CHECK-NEXT: scull.exp %{{.+}} : tensor<4xf32>
  %6 = scull.exp %x : tensor<4xf32>
  // CHECK-NEXT: scull.expm1 %{{.+}} : tensor<4xf32>
  %7 = scull.expm1 %x : tensor<4xf32>
  // CHECK-NEXT: scull.log %{{.+}} : tensor<4xf32>
  %8 = scull.log %x : tensor<4xf32>
  // CHECK-NEXT: scull.log1p %{{.+}} : tensor<4xf32>
  %9 = scull.log1p %x : tensor<4xf32>
  // CHECK-NEXT: scull.tanh %{{.+}} : tensor<4xf32>
  %10 = scull.tanh %x : tensor<4xf32>
  // CHECK-NEXT: scull.sigmoid %{{.+}} : tensor<4xf32>
  %11 = scull.sigmoid %x : tensor<4xf32>
  // CHECK-NEXT: scull.erf %{{.+}} : tensor<4xf32>
  %12 = scull.erf %x : tensor<4xf32>
  // CHECK-NEXT: scull.sin %{{.+}} : tensor<4xf32>
  %13 = scull.sin %x : tensor<4xf32>
  // CHECK-NEXT: scull.cos %{{.+}} : tensor<4xf32>
  %14 = scull.cos %x : tensor<4xf32>
  // CHECK-NEXT: scull.stop_gradient %{{.+}} : tensor<4xf32>
  %15 = scull.stop_gradient %x : tensor<4xf32>
  // CHECK-NEXT: scull.not %{{.+}} : tensor<4xi1>
  %16 = scull.not %mask : tensor<4xi1>
  // CHECK-NEXT: scull.cast %{{.+}} : (tensor<4xf32>) -> tensor<4xbf16>
  %17 = scull.cast %x : (tensor<4xf32>) -> tensor<4xbf16>
  return
}

// CHECK-LABEL: @binary(
func.func @binary(%x: tensor<4xf32>, %y: tensor<4xf32>, %mask: tensor<4xi1>) {
  // CHECK-NEXT: scull.add %{{.+}}, %{{.+}} : tensor<4xf32>
  %0 = scull.add %x, %y : tensor<4xf32>
  // CHECK-NEXT: scull.sub %{{.+}}, %{{.+}} : tensor<4xf32>
  %1 = scull.sub %x, %y : tensor<4xf32>
  // CHECK-NEXT: scull.mul %{{.+}}, %{{.+}} : tensor<4xf32>
  %2 = scull.mul %x, %y : tensor<4xf32>
  // CHECK-NEXT: scull.div %{{.+}}, %{{.+}} : tensor<4xf32>
  %3 = scull.div %x, %y : tensor<4xf32>
  // CHECK-NEXT: scull.pow %{{.+}}, %{{.+}} : tensor<4xf32>
  %4 = scull.pow %x, %y : tensor<4xf32>
  // CHECK-NEXT: scull.maximum %{{.+}}, %{{.+}} : tensor<4xf32>
  %5 = scull.maximum %x, %y : tensor<4xf32>
  // CHECK-NEXT: scull.minimum %{{.+}}, %{{.+}} : tensor<4xf32>
  %6 = scull.minimum %x, %y : tensor<4xf32>
  // CHECK-NEXT: scull.and %{{.+}}, %{{.+}} : tensor<4xi1>
  %7 = scull.and %mask, %mask : tensor<4xi1>
  // CHECK-NEXT: scull.or %{{.+}}, %{{.+}} : tensor<4xi1>
  %8 = scull.or %mask, %mask : tensor<4xi1>
  return
}

// CHECK-LABEL: @placement(
func.func @placement(%x: tensor<4x8xi32>, %y: tensor<4xi32>, %z: tensor<8x1xi32>,
                     %cube: tensor<2x4x8xi32>, %some: tensor<?x1xi32>) {
  // CHECK-NEXT: scull.add %{{.+}}, %{{.+}} axis = 0 : (tensor<4x8xi32>, tensor<4xi32>) -> tensor<4x8xi32>
  %0 = scull.add %x, %y axis = 0 : (tensor<4x8xi32>, tensor<4xi32>) -> tensor<4x8xi32>
  // CHECK-NEXT: scull.sub %{{.+}}, %{{.+}} axis = -2 : (tensor<4xi32>, tensor<4x8xi32>) -> tensor<4x8xi32>
  %1 = scull.sub %y, %x axis = -2 : (tensor<4xi32>, tensor<4x8xi32>) -> tensor<4x8xi32>
  // CHECK-NEXT: scull.mul %{{.+}}, %{{.+}} axis = 2 : (tensor<2x4x8xi32>, tensor<8x1xi32>) -> tensor<2x4x8xi32>
  %2 = scull.mul %cube, %z axis = 2 : (tensor<2x4x8xi32>, tensor<8x1xi32>) -> tensor<2x4x8xi32>
  // CHECK-NEXT: scull.add %{{.+}}, %{{.+}} : (tensor<?x1xi32>, tensor<4xi32>) -> tensor<?x4xi32>
  %3 = scull.add %some, %y : (tensor<?x1xi32>, tensor<4xi32>) -> tensor<?x4xi32>
  return
}

// CHECK-LABEL: @masks(
func.func @masks(%x: tensor<4xf32>, %y: tensor<f32>, %mask: tensor<2x1xi1>) {
  // CHECK-NEXT: scull.compare eq %{{.+}}, %{{.+}} : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  %0 = scull.compare eq %x, %y : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  // CHECK-NEXT: scull.compare ne %{{.+}}, %{{.+}} : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  %1 = scull.compare ne %x, %y : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  // CHECK-NEXT: scull.compare lt %{{.+}}, %{{.+}} : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  %2 = scull.compare lt %x, %y : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  // CHECK-NEXT: scull.compare le %{{.+}}, %{{.+}} : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  %3 = scull.compare le %x, %y : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  // CHECK-NEXT: scull.compare gt %{{.+}}, %{{.+}} : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  %4 = scull.compare gt %x, %y : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  // CHECK-NEXT: scull.compare ge %{{.+}}, %{{.+}} : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  %5 = scull.compare ge %x, %y : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  // CHECK-NEXT: scull.select %{{.+}}, %{{.+}}, %{{.+}} : (tensor<2x1xi1>, tensor<4xf32>, tensor<f32>) -> tensor<2x4xf32>
  %6 = scull.select %mask, %x, %y : (tensor<2x1xi1>, tensor<4xf32>, tensor<f32>) -> tensor<2x4xf32>
  return
}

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

// CHECK-LABEL: @clip(
func.func @clip(%x: tensor<8xf32>, %s: tensor<f32>) {
  // CHECK-NEXT: scull.clip %{{.+}} : tensor<8xf32>
  %0 = scull.clip %x : tensor<8xf32>
  // CHECK-NEXT: scull.clip %{{.+}} max(%{{.+}} : tensor<f32>) : tensor<8xf32>
  %1 = scull.clip %x max(%s : tensor<f32>) : tensor<8xf32>
  // CHECK-NEXT: scull.clip %{{.+}} min(%{{.+}} : tensor<8xf32>) max(%{{.+}} : tensor<f32>) : tensor<8xf32>
  %2 = scull.clip %x min(%x : tensor<8xf32>) max(%s : tensor<f32>) : tensor<8xf32>
  return
}
