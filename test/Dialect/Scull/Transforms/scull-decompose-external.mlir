// RUN: scull-opt %faulty %s --scull-decompose-external --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s

// The op of a plugin goes, but Scull's composite op stays.
// CHECK-LABEL: @cube(
// CHECK-COUNT-2: scull.mul
// CHECK-NEXT: scull.l1_norm
func.func @cube(%x: tensor<8xf32>) -> tensor<f32> {
  %0 = "faulty.op"(%x) {as = "cube"} : (tensor<8xf32>) -> tensor<8xf32>
  %1 = scull.l1_norm %0 : (tensor<8xf32>) -> tensor<f32>
  return %1 : tensor<f32>
}

// -----

// CHECK-LABEL: @nested(
// CHECK-NOT: faulty
func.func @nested(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = "faulty.op"(%x) {as = "nested"} : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

func.func @other_type(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{gives ('tensor<8xf32>'), but its decomposition gives ('tensor<8xi1>')}}
  %0 = "faulty.op"(%x) {as = "mask"} : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

func.func @no_tensor(%x: tensor<8xf32>) -> f32 {
  // expected-error @+1 {{has a result that must be a ranked tensor}}
  %0 = "faulty.op"(%x) {as = "cube"} : (tensor<8xf32>) -> f32
  return %0 : f32
}

// -----

func.func @null(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{has a decomposition that gives a null value}}
  %0 = "faulty.op"(%x) {as = "null"} : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

func.func @endless(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{has a decomposition that never ends}}
  %0 = "faulty.op"(%x) {as = "itself"} : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
