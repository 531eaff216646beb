// Slicing, joining and related ops survive printing, in the custom and in the generic form.
// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

// CHECK-LABEL: @slices(
func.func @slices(%x: tensor<4x8xf32>, %some: tensor<?xf32>, %number: tensor<f32>) {
  // CHECK-NEXT: scull.slice %{{.+}}[1:-1, ::-2] : (tensor<4x8xf32>) -> tensor<2x4xf32>
  %0 = scull.slice %x[1:-1, ::-2] : (tensor<4x8xf32>) -> tensor<2x4xf32>
  // CHECK-NEXT: scull.slice %{{.+}}[:, -99:99] : tensor<4x8xf32>
  %1 = scull.slice %x[:, -99:99] : tensor<4x8xf32>
  // CHECK-NEXT: scull.slice %{{.+}}[0::-1, :0:-3] : (tensor<4x8xf32>) -> tensor<1x3xf32>
  %2 = scull.slice %x[0::-1, :0:-3] : (tensor<4x8xf32>) -> tensor<1x3xf32>
  // CHECK-NEXT: scull.slice %{{.+}}[3:1, 2::4] : (tensor<4x8xf32>) -> tensor<0x2xf32>
  %3 = scull.slice %x[3:1, 2::4] : (tensor<4x8xf32>) -> tensor<0x2xf32>
  // CHECK-NEXT: scull.slice %{{.+}}[:3] : tensor<?xf32>
  %4 = scull.slice %some[:3] : tensor<?xf32>
  // CHECK-NEXT: scull.slice %{{.+}}[] : tensor<f32>
  %5 = scull.slice %number[] : tensor<f32>
  // What is the default is not printed.
  // CHECK-NEXT: scull.slice %{{.+}}[:2, :] :
  %6 = scull.slice %x[0:2:1, ::] : (tensor<4x8xf32>) -> tensor<2x8xf32>
  return
}

// CHECK-LABEL: @joins(
func.func @joins(%x: tensor<4x8xf32>, %row: tensor<8xf32>, %some: tensor<?xf32>, %n: index) {
  // CHECK-NEXT: scull.pad %{{.+}} low = [0, 1], high = [0, 2] with(-1.000000e+00 : f32) : (tensor<4x8xf32>) -> tensor<4x11xf32>
  %0 = scull.pad %x low = [0, 1], high = [0, 2] with(-1.000000e+00 : f32) : (tensor<4x8xf32>) -> tensor<4x11xf32>
  // CHECK-NEXT: scull.pad %{{.+}} low = [1], high = [0] : tensor<?xf32>
  %1 = scull.pad %some low = [1], high = [0] : tensor<?xf32>
  // CHECK-NEXT: scull.concat %{{.+}}, %{{.+}}, %{{.+}} axis = -2 : (tensor<4x8xf32>, tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<12x8xf32>
  %2 = scull.concat %x, %x, %x axis = -2 : (tensor<4x8xf32>, tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<12x8xf32>
  // CHECK-NEXT: scull.concat %{{.+}}, %{{.+}} axis = 0 : (tensor<8xf32>, tensor<?xf32>) -> tensor<?xf32>
  %3 = scull.concat %row, %some axis = 0 : (tensor<8xf32>, tensor<?xf32>) -> tensor<?xf32>
  // CHECK-NEXT: scull.window %{{.+}} at(%{{.+}}, %{{.+}}) steps = [2, -1] sizes(%{{.+}}) : tensor<4x8xf32> to tensor<2x?xf32>
  %4 = scull.window %x at(%n, %n) steps = [2, -1] sizes(%n) : tensor<4x8xf32> to tensor<2x?xf32>
  // CHECK-NEXT: scull.window %{{.+}} at(%{{.+}}) steps = [2] : tensor<8xf32> to tensor<3xf32>
  %5 = scull.window %row at(%n) steps = [2] : tensor<8xf32> to tensor<3xf32>
  // CHECK-NEXT: scull.place %{{.+}} in %{{.+}} at(%{{.+}}) steps = [-2] : (tensor<?xf32>, tensor<8xf32>) -> tensor<8xf32>
  %6 = scull.place %some in %row at(%n) steps = [-2] : (tensor<?xf32>, tensor<8xf32>) -> tensor<8xf32>
  return
}

// CHECK-LABEL: @shapes(
func.func @shapes(%row: tensor<8xf32>, %some: tensor<?xf32>, %n: index) {
  // CHECK-NEXT: scull.iota axis = 0 : tensor<8xbf16>
  %0 = scull.iota axis = 0 : tensor<8xbf16>
  // CHECK-NEXT: scull.iota sizes(%{{.+}}) axis = -1 : tensor<?x8xi32>
  %1 = scull.iota sizes(%n) axis = -1 : tensor<?x8xi32>
  // CHECK-NEXT: scull.expand_dims %{{.+}} axes = [-1, 0] : (tensor<?xf32>) -> tensor<1x?x1xf32>
  %2 = scull.expand_dims %some axes = [-1, 0] : (tensor<?xf32>) -> tensor<1x?x1xf32>
  // CHECK-NEXT: scull.same_shape %{{.+}}, %{{.+}} : tensor<?xf32>
  %3 = scull.same_shape %some, %some : tensor<?xf32>
  // CHECK-NEXT: scull.same_shape %{{.+}}, %{{.+}} : (tensor<?xf32>, tensor<8xf32>) -> tensor<8xf32>
  %4 = scull.same_shape %some, %row : (tensor<?xf32>, tensor<8xf32>) -> tensor<8xf32>
  return
}
