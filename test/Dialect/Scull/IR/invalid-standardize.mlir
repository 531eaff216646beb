// The rules of standardize and its gradient.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

!x = tensor<4xf32>
!s = tensor<1xf32>
func.func @epsilon_along_the_axes(%x: !x) {
  // expected-error@+1 {{dimension 0 of epsilon (4) must be 1 or equal dimension 0 of the variance (1)}}
  %0:4 = scull.standardize %x, %x axes = [0] : (!x, !x) -> (!x, !s, !s, !s)
  return
}

// -----

func.func @other_scale(%x: tensor<4x8xf32>, %s: tensor<f32>, %v: tensor<7xf32>) {
  // expected-error @below {{dimension 0 of scale (7) must be 1 or equal dimension 1 of x (8)}}
  %0:4 = scull.standardize %x, %s scale(%v : tensor<7xf32>) axes = [0]
      : (tensor<4x8xf32>, tensor<f32>)
      -> (tensor<4x8xf32>, tensor<1x8xf32>, tensor<1x8xf32>, tensor<1x8xf32>)
  return
}

// -----

func.func @other_bias(%x: tensor<4x8xf32>, %s: tensor<f32>, %v: tensor<7xf32>) {
  // expected-error @below {{dimension 0 of bias (7) must be 1 or equal dimension 1 of x (8)}}
  %0:4 = scull.standardize %x, %s bias(%v : tensor<7xf32>) axes = [0]
      : (tensor<4x8xf32>, tensor<f32>)
      -> (tensor<4x8xf32>, tensor<1x8xf32>, tensor<1x8xf32>, tensor<1x8xf32>)
  return
}

// -----

func.func @saved_scale(%x: tensor<4x8xf32>, %s: tensor<f32>, %v: tensor<7xf32>) {
  // expected-error @below {{dimension 0 of scale (7) must be 1 or equal dimension 1 of x (8)}}
  %0:3 = scull.standardize_grad %x, %v, %s, %s, %x axes = [0]
      : (tensor<4x8xf32>, tensor<7xf32>, tensor<f32>, tensor<f32>, tensor<4x8xf32>)
      -> (tensor<4x8xf32>, tensor<7xf32>, tensor<7xf32>)
  return
}

// -----

func.func @saved_mean(%x: tensor<4x8xf32>, %s: tensor<f32>, %v: tensor<7xf32>) {
  // expected-error @below {{dimension 0 of mean (7) must be 1 or equal dimension 1 of the statistics of x (8)}}
  %0:3 = scull.standardize_grad %x, %s, %v, %s, %x axes = [0]
      : (tensor<4x8xf32>, tensor<f32>, tensor<7xf32>, tensor<f32>, tensor<4x8xf32>)
      -> (tensor<4x8xf32>, tensor<f32>, tensor<f32>)
  return
}

// -----

func.func @saved_rstd(%x: tensor<4x8xf32>, %s: tensor<f32>, %v: tensor<7xf32>) {
  // expected-error @below {{dimension 0 of rstd (7) must be 1 or equal dimension 1 of the statistics of x (8)}}
  %0:3 = scull.standardize_grad %x, %s, %s, %v, %x axes = [0]
      : (tensor<4x8xf32>, tensor<f32>, tensor<f32>, tensor<7xf32>, tensor<4x8xf32>)
      -> (tensor<4x8xf32>, tensor<f32>, tensor<f32>)
  return
}

// -----

func.func @other_dout(%x: tensor<4x8xf32>, %s: tensor<f32>, %v: tensor<7xf32>) {
  // expected-error @below {{x ([4, 8]) and dout ([]) must have the same shape}}
  %0:3 = scull.standardize_grad %x, %s, %s, %s, %s axes = [0]
      : (tensor<4x8xf32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>)
      -> (tensor<4x8xf32>, tensor<f32>, tensor<f32>)
  return
}
