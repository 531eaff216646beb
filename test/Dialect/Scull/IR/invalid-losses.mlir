// The rules of the losses.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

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

func.func @smooth_delta(%x: tensor<4x8xf32>) {
  // expected-error @below {{delta must be 0 or more, but is -1}}
  %0 = scull.smooth_l1_loss %x, %x delta = -1 : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<f32>
  return
}

// -----

func.func @reduction(%x: tensor<4x8xf32>) {
  // expected-error @below {{reduction must be 'mean', 'sum' or 'none', but is 'max'}}
  %0 = scull.mse_loss %x, %x reduction = "max" : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<f32>
  return
}

// -----

func.func @no_broadcast(%x: tensor<4x8xf32>, %y: tensor<4x7xf32>) {
  // expected-error @below {{dimension 1 of x (8) and dimension 1 of y (7) must be equal or 1}}
  %0 = scull.mse_loss %x, %y : (tensor<4x8xf32>, tensor<4x7xf32>) -> tensor<f32>
  return
}

// -----

func.func @class_axis(%x: tensor<4x8xf32>, %label: tensor<4xi64>) {
  // expected-error @below {{axis 2 is out of range for rank 2}}
  %0 = scull.cross_entropy %x, %label axis = 2 : (tensor<4x8xf32>, tensor<4xi64>) -> tensor<f32>
  return
}

// -----

func.func @label_shape(%x: tensor<4x8xf32>, %label: tensor<4xi64>) {
  // expected-error @below {{label ([4]) and x less its classes ([8]) must have the same shape}}
  %0 = scull.cross_entropy %x, %label axis = 0 : (tensor<4x8xf32>, tensor<4xi64>) -> tensor<f32>
  return
}

// -----

func.func @class_weights(%x: tensor<4x8xf32>, %label: tensor<4xi64>, %w: tensor<1xf32>) {
  // expected-error @below {{weight ([1]) and the classes ([8]) must have the same shape}}
  %0:2 = scull.nll_loss %x, %label weight(%w : tensor<1xf32>)
      : (tensor<4x8xf32>, tensor<4xi64>) -> (tensor<f32>, tensor<f32>)
  return
}

// -----

func.func @dout_of_each(%x: tensor<4x8xf32>, %label: tensor<4xi64>, %s: tensor<f32>) {
  // expected-error @below {{dout ([]) and the loss ([4]) must have the same shape}}
  %0 = scull.nll_loss_grad %x, %label, %s, %s reduction = "none"
      : (tensor<4x8xf32>, tensor<4xi64>, tensor<f32>, tensor<f32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @total_weight(%x: tensor<4x8xf32>, %label: tensor<4xi64>, %s: tensor<f32>) {
  // expected-error @below {{total_weight ([4, 8]) and a number ([]) must have the same shape}}
  %0 = scull.nll_loss_grad %x, %label, %x, %s
      : (tensor<4x8xf32>, tensor<4xi64>, tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @soft_label(%x: tensor<4x8xf32>, %y: tensor<4x7xf32>) {
  // expected-error @below {{x ([4, 8]) and label ([4, 7]) must have the same shape}}
  %0 = scull.soft_cross_entropy %x, %y : (tensor<4x8xf32>, tensor<4x7xf32>) -> tensor<f32>
  return
}

// -----

func.func @soft_axis(%x: tensor<4x8xf32>) {
  // expected-error @below {{axis -3 is out of range for rank 2}}
  %0 = scull.soft_cross_entropy %x, %x axis = -3 : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<f32>
  return
}

// -----

func.func @binary_label(%x: tensor<4x8xf32>, %y: tensor<4x7xf32>) {
  // expected-error @below {{x ([4, 8]) and label ([4, 7]) must have the same shape}}
  %0 = scull.sigmoid_cross_entropy_with_logits %x, %y
      : (tensor<4x8xf32>, tensor<4x7xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @pos_weight(%x: tensor<4x8xf32>, %v: tensor<7xf32>) {
  // expected-error @below {{dimension 0 of pos_weight (7) must be 1 or equal dimension 1 of x (8)}}
  %0 = scull.sigmoid_cross_entropy_with_logits %x, %x pos_weight(%v : tensor<7xf32>)
      : tensor<4x8xf32>
  return
}

// -----

func.func @weight(%x: tensor<4x8xf32>, %v: tensor<7xf32>) {
  // expected-error @below {{dimension 0 of weight (7) must be 1 or equal dimension 1 of x (8)}}
  %0 = scull.sigmoid_cross_entropy_with_logits %x, %x weight(%v : tensor<7xf32>) : tensor<4x8xf32>
  return
}
