// DEFINE: %{run} = scull-run %s --input=4xf32=1,2,3,4

// RUN: %{run} --entry=lookup --input=2xi64=3,0 --check | FileCheck %s
// CHECK: [4, 1]
// RUN: for target in cpu xpu-sim reference %if opencl %{ opencl %}; do \
// RUN:   %fails "no index { } below 0" %{run} --entry=lookup --input=2xi64=1,-1 --target=$target || exit 1; done
// RUN: %fails "errors.mlir:17:16: 'tensor.extract' op index 4 is out of bounds for size 4" \
// RUN:   %{run} --entry=lookup --input=2xi64=1,4
func.func @lookup(%x: tensor<4xf32>, %at: tensor<2xi64>) -> tensor<2xf32> {
  %zero = arith.constant 0 : index
  %y = tensor.generate {
  ^bb0(%i: index):
    %word = tensor.extract %at[%i] : tensor<2xi64>
    %j = arith.index_cast %word : i64 to index
    %fine = arith.cmpi sge, %j, %zero : index
    cf.assert %fine, "no index { } below 0"
    %element = tensor.extract %x[%j] : tensor<4xf32>
    tensor.yield %element : f32
  } : tensor<2xf32>
  return %y : tensor<2xf32>
}

// RUN: %fails "'tensor.insert' op writes outside its tensor" %{run} --entry=insert --input=i64=4
func.func @insert(%x: tensor<4xf32>, %at: tensor<i64>) -> tensor<4xf32> {
  %one = arith.constant 1.0 : f32
  %word = tensor.extract %at[] : tensor<i64>
  %i = arith.index_cast %word : i64 to index
  %y = tensor.insert %one into %x[%i] : tensor<4xf32>
  return %y : tensor<4xf32>
}

// RUN: %fails "wants { } 5" %{run} --entry=size
// RUN: %fails "wants { } 5" %{run} --entry=size --size-generic
func.func @size(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %size = tensor.dim %x, %c0 : tensor<?xf32>
  %fits = arith.cmpi eq, %size, %c5 : index
  cf.assert %fits, "wants {} 5"
  return %x : tensor<?xf32>
}

// RUN: %fails "'tensor.concat' op sizes 2 and 3 must be equal" \
// RUN:   scull-run %s --entry=join --input=2x1xf32=0 --input=3x1xf32=0 --size-generic
func.func @join(%x: tensor<?x1xf32>, %y: tensor<?x1xf32>) -> tensor<?x2xf32> {
  %both = tensor.concat dim(1) %x, %y : (tensor<?x1xf32>, tensor<?x1xf32>) -> tensor<?x2xf32>
  return %both : tensor<?x2xf32>
}

// RUN: %fails "the file has no data for the resource '__elided__'" %{run} --entry=elided
func.func @elided(%x: tensor<4xf32>) -> tensor<4xf32> {
  %w = arith.constant dense_resource<__elided__> : tensor<4xf32>
  return %w : tensor<4xf32>
}

// RUN: %fails "the resource 'short' has 4 bytes, which do not make a 'tensor<4xf32>'" %{run} --entry=short
func.func @short(%x: tensor<4xf32>) -> tensor<4xf32> {
  %w = arith.constant dense_resource<short> : tensor<4xf32>
  return %w : tensor<4xf32>
}

// RUN: %fails "Scull cannot compile 'scf.for' inside a linalg op" %{run} --entry=long_loop
func.func @long_loop(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c1 = arith.constant 1 : index
  %end = arith.constant 1000 : index
  %y = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%in: f32, %out: f32) {
    %last = scf.for %i = %c1 to %end step %c1 iter_args(%value = %in) -> f32 {
      %next = math.cos %value : f32
      scf.yield %next : f32
    }
    linalg.yield %last : f32
  }
  return %y : tensor<4xf32>
}

// RUN: %fails "this program needs a loop, and its target has only maps and reductions" \
// RUN:   %{run} --entry=differences %plugin-target --target=tiny
func.func @differences(%x: tensor<4xf32>) -> tensor<f32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %y = linalg.reduce { arith.subf } ins(%x : tensor<4xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  return %y : tensor<f32>
}

{-# dialect_resources: {builtin: {short: "0x040000000000803F"}} #-}
