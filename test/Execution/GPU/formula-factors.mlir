// The terms that fill up a block's last step count for nothing, although 0 + 1 is not 0.
// REQUIRES: opencl
// RUN: scull-run %s --target=opencl --input={5x17,17x6}xi32=0 | FileCheck %s
// CHECK: 17, 17, 17
func.func @main(%a: tensor<5x17xi32>, %b: tensor<17x6xi32>) -> tensor<5x6xf32> {
  %o = scull.constant dense<1> : tensor<i32>
  %x = scull.add %a, %o : (tensor<5x17xi32>, tensor<i32>) -> tensor<5x17xi32>
  %y = scull.add %b, %o : (tensor<17x6xi32>, tensor<i32>) -> tensor<17x6xi32>
  %z = arith.constant dense<0.0> : tensor<5x6xf32>
  %0 = linalg.matmul ins(%x, %y : tensor<5x17xi32>, tensor<17x6xi32>) outs(%z : tensor<5x6xf32>) -> tensor<5x6xf32>
  return %0 : tensor<5x6xf32>
}
