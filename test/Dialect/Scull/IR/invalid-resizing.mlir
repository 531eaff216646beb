// The rules of resizing.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @method(%x: tensor<1x2x5xf32>) {
  // expected-error @below {{interp_method must be nearest or linear, but is 'cubic'}}
  %0 = scull.interpolate %x size = [4], interp_method = "cubic"
      : (tensor<1x2x5xf32>) -> tensor<1x2x?xf32>
  return
}

// -----

func.func @integers(%x: tensor<1x2x5xi32>) {
  // expected-error @below {{linear resizing needs floats, but x has 'i32'}}
  %0 = scull.interpolate %x size = [4], interp_method = "linear"
      : (tensor<1x2x5xi32>) -> tensor<1x2x?xi32>
  return
}

// -----

func.func @align_mode(%x: tensor<1x2x5xf32>) {
  // expected-error @below {{align_mode must be 0 or 1, but is 2}}
  %0 = scull.interpolate %x size = [4], align_mode = 2
      : (tensor<1x2x5xf32>) -> tensor<1x2x?xf32>
  return
}

// -----

func.func @no_size(%x: tensor<1x2x5xf32>) {
  // expected-error @below {{needs a size or a scale}}
  %0 = scull.interpolate %x align_corners = true
      : (tensor<1x2x5xf32>) -> tensor<1x2x?xf32>
  return
}

// -----

func.func @scales(%x: tensor<1x2x5xf32>) {
  // expected-error @below {{scale must have one entry for each of x's 1 spatial dimension, but has 2}}
  %0 = scull.interpolate %x scale = [2, 2]
      : (tensor<1x2x5xf32>) -> tensor<1x2x?xf32>
  return
}

// -----

func.func @scale(%x: tensor<1x2x5xf32>) {
  // expected-error @below {{scale must be from 2^-16 to 2^16, not nan}}
  %0 = scull.interpolate %x scale = [nan]
      : (tensor<1x2x5xf32>) -> tensor<1x2x?xf32>
  return
}

// -----

func.func @size(%x: tensor<1x2x5xf32>) {
  // expected-error @below {{size must be from 1 to 2^24, not 0}}
  %0 = scull.interpolate %x size = [0]
      : (tensor<1x2x5xf32>) -> tensor<1x2x?xf32>
  return
}

// -----

func.func @empty(%x: tensor<1x2x0xf32>) {
  // expected-error @below {{dimension 2 of x must have from 1 to 2^36 elements, but has 0}}
  %0 = scull.interpolate %x size = [4]
      : (tensor<1x2x0xf32>) -> tensor<1x2x?xf32>
  return
}

// -----

func.func @dout(%x: tensor<1x2x5xf32>) {
  // expected-error @below {{x resized}}
  %0 = scull.interpolate_grad %x, %x scale = [2] : tensor<1x2x5xf32>
  return
}
