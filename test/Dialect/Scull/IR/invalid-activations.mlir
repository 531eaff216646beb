// The rules of the activations.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @crossed_bounds(%x: tensor<4x8xf32>) {
  // expected-error @below {{t_min (2) must not be above t_max (1)}}
  %0 = scull.hardtanh %x t_min = 2, t_max = 1 : tensor<4x8xf32>
  return
}

// -----

func.func @nan_bound(%x: tensor<4x8xf32>) {
  // expected-error @below {{t_min (0) must not be above t_max (nan)}}
  %0 = scull.hardtanh %x t_min = 0, t_max = nan : tensor<4x8xf32>
  return
}

// -----

func.func @integers(%x: tensor<4xi64>) {
  // expected-error @below {{operand #0 must be ranked tensor of floats}}
  %0 = scull.gelu %x : tensor<4xi64>
  return
}

// -----

func.func @other_dout(%x: tensor<4x8xf32>, %y: tensor<4x7xf32>) {
  // expected-error @below {{out ([4, 8]) and dout ([4, 7]) must have the same shape}}
  %0 = scull.tanh_grad %x, %y : (tensor<4x8xf32>, tensor<4x7xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @elu_dout(%x: tensor<4x8xf32>, %y: tensor<4x7xf32>) {
  // expected-error @below {{out ([4, 8]) and dout ([4, 7]) must have the same shape}}
  %0 = scull.elu_grad %x, %y : (tensor<4x8xf32>, tensor<4x7xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @negative_alpha(%x: tensor<4x8xf32>) {
  // expected-error @below {{alpha, scale and input_scale must not be negative}}
  %0 = scull.elu_grad %x, %x alpha = -1 : tensor<4x8xf32>
  return
}
