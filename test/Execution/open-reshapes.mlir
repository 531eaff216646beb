// Size-generic code through reshapes as exporters write them: sizes are taken from the mask, the
// number of heads is a quotient, and a product is flattened to two dimensions.

// DEFINE: %{run} = scull-run %s --size-generic --random --check
// RUN: %{run} --input=3x70x16xf32=random --input=3x70xf32=random
// RUN: %{run} --input=1x1x16xf32=random --input=1x1xf32=random
// RUN: %{run} --input=0x5x16xf32=random --input=0x5xf32=random
// RUN: %{run} --input=2x5x16xf32=random --input=2x5xf32=random --grad=0,2

// The two have equal products, so no reshape can tell them apart.
// RUN: scull-run %s --compile-to=llvm > %t.mlir
// RUN: %fails "must be equal" scull-run %t.mlir --random --input=2x3x16xf32=1 --input=3x2xf32=1

// RUN: scull-run %s --compile-to=plan | FileCheck %s --implicit-check-not="a window or reshape"
// CHECK: plan.sweep

!tokens = tensor<?x?x16xf32>
!rows = tensor<?x16xf32>
!mask = tensor<?x?xf32>
!split = tensor<?x?x?x4xf32>
!scores = tensor<?x?x?x?xf32>
!square = tensor<16x16xf32>

func.func @main(%x: !tokens, %mask: !mask, %weight: !square) -> (tensor<f32>, !split) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %batch = scull.dim %mask axis = 0 : !mask
  %length = scull.dim %mask axis = 1 : !mask
  %own_batch = scull.dim %x axis = 0 : !tokens
  %own_length = scull.dim %x axis = 1 : !tokens
  %own_count = arith.muli %own_batch, %own_length : index
  %elements = arith.muli %own_count, %c16 : index
  %count = arith.divui %elements, %c16 : index
  %rows = scull.reshape %x sizes(%count) : !tokens to !rows
  %product = scull.matmul %rows, %weight : (!rows, !square) -> !rows
  %bounded = scull.tanh %product : !rows

  %places = arith.muli %batch, %length : index
  %others = arith.muli %places, %c4 : index
  %divisor = arith.maxsi %others, %c1 : index
  %number = arith.divui %elements, %divisor : index
  %split = scull.reshape %bounded sizes(%batch, %length, %number) : !rows to !split
  %heads = scull.transpose %split perm = [0, 2, 1, 3] : (!split) -> !split
  %scores = scull.matmul %heads, %heads transpose_y = true : (!split, !split) -> !scores
  %bias = scull.reshape %mask sizes(%batch, %length) : !mask to tensor<?x1x1x?xf32>
  %masked = scull.add %scores, %bias : (!scores, tensor<?x1x1x?xf32>) -> !scores
  %shares = scull.softmax %masked : !scores
  %mixed = scull.matmul %shares, %heads : (!scores, !split) -> !split
  %back = scull.transpose %mixed perm = [0, 2, 1, 3] : (!split) -> !split
  %joined = scull.reshape %back sizes(%batch, %length) : !split to !tokens
  %loss = scull.mse_loss %joined, %x : (!tokens, !tokens) -> tensor<f32>
  return %loss, %mixed : tensor<f32>, !split
}
