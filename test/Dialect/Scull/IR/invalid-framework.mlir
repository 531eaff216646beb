// The rules of the framework ops.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @add_grad(%x: tensor<4xf32>, %dout: tensor<5xf32>) {
  // expected-error @below {{dout ([5]) and x + y ([4]) must have the same shape}}
  %0:2 = scull.add_grad %x, %x, %dout : (tensor<4xf32>, tensor<4xf32>, tensor<5xf32>) -> (tensor<4xf32>, tensor<4xf32>)
  return
}

// -----

func.func @add_double_grad(%dout: tensor<4x8xf32>, %ddy: tensor<4xf32>) {
  // expected-error @below {{dimension 0 of ddy (4) must be 1 or equal dimension 1 of dout (8)}}
  %0 = scull.add_double_grad %dout ddy(%ddy : tensor<4xf32>) : tensor<4x8xf32> -> tensor<4x8xf32>
  return
}

// -----

func.func @l1_norm_grad(%x: tensor<4xf32>) {
  // expected-error @below {{dout must have exactly one element, but has shape [4]}}
  %0 = scull.l1_norm_grad %x, %x : tensor<4xf32>
  return
}

// -----

func.func @negative_delta(%x: tensor<4xf32>) {
  // expected-error @below {{delta must be 0 or more, but is -0.5}}
  %0:2 = scull.huber_loss %x, %x delta = -0.5 : tensor<4xf32>
  return
}

// -----

func.func @nan_delta(%x: tensor<4xf32>) {
  // expected-error @below {{delta must be 0 or more, but is nan}}
  %0:2 = scull.huber_loss_grad %x, %x delta = nan : tensor<4xf32>
  return
}

// -----

func.func @huber_does_not_broadcast(%x: tensor<4xf32>, %y: tensor<1xf32>) {
  // expected-error @below {{x ([4]) and y ([1]) must have the same shape}}
  %0:2 = scull.huber_loss %x, %y delta = 1 : (tensor<4xf32>, tensor<1xf32>) -> (tensor<4xf32>, tensor<4xf32>)
  return
}

// -----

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

// -----

func.func @perm_length(%x: tensor<4x8xf32>) {
  // expected-error @below {{perm must have one entry for each of x's 2 dimensions, but has 1}}
  %0 = scull.transpose %x perm = [0] : tensor<4x8xf32>
  return
}

// -----

func.func @perm_range(%x: tensor<4x8xf32>) {
  // expected-error @below {{perm holds axis 2, which is out of range for rank 2}}
  %0 = scull.transpose %x perm = [0, 2] : tensor<4x8xf32>
  return
}

// -----

func.func @perm_twice(%x: tensor<4x8xf32>) {
  // expected-error @below {{perm names dimension 1 twice}}
  %0 = scull.transpose %x perm = [1, -1] : tensor<4x8xf32>
  return
}

// -----

func.func @fill_type(%x: tensor<4xf32>) {
  // expected-error @below {{value must be a number of type 'f32', but is 1 : i32}}
  %0 = scull.fill %x with(1 : i32) : tensor<4xf32>
  return
}

// -----

func.func @matrix_rank(%x: tensor<4xf32>) {
  // expected-error @below {{x must have rank 2, but has rank 1}}
  %0 = scull.colwise_sum %x : tensor<4xf32>
  return
}
