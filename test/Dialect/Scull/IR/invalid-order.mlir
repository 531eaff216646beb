// The rules of searches, running sums and sorts.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @dtype(%x: tensor<4x8xf32>) {
  // expected-error @below {{dtype must be int64 or int32, but is 'int8'}}
  %0 = scull.argmax %x dtype = "int8"
      : (tensor<4x8xf32>) -> tensor<4xi64>
  return
}

// -----

func.func @long_for_int32(%x: tensor<2147483648xf32>) {
  // expected-error @below {{an axis of size 2147483648 is too long for int32}}
  %0 = scull.argmin %x dtype = "int32"
      : (tensor<2147483648xf32>) -> tensor<i32>
  return
}

// -----

func.func @empty(%x: tensor<4x0xf32>) {
  // expected-error @below {{dimension 1 of x is empty, so there is no element to choose}}
  %0 = scull.argmax %x
      : (tensor<4x0xf32>) -> tensor<4xi64>
  return
}

// -----

func.func @axis(%x: tensor<4x8xf32>) {
  // expected-error @below {{axis 2 is out of range for rank 2}}
  %0 = scull.cumsum %x axis = 2
      : (tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @flat_dout(%x: tensor<4x8xf32>, %d: tensor<4x8xf32>) {
  // expected-error @below {{dout ([4, 8]) and the sums of x ([32]) must have the same shape}}
  %0 = scull.cumsum_grad %x, %d flatten = true
      : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @long(%x: tensor<2147483649xf32>) {
  // expected-error @below {{an axis of size 2147483649 is above the limit of 2^31}}
  %0 = scull.sort_indices %x axis = 0, count = 1
      : (tensor<2147483649xf32>) -> tensor<1xi64>
  return
}

// -----

func.func @count(%x: tensor<4x8xf32>) {
  // expected-error @below {{count must be from 0 to 8, but is -2}}
  %0 = scull.sort_indices %x axis = 1, count = -2
      : (tensor<4x8xf32>) -> tensor<4x8xi64>
  return
}

// -----

func.func @k(%x: tensor<4x8xf32>) {
  // expected-error @below {{k must be from 0 to 8, but is 9}}
  %0:2 = scull.topk %x k = 9
      : (tensor<4x8xf32>) -> (tensor<4x9xf32>, tensor<4x9xi64>)
  return
}

// -----

func.func @indices(%x: tensor<4x8xf32>, %i: tensor<4x3xi64>, %d: tensor<4x2xf32>) {
  // expected-error @below {{indices ([4, 3]) and the result ([4, 2]) must have the same shape}}
  %0 = scull.topk_grad %x, %i, %d k = 2
      : (tensor<4x8xf32>, tensor<4x3xi64>, tensor<4x2xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @sorted_matrix(%x: tensor<4x8xf32>) {
  // expected-error @below {{sorted must have rank 1, but has rank 2}}
  %0 = scull.searchsorted %x, %x : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xi64>
  return
}
