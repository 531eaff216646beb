// RUN: scull-opt %s --scull-batch='size=5 arguments=0' --split-input-file --verify-diagnostics | FileCheck %s

// The examples become rows of one product, and what they share is computed once.
// CHECK-LABEL: @layer(%arg0: tensor<5x3xf32>, %arg1: tensor<3x2xf32>) -> tensor<5xf32>
// CHECK:       %[[W:.*]] = scull.exp %arg1 : tensor<3x2xf32>
// CHECK:       scull.contract %arg0, %[[W]] lhs_summed = [1], rhs_summed = [0]
// CHECK:       scull.reduce_sum %{{.*}} axes = [1]
func.func @layer(%x: tensor<3xf32>, %w: tensor<3x2xf32>) -> tensor<f32> {
  %positive = scull.exp %w : tensor<3x2xf32>
  %y = scull.matmul %x, %positive : (tensor<3xf32>, tensor<3x2xf32>) -> tensor<2xf32>
  %sum = scull.reduce_sum %y axes = [0] : (tensor<2xf32>) -> tensor<f32>
  return %sum : tensor<f32>
}

// -----

// CHECK-LABEL: @own_filters
// CHECK:       scull.conv {{.*}} groups = 5 : (tensor<1x10x4x20xf32>, tensor<15x2x2x2xf32>)
func.func @own_filters(%w: tensor<3x2x2x2xf32>, %x: tensor<1x2x4x20xf32>) -> tensor<1x3x3x19xf32> {
  %y = scull.conv %x, %w : (tensor<1x2x4x20xf32>, tensor<3x2x2x2xf32>) -> tensor<1x3x3x19xf32>
  return %y : tensor<1x3x3x19xf32>
}

// -----

// CHECK-LABEL: @no_rule
// CHECK:       scull.loop %{{.*}} over(%arg0 : tensor<5x4x8xf32>)
// CHECK:         scull.renorm
func.func @no_rule(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %y = scull.renorm %x p = 2, axis = 0, max_norm = 1 : tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}

// -----

// expected-error @below {{has only tensors of known sizes}}
func.func @open_size(%x: tensor<?xf32>) {
  return
}

// -----

func.func @scalar(%x: tensor<f32>) {
  // expected-error @below {{cannot batch 'tensor.extract': its result is no tensor of known sizes}}
  %element = tensor.extract %x[] : tensor<f32>
  %twice = arith.addf %element, %element : f32
  return
}

// -----

func.func @plain_condition(%x: tensor<f32>) -> tensor<f32> {
  %true = arith.constant true
  // expected-error @below {{must be decided by a mask to be batched}}
  %y = scf.if %true -> tensor<f32> {
    scf.yield %x : tensor<f32>
  } else {
    scf.yield %x : tensor<f32>
  }
  return %y : tensor<f32>
}

// -----

func.func @unrotated(%x: tensor<i1>) {
  // expected-error @below {{run scull-normalize-flow first}}
  %y = scf.while (%mask = %x) : (tensor<i1>) -> tensor<i1> {
    %true = arith.constant true
    scf.condition(%true) %mask : tensor<i1>
  } do {
  ^bb0(%mask: tensor<i1>):
    scf.yield %mask : tensor<i1>
  }
  return
}
