// RUN: scull-opt %s --scull-cpu-pipeline=compile-to=buffers --scull-outline-sweeps --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=plan.sweep

// CHECK-LABEL: func.func @equal(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: memref<64xf32>, %[[Y:[a-z0-9_]+]]: memref<64xf32>
// CHECK: call @[[SWEEP:[a-z0-9_]+]](%[[X]],
// CHECK: call @[[SWEEP]](%[[Y]],
// CHECK: func.func private @[[SWEEP]]({{.*}} attributes {rt.sweep}
// CHECK: plan.sweep
func.func @equal(%x: tensor<64xf32>, %y: tensor<64xf32>) -> (tensor<64xf32>, tensor<64xf32>) {
  %0 = scull.exp %x : tensor<64xf32>
  %1 = scull.exp %y : tensor<64xf32>
  return %0, %1 : tensor<64xf32>, tensor<64xf32>
}

// -----

// Sweeps that differ in a constant stay where they are.
// CHECK-LABEL: func.func @unequal(
// CHECK-COUNT-2: plan.sweep
// CHECK-NOT: func.func
func.func @unequal(%x: tensor<64xf32>, %y: tensor<64xf32>) -> (tensor<64xf32>, tensor<64xf32>) {
  %three = scull.scalar 3.0 : tensor<f32>
  %five = scull.scalar 5.0 : tensor<f32>
  %0 = scull.mul %x, %three : (tensor<64xf32>, tensor<f32>) -> tensor<64xf32>
  %1 = scull.mul %y, %five : (tensor<64xf32>, tensor<f32>) -> tensor<64xf32>
  return %0, %1 : tensor<64xf32>, tensor<64xf32>
}

// -----

// The function learns a result's size without asking the buffer.
// CHECK-LABEL: func.func @any_size(
// CHECK-COUNT-2: call @sweep_0
// CHECK: func.func private @sweep_0
// CHECK: memref.subview %{{.+}}[0] [%{{.+}}] [1] : memref<?xf32> to memref<?xf32>
// CHECK: plan.sweep
func.func @any_size(%x: tensor<?xf32>, %y: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %0 = scull.exp %x : tensor<?xf32>
  %1 = scull.exp %y : tensor<?xf32>
  return %0, %1 : tensor<?xf32>, tensor<?xf32>
}

// -----

// The function knows which of its arguments are fixed.
// CHECK-LABEL: func.func @weights(
// CHECK-COUNT-2: call @sweep_0
// CHECK: func.func private @sweep_0(%{{.+}}: memref<64xf32> {scull.fixed}, %{{.+}}: memref<64xf32>)
// CHECK: plan.sweep
func.func @weights(%x: tensor<64xf32> {scull.fixed}, %y: tensor<64xf32> {scull.fixed})
    -> (tensor<64xf32>, tensor<64xf32>) {
  %0 = scull.exp %x : tensor<64xf32>
  %1 = scull.exp %y : tensor<64xf32>
  return %0, %1 : tensor<64xf32>, tensor<64xf32>
}
