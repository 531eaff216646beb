// The rules of the norms.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @l1_norm_grad(%x: tensor<4xf32>) {
  // expected-error @below {{dout must have exactly one element, but has shape [4]}}
  %0 = scull.l1_norm_grad %x, %x : tensor<4xf32>
  return
}

// -----

func.func @nan_order(%x: tensor<4xf32>) {
  // expected-error@+1 {{p must not be nan}}
  %0 = scull.vector_norm %x axes = [0], p = nan : (tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @largest_of_nothing(%x: tensor<0xf32>) {
  // expected-error@+1 {{dimension 0 of x is empty}}
  %0 = scull.vector_norm %x axes = [0], p = inf : (tensor<0xf32>) -> tensor<f32>
  return
}

// -----

func.func @infinite_correction(%x: tensor<4xf32>) {
  // expected-error@+1 {{correction must be finite, but is inf}}
  %0 = scull.std %x axes = [0], correction = inf : (tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @zero_p(%x: tensor<4x8xf32>) {
  // expected-error @below {{p must be positive, but is 0}}
  %0 = scull.normalize %x p = 0 : tensor<4x8xf32>
  return
}

// -----

func.func @default_axis(%x: tensor<8xf32>) {
  // expected-error @below {{axis holds axis 1, which is out of range for rank 1}}
  %0 = scull.normalize %x : tensor<8xf32>
  return
}

// -----

func.func @cosine_shapes(%x: tensor<4x8xf32>, %y: tensor<4x7xf32>) {
  // expected-error @below {{dimension 1 of x (8) and dimension 1 of y (7) must be equal or 1}}
  %0 = scull.cosine_similarity %x, %y : (tensor<4x8xf32>, tensor<4x7xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @cosine_axis(%x: tensor<4x8xf32>) {
  // expected-error @below {{axis 2 is out of range for rank 2}}
  %0 = scull.cosine_similarity %x, %x axis = 2 : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4xf32>
  return
}
