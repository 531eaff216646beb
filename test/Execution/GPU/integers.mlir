// Values between 2^31 and 2^32 keep their sign.
// REQUIRES: opencl
// RUN: scull-run %s --target=opencl --input=2xi32=5,-2147483648 | FileCheck %s

// CHECK: [true, false]
// CHECK: [2147483653, 7]
// CHECK: [7, 0]
func.func @main(%x: tensor<2xi32>) -> (tensor<2xi1>, tensor<2xi64>, tensor<2xi64>) {
  %wide = scull.cast %x : (tensor<2xi32>) -> tensor<2xi64>
  %offset = scull.constant dense<2147483648> : tensor<i64>
  %seven = scull.constant dense<7> : tensor<i64>
  %y = scull.add %wide, %offset : (tensor<2xi64>, tensor<i64>) -> tensor<2xi64>
  %0 = scull.compare gt %y, %seven : (tensor<2xi64>, tensor<i64>) -> tensor<2xi1>
  %1 = scull.maximum %y, %seven : (tensor<2xi64>, tensor<i64>) -> tensor<2xi64>
  %2 = scull.minimum %y, %seven : (tensor<2xi64>, tensor<i64>) -> tensor<2xi64>
  return %0, %1, %2 : tensor<2xi1>, tensor<2xi64>, tensor<2xi64>
}

// A count crosses a warp as two halves, of which the high one is known to be 0.
// RUN: scull-run %s --entry=count --target=opencl --arch=opencl-warp32 --input=1000xi1=1 | grep -x 1000
func.func @count(%mask: tensor<1000xi1>) -> tensor<i64> {
  %0 = scull.cast %mask : (tensor<1000xi1>) -> tensor<1000xi64>
  %1 = scull.reduce_sum %0 axes = [0] : (tensor<1000xi64>) -> tensor<i64>
  return %1 : tensor<i64>
}
