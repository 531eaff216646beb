// The rules of the products.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @element_types(%x: tensor<4xf32>, %y: tensor<4xf64>) {
  // expected-error @below {{lhs ('f32') and rhs ('f64') must have the same element type}}
  %0 = scull.contract %x, %y : (tensor<4xf32>, tensor<4xf64>) -> tensor<4x4xf32>
  return
}

// -----

func.func @batch_lengths(%x: tensor<4xf32>) {
  // expected-error @below {{lhs_batch and rhs_batch must have the same length, but have 1 and 0}}
  %0 = scull.contract %x, %x lhs_batch = [0] : tensor<4xf32>
  return
}

// -----

func.func @summed_lengths(%x: tensor<4xf32>) {
  // expected-error @below {{lhs_summed and rhs_summed must have the same length, but have 0 and 1}}
  %0 = scull.contract %x, %x rhs_summed = [0] : tensor<4xf32>
  return
}

// -----

func.func @axis_out_of_range(%x: tensor<4xf32>) {
  // expected-error @below {{rhs_batch or rhs_summed holds axis 1, which is out of range for rank 1}}
  %0 = scull.contract %x, %x lhs_summed = [0], rhs_summed = [1] : tensor<4xf32>
  return
}

// -----

func.func @batch_and_summed(%x: tensor<4x4xf32>) {
  // expected-error @below {{lhs_batch or lhs_summed names dimension 1 twice}}
  %0 = scull.contract %x, %x lhs_batch = [1], rhs_batch = [0], lhs_summed = [-1], rhs_summed = [1]
      : tensor<4x4xf32>
  return
}

// -----

func.func @summed_sizes(%x: tensor<3x4xf32>) {
  // expected-error @below {{dimension 1 of lhs (4) and dimension 0 of rhs (3) are summed together, so they must be equal}}
  %0 = scull.contract %x, %x lhs_summed = [1], rhs_summed = [0] : tensor<3x4xf32>
  return
}

// -----

func.func @batch_is_not_stretched(%x: tensor<1xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{dimension 0 of lhs (1) and dimension 0 of rhs (4) are one batch dimension}}
  %0 = scull.contract %x, %y lhs_batch = [0], rhs_batch = [0]
      : (tensor<1xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @matmul_of_a_number(%x: tensor<4xf32>, %y: tensor<f32>) {
  // expected-error @below {{y must have rank 1 or more}}
  %0 = scull.matmul %x, %y : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @matmul_sizes(%x: tensor<3x4xf32>) {
  // expected-error @below {{dimension 0 of x (3) and dimension 1 of y (4) are summed together}}
  %0 = scull.matmul %x, %x transpose_x = true, transpose_y = true : tensor<3x4xf32>
  return
}

// -----

func.func @matmul_batches(%x: tensor<2x4x4xf32>, %y: tensor<3x4x4xf32>) {
  // expected-error @below {{dimension 0 of x (2) and dimension 0 of y (3) must be equal or 1}}
  %0 = scull.matmul %x, %y : (tensor<2x4x4xf32>, tensor<3x4x4xf32>) -> tensor<3x4x4xf32>
  return
}

// -----

func.func @matmul_grad_shape(%x: tensor<4xf32>) {
  // expected-error @below {{dout ([4]) and the product ([]) must have the same shape}}
  %0:2 = scull.matmul_grad %x, %x, %x : tensor<4xf32>
  return
}
