// The rules of the pools.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @kind(%x: tensor<1x4x5xf32>) {
  // expected-error @below {{pooling_type must be max or avg, but is 'min'}}
  %0 = scull.pool %x kernel_size = [2], pooling_type = "min"
      : (tensor<1x4x5xf32>) -> tensor<1x4x?xf32>
  return
}

// -----

func.func @no_kernel(%x: tensor<1x4x5xf32>) {
  // expected-error @below {{needs a kernel_size}}
  %0 = scull.pool %x
      : (tensor<1x4x5xf32>) -> tensor<1x4x?xf32>
  return
}

// -----

func.func @empty_kernel(%x: tensor<1x4x5xf32>) {
  // expected-error @below {{kernel_size must be from 1 to 2^24, not 0}}
  %0 = scull.pool %x kernel_size = [0]
      : (tensor<1x4x5xf32>) -> tensor<1x4x?xf32>
  return
}

// -----

func.func @huge_kernel(%x: tensor<1x4x?x?xf32>) {
  // expected-error @below {{kernel_size must have fewer than 2^31 elements}}
  %0 = scull.pool %x kernel_size = [65536, 65536]
      : (tensor<1x4x?x?xf32>) -> tensor<1x4x?x?xf32>
  return
}

// -----

func.func @small_image(%x: tensor<1x4x5xf32>) {
  // expected-error @below {{a window that spans 6 does not fit in dimension 2 of x (5)}}
  %0 = scull.pool %x kernel_size = [6]
      : (tensor<1x4x5xf32>) -> tensor<1x4x?xf32>
  return
}

// -----

func.func @adaptive_padding(%x: tensor<1x4x5xf32>) {
  // expected-error @below {{a global or adaptive pool has no padding or dilation}}
  %0 = scull.pool %x kernel_size = [2], adaptive = true, paddings = [1]
      : (tensor<1x4x5xf32>) -> tensor<1x4x?xf32>
  return
}

// -----

func.func @empty_maximum(%x: tensor<1x4x0xf32>) {
  // expected-error @below {{dimension 2 of x is empty, so has no maximum}}
  %0 = scull.pool %x global_pooling = true
      : (tensor<1x4x0xf32>) -> tensor<1x4x?xf32>
  return
}

// -----

func.func @dout(%x: tensor<1x4x5xf32>, %y: tensor<1x4x2xf32>, %d: tensor<1x4x3xf32>) {
  // expected-error @below {{dout}}
  %0 = scull.pool_grad %x, %y, %d kernel_size = [2]
      : (tensor<1x4x5xf32>, tensor<1x4x2xf32>, tensor<1x4x3xf32>) -> tensor<1x4x5xf32>
  return
}

// -----

func.func @wanted(%x: tensor<1x4x5xf32>, %y: tensor<1x4x3xf32>) {
  // expected-error @below {{wanted}}
  %0 = scull.find_in_window %x, %y kernel_size = [2]
      : (tensor<1x4x5xf32>, tensor<1x4x3xf32>) -> tensor<1x4x2xi32>
  return
}
