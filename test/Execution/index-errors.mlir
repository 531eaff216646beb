// An index out of range fails the call, in compiled code as in the interpreter.

// DEFINE: %{how} =
// DEFINE: %{run} = scull-run %s %{how} --input=4x2xf32=1
// DEFINE: %{cases} = %fails "embedding: index -2 is out of bounds for an axis of size 4" %{run} --input=2xi32=-2,3 \
// DEFINE:   && %fails "embedding: index 4 is" %{run} --entry=gradient --input=2xi32=0,4 \
// DEFINE:   && %fails "scatter: index -5 is" %{run} --entry=put --input=1xi64=-5 --input=1x2xf32=0 \
// DEFINE:   && %fails "op " %{run} --entry=put --input=2xi64=0 --input=3x2xf32=0 \
// DEFINE:   && %fails "'scull.topk' op" %{run} --entry=best

// RUN: %{cases}
// REDEFINE: %{how} = --size-generic
// RUN: %{cases}
// REDEFINE: %{how} = --target=reference
// RUN: %{cases}

// Code that is lowered with no sizes checks them when it runs.
// RUN: scull-run %s --entry=best --compile-to=plan > %t.mlir
// RUN: %fails "needs 3 elements along an axis that has 2" scull-run %t.mlir --input=4x2xf32=1
// RUN: scull-run %s --entry=put --compile-to=plan > %t.mlir
// RUN: %fails "'scull.scatter' op sizes 3 and 2 must be equal" scull-run %t.mlir \
// RUN:   --input=4x2xf32=1 --input=2xi64=0 --input=3x2xf32=0

!matrix = tensor<?x?xf32>

func.func @main(%table: !matrix, %ids: tensor<?xi32>) -> tensor<f32> {
  %rows = scull.embedding %ids, %table : (tensor<?xi32>, !matrix) -> !matrix
  %sum = scull.reduce_sum %rows axes = [0, 1] : (!matrix) -> tensor<f32>
  return %sum : tensor<f32>
}

func.func @gradient(%table: !matrix, %ids: tensor<?xi32>) -> !matrix {
  %dtable = scull.grad @main(%table, %ids) wrt = [0] : (!matrix, tensor<?xi32>) -> !matrix
  return %dtable : !matrix
}

func.func @put(%x: !matrix, %index: tensor<?xi64>, %rows: !matrix) -> !matrix {
  %out = scull.scatter %x, %index, %rows : (!matrix, tensor<?xi64>, !matrix) -> !matrix
  return %out : !matrix
}

func.func @best(%x: !matrix) -> tensor<?x3xi64> {
  %top:2 = scull.topk %x k = 3 : (!matrix) -> (tensor<?x3xf32>, tensor<?x3xi64>)
  return %top#1 : tensor<?x3xi64>
}
