// The rules of renorm and its gradient.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @zero_p(%x: tensor<4xf32>) {
  // expected-error @below {{p must be positive, but is 0}}
  %0 = scull.renorm %x p = 0, axis = 0, max_norm = 1 : tensor<4xf32>
  return
}

// -----

func.func @nan_p(%x: tensor<4xf32>) {
  // expected-error @below {{p must be positive, but is nan}}
  %0 = scull.renorm_grad %x, %x p = nan, axis = 0, max_norm = 1 : tensor<4xf32>
  return
}

// -----

func.func @negative_max_norm(%x: tensor<4xf32>) {
  // expected-error @below {{max_norm must be 0 or more, but is -1}}
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = -1 : tensor<4xf32>
  return
}

// -----

func.func @nan_max_norm(%x: tensor<4xf32>) {
  // expected-error @below {{max_norm must be 0 or more, but is nan}}
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = nan : tensor<4xf32>
  return
}

// -----

func.func @renorm_rank(%x: tensor<f32>) {
  // expected-error @below {{axis 0 is out of range for rank 0}}
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : tensor<f32>
  return
}

// -----

func.func @renorm_grad_shape(%x: tensor<4xf32>, %dout: tensor<5xf32>) {
  // expected-error @below {{x ([4]) and dout ([5]) must have the same shape}}
  %0 = scull.renorm_grad %x, %dout p = 2, axis = 0, max_norm = 1 : (tensor<4xf32>, tensor<5xf32>) -> tensor<4xf32>
  return
}
