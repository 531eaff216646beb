// Every target fails a call whose values break a rule, and names the same value.

// DEFINE: %{how} =
// DEFINE: %{run} = scull-run %s %{how}
// DEFINE: %{cases} = %{run} --input=3xi32=2,0,1 --input=3x4xf32=1 | FileCheck %s \
// DEFINE:   && %fails "label 9 of 4 classes" %{run} --input=4xi32=5,9,0,-1 --input=4x4xf32=1 \
// DEFINE:   && %fails "label -2147483648 of 2 classes" %{run} --input=3000xi32=-2147483648 --input=3000x2xf32=1 \
// DEFINE:   && %{run} --input=0xi32=0 --input=0x4xf32=1 | grep -x 0 \
// DEFINE:   && %fails "label 4 of 4 classes" %{run} --entry=gradient --input=2xi32=4,0 --input=2x4xf32=1 \
// DEFINE:   && %fails "divides by 0" %{run} --entry=computed --input=2x3xi64=1,2,3,-1,0,1 \
// DEFINE:   && %{run} --entry=computed --input=2x3xi64=1 | grep -xF "[3, 3]"
// CHECK: {{^3$}}

// RUN: %{cases}
// REDEFINE: %{how} = --size-generic
// RUN: %{cases}
// REDEFINE: %{how} = --target=reference
// RUN: %{cases}
// REDEFINE: %{how} = --target=xpu-sim
// RUN: %{cases}
// REDEFINE: %{how} = --target=opencl
// RUN: %if opencl %{ %{cases} %}

// Size-generic code has a second plan for rows that are too long for the first.
// RUN: %fails "divides by 0" scull-run %s --size-generic --entry=computed --input=2x300000xi64=0

// The check is still there when compiling resumes at any stage.
// RUN: for stage in primitives linalg plan buffers tiles kernels vectors llvm; do \
// RUN:   scull-run %s --compile-to=$stage > %t.mlir && \
// RUN:   %fails "label 9 of 4 classes" scull-run %t.mlir --input=2xi32=9,0 --input=2x4xf32=1 || exit; done

!labels = tensor<?xi32>
!matrix = tensor<?x?xf32>

func.func @main(%labels: !labels, %x: !matrix) -> tensor<f32> {
  %rows = scull.dim %x axis = 0 : !matrix
  %classes = scull.dim %x axis = 1 : !matrix
  %zero = scull.constant dense<0> : tensor<i32>
  %end = scull.from_index %classes : tensor<i32>
  %above = scull.compare ge %labels, %zero : (!labels, tensor<i32>) -> tensor<?xi1>
  %below = scull.compare lt %labels, %end : (!labels, tensor<i32>) -> tensor<?xi1>
  %inside = scull.and %above, %below : tensor<?xi1>
  %checked = scull.check %labels, %inside, "label {} of {} classes" sizes(%classes)
      : (!labels, tensor<?xi1>) -> !labels
  %column = scull.expand_dims %checked axes = [1] : (!labels) -> tensor<?x1xi32>
  %each = scull.iota sizes(%rows, %classes) axis = 1 : tensor<?x?xi32>
  %chosen = scull.compare eq %column, %each : (tensor<?x1xi32>, tensor<?x?xi32>) -> tensor<?x?xi1>
  %nothing = scull.scalar 0 : tensor<f32>
  %picked = scull.select %chosen, %x, %nothing : (tensor<?x?xi1>, !matrix, tensor<f32>) -> !matrix
  %sum = scull.reduce_sum %picked axes = [0, 1] : (!matrix) -> tensor<f32>
  return %sum : tensor<f32>
}

func.func @gradient(%labels: !labels, %x: !matrix) -> !matrix {
  %dx = scull.grad @main(%labels, %x) wrt = [1] : (!labels, !matrix) -> !matrix
  return %dx : !matrix
}

// The values come from a sweep that the check shares.
func.func @computed(%x: tensor<?x?xi64>) -> tensor<?xi64> {
  %sums = scull.reduce_sum %x axes = [1] : (tensor<?x?xi64>) -> tensor<?xi64>
  %zero = scull.constant dense<0> : tensor<i64>
  %holds = scull.compare ne %sums, %zero : (tensor<?xi64>, tensor<i64>) -> tensor<?xi1>
  %checked = scull.check %sums, %holds, "divides by {}" : (tensor<?xi64>, tensor<?xi1>) -> tensor<?xi64>
  return %checked : tensor<?xi64>
}
