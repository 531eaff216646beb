// The rules of the norm layers.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @first_axis(%x: tensor<4x8xf32>) {
  // expected-error @below {{axis 2 is out of range for rank 2}}
  %0:3 = scull.layer_norm %x begin_norm_axis = 2
      : (tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4xf32>, tensor<4xf32>)
  return
}

// -----

func.func @rms_axis(%x: tensor<4x8xf32>) {
  // expected-error @below {{axis -3 is out of range for rank 2}}
  %0 = scull.rms_norm %x begin_norm_axis = -3 : tensor<4x8xf32>
  return
}

// -----

func.func @bias(%x: tensor<4x8xf32>, %v: tensor<7xf32>) {
  // expected-error @below {{dimension 0 of bias (7) must be 1 or equal dimension 0 of the normalised dimensions (8)}}
  %0:3 = scull.layer_norm %x bias(%v : tensor<7xf32>)
      : (tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4xf32>, tensor<4xf32>)
  return
}

// -----

func.func @flat_scale(%x: tensor<4x8xf32>, %v: tensor<8xf32>) {
  // expected-error @below {{scale ([8]) and the normalised elements ([32]) must have the same shape}}
  %0 = scull.rms_norm %x scale(%v : tensor<8xf32>) begin_norm_axis = 0 : tensor<4x8xf32>
  return
}

// -----

func.func @format(%x: tensor<4x8xf32>) {
  // expected-error @below {{data_format must be one of NC, NCL, NCHW, NCDHW, NLC, NHWC, NDHWC, but is 'CHW'}}
  %0:3 = scull.group_norm %x groups = 2, data_format = "CHW"
      : (tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4x2xf32>, tensor<4x2xf32>)
  return
}

// -----

func.func @no_channels(%x: tensor<8xf32>) {
  // expected-error @below {{x must have samples and channels, but has rank 1}}
  %0:3 = scull.instance_norm %x : (tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>)
  return
}

// -----

func.func @no_groups(%x: tensor<4x8xf32>) {
  // expected-error @below {{groups must be positive, but is 0}}
  %0:3 = scull.group_norm %x groups = 0
      : (tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4x2xf32>, tensor<4x2xf32>)
  return
}

// -----

func.func @uneven_groups(%x: tensor<4x8xf32>) {
  // expected-error @below {{groups (3) must divide the channels (8)}}
  %0:3 = scull.group_norm %x groups = 3
      : (tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4x2xf32>, tensor<4x2xf32>)
  return
}

// -----

func.func @channel_scale(%x: tensor<4x8xf32>, %v: tensor<7xf32>) {
  // expected-error @below {{scale ([7]) and the channels of x ([8]) must have the same shape}}
  %0:3 = scull.group_norm %x scale(%v : tensor<7xf32>) groups = 2
      : (tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4x2xf32>, tensor<4x2xf32>)
  return
}

// -----

func.func @running_mean(%x: tensor<4x8xf32>, %v: tensor<7xf32>) {
  // expected-error @below {{mean ([7]) and the channels of x ([8]) must have the same shape}}
  %0:5 = scull.batch_norm %x, %v, %v
      : (tensor<4x8xf32>, tensor<7xf32>, tensor<7xf32>)
      -> (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>)
  return
}
