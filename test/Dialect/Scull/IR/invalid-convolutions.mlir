// The rules of the convolutions.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @no_image(%x: tensor<4x5xf32>, %w: tensor<6x4xf32>) {
  // expected-error @below {{x must have a batch, channels and 1 to 6 spatial dimensions, but has rank 2}}
  %0 = scull.conv %x, %w
      : (tensor<4x5xf32>, tensor<6x4xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @types(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf64>) {
  // expected-error @below {{must have the same element type}}
  %0 = scull.conv %x, %w
      : (tensor<1x4x5xf32>, tensor<6x4x3xf64>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @ranks(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3x3xf32>) {
  // expected-error @below {{x ([1, 4, 5]) and filter ([6, 4, 3, 3]) must have the same rank}}
  %0 = scull.conv %x, %w
      : (tensor<1x4x5xf32>, tensor<6x4x3x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @format(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{data_format must be one of NCL, NCHW, NCDHW, NLC, NHWC, NDHWC, but is 'CHW'}}
  %0 = scull.conv %x, %w data_format = "CHW"
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @algorithm(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{padding_algorithm must be EXPLICIT, SAME or VALID, but is 'FULL'}}
  %0 = scull.conv %x, %w padding_algorithm = "FULL"
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @paddings(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{paddings must have one entry or two for each of x's 1 spatial dimension, but has 3}}
  %0 = scull.conv %x, %w paddings = [1, 1, 1]
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @paddings_and_same(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{paddings must be 0 with the padding_algorithm SAME}}
  %0 = scull.conv %x, %w paddings = [1], padding_algorithm = "SAME"
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @negative_padding(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{paddings must be from 0 to 2^24, not -1}}
  %0 = scull.conv %x, %w paddings = [-1]
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @strides(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{strides must have one entry for each of x's 1 spatial dimension, but has 2}}
  %0 = scull.conv %x, %w strides = [1, 1]
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @no_stride(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{strides must be from 1 to 2^24, not 0}}
  %0 = scull.conv %x, %w strides = [0]
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @huge_dilation(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{dilations must be from 1 to 2^24, not 99999999999}}
  %0 = scull.conv %x, %w dilations = [99999999999]
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @no_groups(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{groups must be from 1 to 2^24, not 0}}
  %0 = scull.conv %x, %w groups = 0
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @groups_of_filter(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{groups (4) must divide dimension 0 of filter (6)}}
  %0 = scull.conv %x, %w groups = 4
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @groups_of_x(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{groups (3) must divide the channels of x (4)}}
  %0 = scull.conv %x, %w groups = 3
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @channels(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{dimension 1 of filter (4) must be the channels of x (4) over groups (2)}}
  %0 = scull.conv %x, %w groups = 2
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @no_taps(%x: tensor<1x4x5xf32>, %w: tensor<6x4x0xf32>) {
  // expected-error @below {{the length of a window must be from 1 to 2^24, not 0}}
  %0 = scull.conv %x, %w
      : (tensor<1x4x5xf32>, tensor<6x4x0xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @small_image(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{a window that spans 7 does not fit in dimension 2 of x (5) and its padding (1 and 0)}}
  %0 = scull.conv %x, %w dilations = [3], paddings = [1, 0]
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @dout(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>, %d: tensor<1x6x4xf32>) {
  // expected-error @below {{dout}}
  %0:2 = scull.conv_grad %x, %w, %d
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>, tensor<1x6x4xf32>) -> (tensor<1x4x5xf32>, tensor<6x4x3xf32>)
  return
}

// -----

func.func @not_depthwise(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{each of the groups (1) must have one channel, but has 4}}
  %0 = scull.depthwise_conv %x, %w
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return
}

// -----

func.func @transposed_channels(%x: tensor<1x4x5xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{dimension 0 of filter (6) must be the channels of x (4)}}
  %0 = scull.conv_transpose %x, %w
      : (tensor<1x4x5xf32>, tensor<6x4x3xf32>) -> tensor<1x6x?xf32>
  return
}

// -----

func.func @too_many_channels(%x: tensor<1x?x5xf32>, %w: tensor<?x99999999999x3xf32>) {
  // expected-error @below {{would have more than 2^50 channels}}
  %0 = scull.conv_transpose %x, %w groups = 16777216
      : (tensor<1x?x5xf32>, tensor<?x99999999999x3xf32>) -> tensor<1x6x?xf32>
  return
}

// -----

func.func @transposed_empty(%x: tensor<1x4x0xf32>, %w: tensor<4x6x3xf32>) {
  // expected-error @below {{a spatial size of x must be from 1 to 2^50 over the stride, but is 0}}
  %0 = scull.conv_transpose %x, %w
      : (tensor<1x4x0xf32>, tensor<4x6x3xf32>) -> tensor<1x6x?xf32>
  return
}

// -----

func.func @transposed_no_taps(%x: tensor<1x4x5xf32>, %w: tensor<4x6x0xf32>) {
  // expected-error @below {{the length of a window must be from 1 to 2^24, not 0}}
  %0 = scull.conv_transpose %x, %w
      : (tensor<1x4x5xf32>, tensor<4x6x0xf32>) -> tensor<1x6x?xf32>
  return
}

// -----

func.func @output_padding(%x: tensor<1x4x5xf32>, %w: tensor<4x6x3xf32>) {
  // expected-error @below {{output_padding (2) must be less than the stride or the dilation}}
  %0 = scull.conv_transpose %x, %w strides = [2], output_padding = [2]
      : (tensor<1x4x5xf32>, tensor<4x6x3xf32>) -> tensor<1x6x?xf32>
  return
}

// -----

func.func @both(%x: tensor<1x4x5xf32>, %w: tensor<4x6x3xf32>) {
  // expected-error @below {{takes output_padding or output_size, but not both}}
  %0 = scull.conv_transpose %x, %w strides = [2], output_padding = [1], output_size = [12]
      : (tensor<1x4x5xf32>, tensor<4x6x3xf32>) -> tensor<1x6x?xf32>
  return
}

// -----

func.func @nothing_left(%x: tensor<1x4x5xf32>, %w: tensor<4x6x3xf32>) {
  // expected-error @below {{the padding (4 and 4) leaves a size of -1}}
  %0 = scull.conv_transpose %x, %w paddings = [4]
      : (tensor<1x4x5xf32>, tensor<4x6x3xf32>) -> tensor<1x6x?xf32>
  return
}

// -----

func.func @small_output(%x: tensor<1x4x?xf32>, %w: tensor<4x6x3xf32>) {
  // expected-error @below {{output_size must be at least 3, but is 2}}
  %0 = scull.conv_transpose %x, %w output_size = [2]
      : (tensor<1x4x?xf32>, tensor<4x6x3xf32>) -> tensor<1x6x?xf32>
  return
}

// -----

func.func @large_output(%x: tensor<1x4x5xf32>, %w: tensor<4x6x3xf32>) {
  // expected-error @below {{output_size must be less than 13, but is 13}}
  %0 = scull.conv_transpose %x, %w strides = [2], output_size = [13]
      : (tensor<1x4x5xf32>, tensor<4x6x3xf32>) -> tensor<1x6x?xf32>
  return
}
