// RUN: scull-opt %s --split-input-file --verify-diagnostics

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

!x = tensor<4xf32>
!s = tensor<1xf32>
func.func @epsilon_along_the_axes(%x: !x) {
  // expected-error@+1 {{dimension 0 of epsilon (4) must be 1 or equal dimension 0 of the variance (1)}}
  %0:4 = scull.standardize %x, %x axes = [0] : (!x, !x) -> (!x, !s, !s, !s)
  return
}

// -----

!x = tensor<4xf32>
func.func @other_mean(%x: !x, %mean: tensor<3xf32>) {
  // expected-error@+1 {{dimension 0 of mean (3) must be 1 or equal dimension 0 of x (4)}}
  %0 = scull.standardize_by %x, %mean, %x : (!x, tensor<3xf32>, !x) -> !x
  return
}

// -----

!x = tensor<4xf32>
!s = tensor<1xf32>
func.func @other_dout(%x: !x, %s: !s) {
  // expected-error@+1 {{x ([4]) and dout ([1]) must have the same shape}}
  %0:2 = scull.standardize_grad %x, %s, %s, %s axes = [0] : (!x, !s, !s, !s) -> (!x, !x)
  return
}

// -----

func.func @other_formula(%x: tensor<4xf32>, %y: tensor<1xf32>) {
  // expected-error@+1 {{x ([4]) and formula ([1]) must have the same shape}}
  %0 = scull.straight_through %x, %y : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
  return
}
