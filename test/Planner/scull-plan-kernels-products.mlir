// How contractions share sweeps. Every sweep of this file has a CHECK line of its own.
// RUN: scull-opt %s --scull-cpu-pipeline=compile-to=plan | FileCheck %s --implicit-check-not=plan.sweep

!rows = tensor<1024x256xf32>
!up = tensor<256x1024xf32>
!down = tensor<1024x256xf32>
!hidden = tensor<1024x1024xf32>

// The transpose and the widening are part of the contraction, and the activation a later phase.
// CHECK-LABEL: @layer(
// CHECK: plan.sweep [{{.*}}] slice [{{.*}}whole{{.*}}]
// CHECK: linalg.generic
// CHECK: arith.extf
// CHECK-NEXT: arith.mulf {{.*}} {plan.product}
// CHECK: linalg.generic
// CHECK: math.tanh
// CHECK-NOT: linalg.generic
func.func @layer(%x: !rows, %w: tensor<1024x256xbf16>) -> !hidden {
  %wide = scull.cast %w : (tensor<1024x256xbf16>) -> !down
  %turned = scull.transpose %wide perm = [1, 0] : (!down) -> !up
  %product = scull.matmul %x, %turned : (!rows, !up) -> !hidden
  %y = scull.tanh %product : !hidden
  return %y : !hidden
}

// Only the rows are cut, and the weights stream although they exceed the budget.
// CHECK-LABEL: @block(
// CHECK: plan.sweep
// CHECK-SAME: slice [{{(whole, )*}}64{{(, whole)*}}]
// CHECK-COUNT-2: plan.product
func.func @block(%x: !rows, %up: !up, %down: !down) -> !rows {
  %wide = scull.matmul %x, %up : (!rows, !up) -> !hidden
  %hidden = scull.tanh %wide : !hidden
  %y = scull.matmul %hidden, %down : (!hidden, !down) -> !rows
  %sum = scull.add %x, %y : !rows
  return %sum : !rows
}

// CHECK-LABEL: @few_rows(
// CHECK: plan.sweep
// CHECK: math.tanh
// CHECK: plan.sweep
// CHECK: the sweep would have only 1 slice, and needs 8 to run in parallel
func.func @few_rows(%x: tensor<16x256xf32>, %up: !up, %down: !down) -> tensor<16x256xf32> {
  %wide = scull.matmul %x, %up : (tensor<16x256xf32>, !up) -> tensor<16x1024xf32>
  %hidden = scull.tanh %wide : tensor<16x1024xf32>
  %y = scull.matmul %hidden, %down : (tensor<16x1024xf32>, !down) -> tensor<16x256xf32>
  return %y : tensor<16x256xf32>
}

// Each call chooses between those two plans.
// CHECK-LABEL: @any_rows(
// CHECK: plan.sweep {{.*}} when %[[FITS:[0-9]+]]
// CHECK-COUNT-2: plan.product
// CHECK: %[[OTHERWISE:.+]] = arith.xori %[[FITS]]
// CHECK: plan.sweep {{.*}} when %[[OTHERWISE]]
// CHECK: plan.sweep {{.*}} when %[[OTHERWISE]]
func.func @any_rows(%x: tensor<?x256xf32>, %up: !up, %down: !down) -> tensor<?x256xf32> {
  %wide = scull.matmul %x, %up : (tensor<?x256xf32>, !up) -> tensor<?x1024xf32>
  %hidden = scull.tanh %wide : tensor<?x1024xf32>
  %y = scull.matmul %hidden, %down : (tensor<?x1024xf32>, !down) -> tensor<?x256xf32>
  return %y : tensor<?x256xf32>
}

!thin = tensor<4096x32xf32>
!wide = tensor<4096x4096xf32>

// No sweep can sum along both rows and columns, so each computes the wide value.
// CHECK-LABEL: @wide_value(
// CHECK-NOT: tensor<4096x4096xf32>
// CHECK: plan.sweep
// CHECK-NOT: tensor<4096x4096xf32>
// CHECK: math.exp
// CHECK: plan.sweep
// CHECK-NOT: tensor<4096x4096xf32>
// CHECK: math.exp
func.func @wide_value(%q: !thin, %k: !thin, %v: !thin, %u: !thin) -> (!thin, !thin) {
  %scores = scull.matmul %q, %k transpose_y = true : (!thin, !thin) -> !wide
  %weights = scull.exp %scores : !wide
  %by_rows = scull.matmul %weights, %v : (!wide, !thin) -> !thin
  %by_columns = scull.matmul %weights, %u transpose_x = true : (!wide, !thin) -> !thin
  return %by_rows, %by_columns : !thin, !thin
}

// With a long sum it is stored instead.
// CHECK-LABEL: @long_sum(
// CHECK: plan.sweep
// CHECK: outs({{.*}}tensor<4096x4096xf32>
// CHECK: plan.sweep
// CHECK-NOT: math.exp
func.func @long_sum(%q: tensor<4096x512xf32>, %k: tensor<4096x512xf32>, %v: !thin, %u: !thin) -> (!thin, !thin) {
  %scores = scull.matmul %q, %k transpose_y = true : (tensor<4096x512xf32>, tensor<4096x512xf32>) -> !wide
  %weights = scull.exp %scores : !wide
  %by_rows = scull.matmul %weights, %v : (!wide, !thin) -> !thin
  %by_columns = scull.matmul %weights, %u transpose_x = true : (!wide, !thin) -> !thin
  return %by_rows, %by_columns : !thin, !thin
}
