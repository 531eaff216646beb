// The rules of recurrent layers, and of quantising.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @mode(%x: tensor<5x2x3xf32>, %w: tensor<16x3xf32>, %u: tensor<16x4xf32>) {
  // expected-error @below {{mode must be RNN, GRU or LSTM, but is 'gru'}}
  %0:3 = scull.rnn %x, %w, %u mode = "gru"
      : (tensor<5x2x3xf32>, tensor<16x3xf32>, tensor<16x4xf32>)
      -> (tensor<5x2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>)
  return
}

// -----

func.func @few_activations(%x: tensor<5x2x3xf32>, %w: tensor<16x3xf32>, %u: tensor<16x4xf32>) {
  // expected-error @below {{LSTM needs 3 activations, not 1}}
  %0:3 = scull.rnn %x, %w, %u activations = "tanh"
      : (tensor<5x2x3xf32>, tensor<16x3xf32>, tensor<16x4xf32>)
      -> (tensor<5x2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>)
  return
}

// -----

func.func @unknown_activation(%x: tensor<5x2x3xf32>, %w: tensor<16x3xf32>, %u: tensor<16x4xf32>) {
  // expected-error @below {{has no activation named 'gelu'}}
  %0:3 = scull.rnn %x, %w, %u activations = "tanh,gelu,tanh"
      : (tensor<5x2x3xf32>, tensor<16x3xf32>, tensor<16x4xf32>)
      -> (tensor<5x2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>)
  return
}

// -----

func.func @no_alphas(%x: tensor<5x2x3xf32>, %w: tensor<16x3xf32>, %u: tensor<16x4xf32>) {
  // expected-error @below {{alphas and betas must have an entry for each activation}}
  %0:3 = scull.rnn %x, %w, %u activations = "elu,tanh,tanh"
      : (tensor<5x2x3xf32>, tensor<16x3xf32>, tensor<16x4xf32>)
      -> (tensor<5x2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>)
  return
}

// -----

func.func @clip(%x: tensor<5x2x3xf32>, %w: tensor<16x3xf32>, %u: tensor<16x4xf32>) {
  // expected-error @below {{clip must not be negative, but is -1}}
  %0:3 = scull.rnn %x, %w, %u clip = -1
      : (tensor<5x2x3xf32>, tensor<16x3xf32>, tensor<16x4xf32>)
      -> (tensor<5x2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>)
  return
}

// -----

func.func @reset_first(%x: tensor<5x2x3xf32>, %w: tensor<16x3xf32>, %u: tensor<16x4xf32>) {
  // expected-error @below {{reset_first is only for a GRU}}
  %0:3 = scull.rnn %x, %w, %u reset_first = true
      : (tensor<5x2x3xf32>, tensor<16x3xf32>, tensor<16x4xf32>)
      -> (tensor<5x2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>)
  return
}

// -----

func.func @couple_gates(%x: tensor<5x2x3xf32>, %w: tensor<16x3xf32>, %u: tensor<16x4xf32>) {
  // expected-error @below {{couple_gates are only for an LSTM}}
  %0:3 = scull.rnn %x, %w, %u mode = "GRU", couple_gates = true
      : (tensor<5x2x3xf32>, tensor<16x3xf32>, tensor<16x4xf32>)
      -> (tensor<5x2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>)
  return
}

// -----

func.func @gates(%x: tensor<5x2x3xf32>, %w: tensor<16x3xf32>, %u: tensor<16x4xf32>) {
  // expected-error @below {{weight_ih must be [gates * hidden, inputs], which is [?, 3], but is [16, 3]}}
  %0:3 = scull.rnn %x, %w, %u mode = "GRU"
      : (tensor<5x2x3xf32>, tensor<16x3xf32>, tensor<16x4xf32>)
      -> (tensor<5x2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>)
  return
}

// -----

func.func @recurrent_weight(%x: tensor<5x2x3xf32>, %w: tensor<16x3xf32>, %u: tensor<16x5xf32>) {
  // expected-error @below {{weight_hh must be [gates * hidden, outputs], which is [16, 4], but is [16, 5]}}
  %0:3 = scull.rnn %x, %w, %u mode = "LSTM"
      : (tensor<5x2x3xf32>, tensor<16x3xf32>, tensor<16x5xf32>)
      -> (tensor<5x2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>)
  return
}

// -----

func.func @element(%x: tensor<5x2x3xf32>, %w: tensor<16x3xf64>, %u: tensor<16x4xf32>) {
  // expected-error @below {{x ('f32') and weight_ih ('f64') must have the same element type}}
  %0:3 = scull.rnn %x, %w, %u mode = "LSTM"
      : (tensor<5x2x3xf32>, tensor<16x3xf64>, tensor<16x4xf32>)
      -> (tensor<5x2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>)
  return
}

// -----

func.func @lengths(%x: tensor<5x2x3xf32>, %w: tensor<16x3xf32>, %u: tensor<16x4xf32>, %l: tensor<3xi32>) {
  // expected-error @below {{lengths must be [batch], which is [2], but is [3]}}
  %0:3 = scull.rnn %x, %w, %u lengths(%l : tensor<3xi32>)
      : (tensor<5x2x3xf32>, tensor<16x3xf32>, tensor<16x4xf32>)
      -> (tensor<5x2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>)
  return
}

// -----

func.func @scale(%x: tensor<8xf32>, %scale: tensor<3xf32>, %zero: tensor<i8>) {
  // expected-error @below {{dimension 0 of scale (3) must be 1 or equal dimension 0 of x (8)}}
  %0 = scull.quantize_linear %x, %scale, %zero : (tensor<8xf32>, tensor<3xf32>, tensor<i8>) -> tensor<8xi8>
  return
}

// -----

func.func @zero_point(%x: tensor<8xi8>, %scale: tensor<f32>, %zero: tensor<ui8>) {
  // expected-error @below {{zero_point ('ui8') and x ('i8') must have the same element type}}
  %0 = scull.dequantize_linear %x, %scale, %zero : (tensor<8xi8>, tensor<f32>, tensor<ui8>) -> tensor<8xf32>
  return
}
