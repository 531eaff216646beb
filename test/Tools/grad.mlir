// DEFINE: %{run} = scull-run %s --input=3xf32=1,2,3 --input=f32=5 --input=i32=0

// The gradients follow the results, in the order in which they are named.
// RUN: %{run} --grad=1,0 --check | FileCheck %s --match-full-lines
// RUN: %{run} --grad=1,0 --size-generic | FileCheck %s --match-full-lines
// RUN: %{run} --grad=1,0 --target=reference | FileCheck %s --match-full-lines
// CHECK:      70
// CHECK-NEXT: result 1: 3xf32
// CHECK-NEXT: [1, 4, 9]
// CHECK-NEXT: result 2: f32
// CHECK-NEXT: 14
// CHECK-NEXT: result 3: 3xf32
// CHECK-NEXT: [10, 20, 30]
func.func @main(%x: tensor<?xf32>, %y: tensor<f32>, %i: tensor<i32>) -> (tensor<f32>, tensor<?xf32>) {
  %squares = scull.mul %x, %x : tensor<?xf32>
  %sum = scull.reduce_sum %squares axes = [0] : (tensor<?xf32>) -> tensor<f32>
  %loss = scull.mul %sum, %y : tensor<f32>
  return %loss, %squares : tensor<f32>, tensor<?xf32>
}

// RUN: %fails "there is no argument 3 to differentiate by: @main has 3 arguments" %{run} --grad=3
// RUN: %fails "there is no argument -1 to differentiate by" %{run} --grad=-1
// RUN: %fails "argument 2 is 'tensor<i32>', but only floats have gradients" %{run} --grad=2
// RUN: %fails "names argument 0 twice" %{run} --grad=0,0
// RUN: %fails "'x' value invalid" %{run} --grad=x
// RUN: %{run} --compile-to=llvm > %t.mlir
// RUN: %fails "already lowered cannot be differentiated" scull-run %t.mlir --random --grad=0

// RUN: %fails "needs the first result of @many to be one float" scull-run %s --entry=many --random --grad=0
func.func @many(%x: tensor<3xf32>) -> tensor<3xf32> {
  return %x : tensor<3xf32>
}

// Whether the result has one element depends on the input.
// RUN: scull-run %s --entry=some --input=1xf32=3 --grad=0 | grep -Fx '[6]'
// RUN: %fails "must have the same number of elements" scull-run %s --entry=some --input=2xf32=3 --grad=0
func.func @some(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = scull.mul %x, %x : tensor<?xf32>
  return %0 : tensor<?xf32>
}
