// The ops survive printing, in the custom and in the generic form.
// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

// CHECK-LABEL: @on_tensors(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: tensor<?x8xf32>, %[[SUMS:[a-z0-9_]+]]: tensor<8xf32>, %[[N:[a-z0-9_]+]]: index
// CHECK-NEXT: plan.sweep [%[[N]], 8] slice [4, whole]
// CHECK-NEXT: ins(%[[ROWS:[a-z0-9_]+]] = %[[X]][0, 1] : tensor<?x8xf32>)
// CHECK-NEXT: outs(%{{[a-z0-9_]+}} = %[[X]][0, 1] : tensor<?x8xf32>, %[[PART:[a-z0-9_]+]] = %[[SUMS]][1] addf : tensor<8xf32>)
// CHECK-SAME: attributes {splits = ["a reason"]}
// CHECK-NEXT: plan.slice_size 0
// CHECK-NEXT: plan.slice_offset 1
// CHECK-NEXT: plan.yield %[[ROWS]], %[[PART]] : tensor<?x8xf32>, tensor<8xf32>
func.func @on_tensors(%x: tensor<?x8xf32>, %sums: tensor<8xf32>, %n: index) {
  %0:2 = plan.sweep [%n, 8] slice [4, whole]
      ins(%rows = %x[0, 1] : tensor<?x8xf32>)
      outs(%copy = %x[0, 1] : tensor<?x8xf32>, %part = %sums[1] addf : tensor<8xf32>)
      attributes {splits = ["a reason"]} {
    %size = plan.slice_size 0
    %offset = plan.slice_offset 1
    plan.yield %rows, %part : tensor<?x8xf32>, tensor<8xf32>
  }
  return
}

// The slice of a buffer keeps its strides, and starts anywhere.
// CHECK-LABEL: @on_buffers(
// CHECK-NEXT: plan.sweep [8, 4] slice [1, whole]
// CHECK-NEXT: ins()
// CHECK-NEXT: outs(%[[PART:[a-z0-9_]+]] = %{{[a-z0-9_]+}}[1, 0] : memref<4x8xf32>)
// CHECK-NEXT: outs(%[[PART]] : memref<4x?xf32, strided<[8, 1], offset: ?>>)
// CHECK-NEXT: plan.yield{{$}}
func.func @on_buffers(%out: memref<4x8xf32>, %value: f32) {
  plan.sweep [8, 4] slice [1, whole] ins() outs(%part = %out[1, 0] : memref<4x8xf32>) {
    linalg.fill ins(%value : f32) outs(%part : memref<4x?xf32, strided<[8, 1], offset: ?>>)
    plan.yield
  }
  return
}

// CHECK-LABEL: @views(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: tensor<4x8xf32>, %[[I:[a-z0-9_]+]]: index, %[[N:[a-z0-9_]+]]: index
func.func @views(%x: tensor<4x8xf32>, %i: index, %n: index) {
  // CHECK-NEXT: plan.view reshape %[[X]] offset [0] sizes [32] strides [1] : tensor<4x8xf32> to tensor<32xf32>
  %0 = plan.view reshape %x offset [0] sizes [32] strides [1] : tensor<4x8xf32> to tensor<32xf32>
  // CHECK-NEXT: plan.view %[[X]] offset [31] sizes [32] strides [-1] :
  %1 = plan.view %x offset [31] sizes [32] strides [-1] : tensor<4x8xf32> to tensor<32xf32>
  // CHECK-NEXT: plan.view %[[X]] offset [%[[I]]] sizes [%[[N]], 2] strides [8, %[[I]]] :
  %2 = plan.view %x offset [%i] sizes [%n, 2] strides [8, %i] : tensor<4x8xf32> to tensor<?x2xf32>
  // An empty view may start anywhere.
  // CHECK-NEXT: plan.view %[[X]] offset [99] sizes [0] strides [1] :
  %3 = plan.view %x offset [99] sizes [0] strides [1] : tensor<4x8xf32> to tensor<0xf32>
  return
}

// CHECK-LABEL: @condition(
// CHECK-SAME: %[[FITS:[a-z0-9_]+]]: i1
// CHECK-NEXT: plan.sweep [4] slice [1] when %[[FITS]]{{$}}
func.func @condition(%out: memref<f32>, %fits: i1) {
  plan.sweep [4] slice [1] when %fits ins() outs(%part = %out[] addf : memref<f32>) {
    plan.yield
  }
  return
}

// CHECK-LABEL: @reads(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: tensor<4x8xf32>, %[[Y:[a-z0-9_]+]]: memref<?xi64>, %[[I:[a-z0-9_]+]]: index, %[[MASK:[a-z0-9_]+]]: i1
func.func @reads(%x: tensor<4x8xf32>, %y: memref<?xi64>, %i: index, %mask: i1) -> (f32, i64) {
  // CHECK-NEXT: plan.read %[[X]][%[[I]]] if %[[MASK]] : tensor<4x8xf32>
  %0 = plan.read %x[%i] if %mask : tensor<4x8xf32>
  // CHECK-NEXT: plan.read %[[Y]][%[[I]]] if %[[MASK]] : memref<?xi64>
  %1 = plan.read %y[%i] if %mask : memref<?xi64>
  return %0, %1 : f32, i64
}
