// RUN: scull-opt %s --scull-cpu-pipeline=compile-to=plan | FileCheck %s --implicit-check-not=plan.sweep

!matrix = tensor<64x96xf32>

// CHECK-LABEL: @unfused(
// CHECK: %[[EXP:.+]] = plan.sweep
// CHECK: math.exp
// CHECK: plan.sweep
// CHECK-NEXT: ins(%{{.+}} = %[[EXP]][
// CHECK-NEXT: a schedule has fuse = false
func.func @unfused(%x: !matrix) -> !matrix {
  %e = scull.exp %x {scull.schedule = {fuse = false}} : !matrix
  %y = scull.tanh %e : !matrix
  return %y : !matrix
}

// The keys of a sweep's ops add up. With one number, the dimensions merge.
// CHECK-LABEL: @joined(
// CHECK: plan.sweep [6144]
// CHECK: scull.schedule = {lanes = 4 : i64, tile = [100]}
func.func @joined(%x: !matrix) -> !matrix {
  %e = scull.exp %x {scull.schedule = {tile = [100]}} : !matrix
  %y = scull.tanh %e {scull.schedule = {lanes = 4}} : !matrix
  return %y : !matrix
}

// Each keeps its own. With a number for each, the dimensions stay.
// CHECK-LABEL: @different(
// CHECK: plan.sweep [6144]
// CHECK: scull.schedule = {tile = [100]}
// CHECK: plan.sweep [64, 96]
// CHECK: scull.schedule = {tile = [3, 7]}
// CHECK-SAME: their schedules differ in the key 'tile'
func.func @different(%x: !matrix) -> !matrix {
  %e = scull.exp %x {scull.schedule = {tile = [100]}} : !matrix
  %y = scull.tanh %e {scull.schedule = {tile = [3, 7]}} : !matrix
  return %y : !matrix
}

// No second plan takes over for long rows.
// CHECK-LABEL: @open_rows(
// CHECK: plan.sweep {{.*}} slice [1, whole]{{$}}
// CHECK: scull.schedule = {slice = [2, 0]}
func.func @open_rows(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = scull.softmax %x {scull.schedule = {slice = [2, 0]}} : tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @named_linalg(
// CHECK: plan.sweep [64, 96, 64]
// CHECK: scull.schedule = {registers = [2, 2]}
func.func @named_linalg(%x: !matrix, %w: tensor<96x64xf32>) -> tensor<64x64xf32> {
  %zeros = arith.constant dense<0.0> : tensor<64x64xf32>
  %y = linalg.matmul {scull.schedule = {registers = [2, 2]}}
      ins(%x, %w : !matrix, tensor<96x64xf32>) outs(%zeros : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %y : tensor<64x64xf32>
}

// It is neither computed for each window, nor absorbed with a halo.
// CHECK-LABEL: @stencil(
// CHECK: plan.sweep [100001]
// CHECK: scull.schedule = {tile = [500]}
// CHECK: plan.sweep
func.func @stencil(%x: tensor<100001xf32>) -> tensor<100000xf32> {
  %e = scull.exp %x {scull.schedule = {tile = [500]}} : tensor<100001xf32>
  %left = tensor.extract_slice %e[0] [100000] [1] : tensor<100001xf32> to tensor<100000xf32>
  %right = tensor.extract_slice %e[1] [100000] [1] : tensor<100001xf32> to tensor<100000xf32>
  %y = scull.add %left, %right : tensor<100000xf32>
  return %y : tensor<100000xf32>
}

// CHECK-LABEL: @in_loop(
// CHECK: scull.loop
// CHECK: plan.sweep [64, 96]
// CHECK: scull.schedule = {tile = [5, 0]}
func.func @in_loop(%x: !matrix) -> !matrix {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %three = arith.constant 3 : index
  %y = scf.for %step = %zero to %three step %one iter_args(%old = %x) -> !matrix {
    %new = scull.softmax %old {scull.schedule = {tile = [5, 0]}} : !matrix
    scf.yield %new : !matrix
  }
  return %y : !matrix
}

// What is computed from weights alone has its schedule in the first call.
// CHECK-LABEL: @prepared(
// CHECK: plan.sweep
// CHECK: plan.once, scull.schedule = {tile = [5, 0]}
// CHECK: plan.sweep
func.func @prepared(%x: !matrix, %w: !matrix {scull.fixed}) -> !matrix {
  %fixed = scull.softmax %w {scull.schedule = {tile = [5, 0]}} : !matrix
  %y = scull.add %x, %fixed : !matrix
  return %y : !matrix
}
