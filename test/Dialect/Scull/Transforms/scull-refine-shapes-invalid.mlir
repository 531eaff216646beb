// Each program is valid until its sizes are known.
// RUN: scull-opt %s --scull-refine-shapes --split-input-file --verify-diagnostics

func.func @late_mismatch(%x: tensor<3xf32>, %y: tensor<4xf32>) {
  %0 = scull.neg %x : (tensor<3xf32>) -> tensor<?xf32>
  // expected-error @below {{'scull.add' op dimension 0 of x (3) and dimension 0 of y (4) must be equal or 1}}
  %1 = scull.add %0, %y : (tensor<?xf32>, tensor<4xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @late_count(%x: tensor<4xf32>) {
  %n = arith.constant 5 : index
  // expected-error @below {{must have the same number of elements}}
  %0 = scull.reshape %x sizes(%n) : tensor<4xf32> to tensor<?xf32>
  return
}

// -----

func.func @negative_size(%x: tensor<f32>) {
  %n = arith.constant -1 : index
  // expected-error @below {{'scull.broadcast_to' op size -1 must not be negative}}
  %0 = scull.broadcast_to %x sizes(%n) : tensor<f32> to tensor<?xf32>
  return
}
