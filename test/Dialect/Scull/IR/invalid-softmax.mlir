// The rules of softmax and its kin.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @axis_range(%x: tensor<4x8xf32>) {
  // expected-error @below {{axis holds axis 2, which is out of range for rank 2}}
  %0 = scull.softmax %x axis = 2 : tensor<4x8xf32>
  return
}

// -----

func.func @rank_zero(%x: tensor<f32>) {
  // expected-error @below {{axis holds axis -1, which is out of range for rank 0}}
  %0 = scull.log_softmax %x : tensor<f32>
  return
}

// -----

func.func @axis_twice(%x: tensor<4x8xf32>) {
  // expected-error @below {{axis names dimension 1 twice}}
  %0 = scull.logsumexp %x axis = [1, -1] : (tensor<4x8xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @softmax_dout(%x: tensor<4x8xf32>, %y: tensor<4x7xf32>) {
  // expected-error @below {{out ([4, 8]) and dout ([4, 7]) must have the same shape}}
  %0 = scull.softmax_grad %x, %y : (tensor<4x8xf32>, tensor<4x7xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @log_softmax_dout(%x: tensor<4x8xf32>, %y: tensor<4x7xf32>) {
  // expected-error @below {{out ([4, 8]) and dout ([4, 7]) must have the same shape}}
  %0 = scull.log_softmax_grad %x, %y : (tensor<4x8xf32>, tensor<4x7xf32>) -> tensor<4x8xf32>
  return
}
