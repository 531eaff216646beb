// The rules of the reductions and the shape ops.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @axes_range(%x: tensor<4x8xf32>) {
  // expected-error @below {{axes holds axis -3, which is out of range for rank 2}}
  %0 = scull.reduce_sum %x axes = [-3] : (tensor<4x8xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @axes_twice(%x: tensor<4x8xf32>) {
  // expected-error @below {{axes names dimension 1 twice}}
  %0 = scull.reduce_mean %x axes = [1, -1] : (tensor<4x8xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @empty_max(%x: tensor<4x0xf32>) {
  // expected-error @below {{dimension 1 of x is empty, so there is no element to choose}}
  %0 = scull.reduce_max %x axes = [1] : (tensor<4x0xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @scalar_rank() {
  // expected-error @below {{result must have rank 0, but has rank 1}}
  %0 = scull.scalar 1 : tensor<4xf32>
  return
}

// -----

func.func @from_index_rank(%n: index) {
  // expected-error @below {{result must have rank 0, but has rank 1}}
  %0 = scull.from_index %n : tensor<4xf32>
  return
}

// -----

func.func @sparse_constant() {
  // expected-error @below {{value must be a dense<...> attribute}}
  %0 = scull.constant sparse<[[0]], [1.0]> : tensor<4xf32>
  return
}

// -----

func.func @dim_axis(%x: tensor<4xf32>) {
  // expected-error @below {{axis 1 is out of range for rank 1}}
  %0 = scull.dim %x axis = 1 : tensor<4xf32>
  return
}

// -----

func.func @reshape_count(%x: tensor<4x8xf32>) {
  // expected-error @below {{x ([4, 8]) and the result ([30]) must have the same number of elements}}
  %0 = scull.reshape %x : tensor<4x8xf32> to tensor<30xf32>
  return
}

// -----

func.func @reshape_element(%x: tensor<4xf32>) {
  // expected-error @below {{x ('f32') and the result ('i32') must have the same element type}}
  %0 = scull.reshape %x : tensor<4xf32> to tensor<4xi32>
  return
}

// -----

func.func @missing_size(%x: tensor<4xf32>, %n: index) {
  // expected-error @below {{needs one size for each ? of its result: 2, not 1}}
  %0 = scull.reshape %x sizes(%n) : tensor<4xf32> to tensor<?x?xf32>
  return
}

// -----

func.func @iota_axis() {
  // expected-error @below {{axis 0 is out of range for rank 0}}
  %0 = scull.iota axis = 0 : tensor<f32>
  return
}

// -----

func.func @iota_sizes() {
  // expected-error @below {{needs one size for each ? of its result: 1, not 0}}
  %0 = scull.iota axis = 0 : tensor<?xf32>
  return
}

// -----

func.func @expand_dims_range(%x: tensor<8xf32>) {
  // expected-error @below {{axes holds axis 2, which is out of range for rank 2}}
  %0 = scull.expand_dims %x axes = [2] : (tensor<8xf32>) -> tensor<8x1xf32>
  return
}

// -----

func.func @expand_dims_twice(%x: tensor<8xf32>) {
  // expected-error @below {{axes names dimension 2 twice}}
  %0 = scull.expand_dims %x axes = [2, -1] : (tensor<8xf32>) -> tensor<8x1x1xf32>
  return
}

// -----

func.func @same_shape(%x: tensor<8xf32>, %like: tensor<1xf32>) {
  // expected-error @below {{x ([8]) and like ([1]) must have the same shape}}
  %0 = scull.same_shape %x, %like : (tensor<8xf32>, tensor<1xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @check_shape(%x: tensor<8xi32>, %holds: tensor<1xi1>) {
  // expected-error @below {{x ([8]) and holds ([1]) must have the same shape}}
  %0 = scull.check %x, %holds, "{}" : (tensor<8xi32>, tensor<1xi1>) -> tensor<8xi32>
  return
}

// -----

func.func @check_message(%x: tensor<i32>, %holds: tensor<i1>, %n: index) {
  // expected-error @below {{message needs a {} for the value and one for each size: 2, not 1}}
  %0 = scull.check %x, %holds, "{}" sizes(%n) : (tensor<i32>, tensor<i1>) -> tensor<i32>
  return
}

// -----

func.func @check_message_ends_early(%x: tensor<i32>, %holds: tensor<i1>) {
  // expected-error @below {{message must not hold a zero byte}}
  %0 = scull.check %x, %holds, "\00{}" : (tensor<i32>, tensor<i1>) -> tensor<i32>
  return
}

// -----

func.func @retype(%x: tensor<8xf64>) {
  // expected-error @below {{must be ranked tensor of f16, bf16 or f32}}
  %0 = scull.retype %x : (tensor<8xf64>) -> tensor<8xf16>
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
