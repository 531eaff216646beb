// RUN: scull-opt %s --scull-legalize-linalg | FileCheck %s

// CHECK-LABEL: @join(
// CHECK-SAME: %[[X:.+]]: tensor<2xf32>, %[[Y:.+]]: tensor<3xf32>
// CHECK: %[[FIRST:.+]] = tensor.insert_slice %[[X]] into %{{.+}}[0] [2]
// CHECK: tensor.insert_slice %[[Y]] into %[[FIRST]][2] [3]
func.func @join(%x: tensor<2xf32>, %y: tensor<3xf32>) -> tensor<5xf32> {
  %both = tensor.concat dim(0) %x, %y : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  return %both : tensor<5xf32>
}

// A read that is linear and in range is an input, and needs no check.
// CHECK-LABEL: @reverse(
// CHECK-NOT: rt.check
// CHECK: linalg.generic {{.*}} ins(%arg0
// CHECK-NOT: plan.read
func.func @reverse(%x: tensor<4xf32>) -> tensor<4xf32> {
  %last = arith.constant 3 : index
  %y = tensor.generate {
  ^bb0(%i: index):
    %j = arith.subi %last, %i : index
    %element = tensor.extract %x[%j] : tensor<4xf32>
    tensor.yield %element : f32
  } : tensor<4xf32>
  return %y : tensor<4xf32>
}

// Any other is checked, but only along the loops that its index depends on.
// CHECK-LABEL: @rows(
// CHECK: -> tensor<2x1xi1>
// CHECK: rt.check {{.*}} index {} is out of bounds for size {}
// CHECK: plan.read
func.func @rows(%x: tensor<4x8xf32>, %ids: tensor<2xi64>) -> tensor<2x8xf32> {
  %y = tensor.generate {
  ^bb0(%i: index, %j: index):
    %id = tensor.extract %ids[%i] : tensor<2xi64>
    %row = arith.index_cast %id : i64 to index
    %element = tensor.extract %x[%row, %j] : tensor<4x8xf32>
    tensor.yield %element : f32
  } : tensor<2x8xf32>
  return %y : tensor<2x8xf32>
}

// CHECK-LABEL: @convolution(
// CHECK-NOT: tensor.pad
// CHECK: linalg.contract
// CHECK: plan.stays
func.func @convolution(%x: tensor<1x4x9xf32>, %w: tensor<8x4x3xf32>, %start: tensor<1x8x9xf32>) -> tensor<1x8x9xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 0, 1] high[0, 0, 1] {
  ^bb0(%n: index, %c: index, %i: index):
    tensor.yield %zero : f32
  } : tensor<1x4x9xf32> to tensor<1x4x11xf32>
  %y = linalg.conv_1d_ncw_fcw ins(%padded, %w : tensor<1x4x11xf32>, tensor<8x4x3xf32>)
      outs(%start : tensor<1x8x9xf32>) -> tensor<1x8x9xf32>
  return %y : tensor<1x8x9xf32>
}
