// Convolutions, pools and products, in the layouts that linalg has.
// RUN: %each %checked
// RUN: %if opencl %{ %each --target=opencl %checked %}
// RUN: %each --target=xpu-sim %checked

// Named or not, each is a contraction to the planner.
// RUN: for entry in channels_last groups bytes product_of_halves generic_conv generic_product; do \
// RUN:   scull-run %s --entry=$entry --explain | grep 'contractions take' || exit 1; done

func.func @channels_last(%x: tensor<2x9x9x3xf32>, %w: tensor<3x2x3x5xf32>, %start: tensor<2x4x7x5xf32>) -> tensor<2x4x7x5xf32> {
  %y = linalg.conv_2d_nhwc_hwcf {strides = dense<[2, 1]> : vector<2xi64>, dilations = dense<[1, 2]> : vector<2xi64>}
      ins(%x, %w : tensor<2x9x9x3xf32>, tensor<3x2x3x5xf32>) outs(%start : tensor<2x4x7x5xf32>) -> tensor<2x4x7x5xf32>
  return %y : tensor<2x4x7x5xf32>
}

func.func @fewer_windows(%x: tensor<2x3x20xf32>, %w: tensor<4x3x3xf32>, %start: tensor<2x4x5xf32>) -> tensor<2x4x5xf32> {
  %y = linalg.conv_1d_ncw_fcw {strides = dense<[2]> : vector<1xi64>, dilations = dense<[1]> : vector<1xi64>}
      ins(%x, %w : tensor<2x3x20xf32>, tensor<4x3x3xf32>) outs(%start : tensor<2x4x5xf32>) -> tensor<2x4x5xf32>
  return %y : tensor<2x4x5xf32>
}

func.func @groups(%x: tensor<1x6x6x2x3xf32>, %w: tensor<2x4x3x3x3xf32>, %start: tensor<1x4x4x2x4xf32>) -> tensor<1x4x4x2x4xf32> {
  %y = linalg.conv_2d_nhwgc_gfhwc {strides = dense<[1, 1]> : vector<2xi64>, dilations = dense<[1, 1]> : vector<2xi64>}
      ins(%x, %w : tensor<1x6x6x2x3xf32>, tensor<2x4x3x3x3xf32>) outs(%start : tensor<1x4x4x2x4xf32>) -> tensor<1x4x4x2x4xf32>
  return %y : tensor<1x4x4x2x4xf32>
}

func.func @multiplier(%x: tensor<1x6x6x3xf32>, %w: tensor<3x3x3x2xf32>, %start: tensor<1x4x4x3x2xf32>) -> tensor<1x4x4x3x2xf32> {
  %y = linalg.depthwise_conv_2d_nhwc_hwcm {strides = dense<[1, 1]> : vector<2xi64>, dilations = dense<[1, 1]> : vector<2xi64>}
      ins(%x, %w : tensor<1x6x6x3xf32>, tensor<3x3x3x2xf32>) outs(%start : tensor<1x4x4x3x2xf32>) -> tensor<1x4x4x3x2xf32>
  return %y : tensor<1x4x4x3x2xf32>
}

func.func @no_channels(%x: tensor<7x8xf32>, %w: tensor<3x2xf32>, %start: tensor<5x7xf32>) -> tensor<5x7xf32> {
  %y = linalg.conv_2d
      ins(%x, %w : tensor<7x8xf32>, tensor<3x2xf32>) outs(%start : tensor<5x7xf32>) -> tensor<5x7xf32>
  return %y : tensor<5x7xf32>
}

func.func @bytes(%x: tensor<1x3x6x6xi8>, %w: tensor<4x3x3x3xi8>, %start: tensor<1x4x4x4xi32>) -> tensor<1x4x4x4xi32> {
  %y = linalg.conv_2d_nchw_fchw {strides = dense<[1, 1]> : vector<2xi64>, dilations = dense<[1, 1]> : vector<2xi64>}
      ins(%x, %w : tensor<1x3x6x6xi8>, tensor<4x3x3x3xi8>) outs(%start : tensor<1x4x4x4xi32>) -> tensor<1x4x4x4xi32>
  return %y : tensor<1x4x4x4xi32>
}

func.func @halves(%x: tensor<1x3x6x6xf16>, %w: tensor<4x3x3x3xf16>, %start: tensor<1x4x4x4xf32>) -> tensor<1x4x4x4xf32> {
  %y = linalg.conv_2d_nchw_fchw {strides = dense<[1, 1]> : vector<2xi64>, dilations = dense<[1, 1]> : vector<2xi64>}
      ins(%x, %w : tensor<1x3x6x6xf16>, tensor<4x3x3x3xf16>) outs(%start : tensor<1x4x4x4xf32>) -> tensor<1x4x4x4xf32>
  return %y : tensor<1x4x4x4xf32>
}

func.func @sum_pool(%x: tensor<2x9x3xf32>, %w: tensor<3xf32>, %start: tensor<2x3x3xf32>) -> tensor<2x3x3xf32> {
  %y = linalg.pooling_nwc_sum {strides = dense<[2]> : vector<1xi64>, dilations = dense<[2]> : vector<1xi64>}
      ins(%x, %w : tensor<2x9x3xf32>, tensor<3xf32>) outs(%start : tensor<2x3x3xf32>) -> tensor<2x3x3xf32>
  return %y : tensor<2x3x3xf32>
}

func.func @min_pool(%x: tensor<1x6x6x3xf32>, %w: tensor<2x2xf32>, %start: tensor<1x3x3x3xf32>) -> tensor<1x3x3x3xf32> {
  %y = linalg.pooling_nhwc_min {strides = dense<[2, 2]> : vector<2xi64>, dilations = dense<[1, 1]> : vector<2xi64>}
      ins(%x, %w : tensor<1x6x6x3xf32>, tensor<2x2xf32>) outs(%start : tensor<1x3x3x3xf32>) -> tensor<1x3x3x3xf32>
  return %y : tensor<1x3x3x3xf32>
}

func.func @product_of_halves(%x: tensor<9x33xf16>, %w: tensor<33x17xf16>, %start: tensor<9x17xf16>) -> tensor<9x17xf16> {
  %y = linalg.matmul
      ins(%x, %w : tensor<9x33xf16>, tensor<33x17xf16>) outs(%start : tensor<9x17xf16>) -> tensor<9x17xf16>
  return %y : tensor<9x17xf16>
}

func.func @product_of_bf16(%x: tensor<2x9x33xbf16>, %w: tensor<2x33x17xbf16>, %start: tensor<2x9x17xbf16>) -> tensor<2x9x17xbf16> {
  %y = linalg.batch_matmul
      ins(%x, %w : tensor<2x9x33xbf16>, tensor<2x33x17xbf16>) outs(%start : tensor<2x9x17xbf16>) -> tensor<2x9x17xbf16>
  return %y : tensor<2x9x17xbf16>
}

func.func @generic_conv(%w: tensor<3x4x5xf32>, %x: tensor<4x20x2xf32>, %start: tensor<5x2x9xf32>) -> tensor<5x2x9xf32> {
  %y = linalg.generic {indexing_maps = [affine_map<(k, n, p, c, o) -> (k, c, o)>,
                                        affine_map<(k, n, p, c, o) -> (c, k + 2 * p, n)>,
                                        affine_map<(k, n, p, c, o) -> (o, n, p)>],
                       iterator_types = ["reduction", "parallel", "parallel", "reduction", "parallel"]}
      ins(%w, %x : tensor<3x4x5xf32>, tensor<4x20x2xf32>) outs(%start : tensor<5x2x9xf32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %product = arith.mulf %a, %b : f32
    %next = arith.addf %product, %sum : f32
    linalg.yield %next : f32
  } -> tensor<5x2x9xf32>
  return %y : tensor<5x2x9xf32>
}

func.func @generic_product(%x: tensor<33x9xf32>, %w: tensor<17x33xf32>, %start: tensor<9x17xf32>) -> tensor<9x17xf32> {
  %y = linalg.generic {indexing_maps = [affine_map<(k, i, j) -> (k, i)>, affine_map<(k, i, j) -> (j, k)>,
                                        affine_map<(k, i, j) -> (i, j)>],
                       iterator_types = ["reduction", "parallel", "parallel"]}
      ins(%x, %w : tensor<33x9xf32>, tensor<17x33xf32>) outs(%start : tensor<9x17xf32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %product = arith.mulf %a, %b : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<9x17xf32>
  return %y : tensor<9x17xf32>
}
