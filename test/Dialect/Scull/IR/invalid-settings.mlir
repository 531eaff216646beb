// Mistakes in a list of `name = value`.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @unknown(%x: tensor<4x8xf32>) {
  // expected-error @below {{has no attribute named 'beta': it has alpha, scale, input_scale}}
  %0 = scull.elu %x beta = 1 : tensor<4x8xf32>
  return
}

// -----

func.func @twice(%x: tensor<4x8xf32>) {
  // expected-error @below {{names 'alpha' twice}}
  %0 = scull.elu %x alpha = 1, alpha = 2 : tensor<4x8xf32>
  return
}

// -----

func.func @last_comma(%x: tensor<4x8xf32>) {
  // expected-error @below {{expected an attribute}}
  %0 = scull.elu %x alpha = 1, : tensor<4x8xf32>
  return
}

// -----

func.func @no_equals_sign(%x: tensor<4x8xf32>) {
  // expected-error @below {{expected '='}}
  %0 = scull.elu %x alpha 1 : tensor<4x8xf32>
  return
}

// -----

func.func @missing(%x: tensor<4x8xf32>) {
  // expected-error @below {{requires attribute 't_max'}}
  %0 = scull.hardtanh %x t_min = 0 : tensor<4x8xf32>
  return
}

// -----

func.func @not_a_number(%x: tensor<4x8xf32>) {
  // expected-error @below {{expected floating point literal}}
  %0 = scull.elu %x alpha = true : tensor<4x8xf32>
  return
}

// -----

func.func @not_an_integer(%x: tensor<4x8xf32>) {
  // expected-error @below {{expected integer value}}
  %0 = scull.rms_norm %x begin_norm_axis = 0.5 : tensor<4x8xf32>
  return
}

// -----

func.func @flag_for_an_axis(%x: tensor<4x8xf32>) {
  // expected-error @below {{expected integer value}}
  %0 = scull.softmax %x axis = true : tensor<4x8xf32>
  return
}

// -----

func.func @not_a_flag(%x: tensor<4x8xf32>) {
  // expected-error @below {{invalid kind of attribute specified}}
  %0 = scull.gelu %x approximate = "tanh" : tensor<4x8xf32>
  return
}

// -----

func.func @not_a_word(%x: tensor<4x8xf32>) {
  // expected-error @below {{invalid kind of attribute specified}}
  %0 = scull.mse_loss %x, %x reduction = true : tensor<4x8xf32>
  return
}

// -----

func.func @not_a_list(%x: tensor<4x8xf32>) {
  // expected-error @below {{expected ']'}}
  %0 = scull.softmax %x axis = [0 1] : tensor<4x8xf32>
  return
}

// -----

func.func @required_operand(%x: tensor<8xf32>) {
  // expected-error @below {{failed to verify that it has x}}
  %0 = "scull.clip"(%x) <{operandSegmentSizes = array<i32: 0, 1, 0>}>
      : (tensor<8xf32>) -> tensor<8xf32>
  return
}
