// The rules of random bits and dropout.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @seeds(%seed: tensor<2xi64>) {
  // expected-error @below {{seed must have rank 0, but has rank 1}}
  %0 = scull.random_bits %seed : tensor<2xi64> to tensor<4xui32>
  return
}

// -----

func.func @dropout_seeds(%x: tensor<4xf32>, %seed: tensor<4xi64>) {
  // expected-error @below {{seed must have rank 0, but has rank 1}}
  %0 = scull.dropout_grad %seed, %x : (tensor<4xi64>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @probability(%x: tensor<4xf32>, %seed: tensor<i64>) {
  // expected-error @below {{p must be from 0 to 1, but is 1.5}}
  %0 = scull.dropout %x, %seed p = 1.5 : (tensor<4xf32>, tensor<i64>) -> tensor<4xf32>
  return
}

// -----

func.func @mode(%x: tensor<4xf32>, %seed: tensor<i64>) {
  // expected-error @below {{mode must be "upscale_in_train" or "downgrade_in_infer", but is "up"}}
  %0 = scull.dropout %x, %seed mode = "up" : (tensor<4xf32>, tensor<i64>) -> tensor<4xf32>
  return
}

// -----

func.func @axis(%x: tensor<4xf32>, %seed: tensor<i64>) {
  // expected-error @below {{axis holds axis 1, which is out of range for rank 1}}
  %0 = scull.dropout %x, %seed axis = [1] : (tensor<4xf32>, tensor<i64>) -> tensor<4xf32>
  return
}
