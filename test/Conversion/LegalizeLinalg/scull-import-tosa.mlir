// RUN: scull-opt %s --scull-import-tosa | FileCheck %s --implicit-check-not=tosa.

// CHECK: linalg.generic
// CHECK: math.tanh
func.func @tanh(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tosa.tanh %x : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
