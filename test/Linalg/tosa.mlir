// TOSA, through upstream's passes.
// RUN: %each %checked
// RUN: %if opencl %{ %each --target=opencl %checked %}
// RUN: %each --target=xpu-sim %checked

func.func @block(%x: tensor<1x8x8x4xf32>, %w: tensor<6x3x3x4xf32>, %bias: tensor<6xf32>,
                 %depthwise: tensor<3x3x6x2xf32>, %more: tensor<12xf32>) -> tensor<1x2x2x12xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %a = tosa.conv2d %x, %w, %bias, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>,
      pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>}
      : (tensor<1x8x8x4xf32>, tensor<6x3x3x4xf32>, tensor<6xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x8x8x6xf32>
  %b = tosa.clamp %a {min_val = 0.0 : f32, max_val = 6.0 : f32} : (tensor<1x8x8x6xf32>) -> tensor<1x8x8x6xf32>
  %c = tosa.max_pool2d %b {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>}
      : (tensor<1x8x8x6xf32>) -> tensor<1x4x4x6xf32>
  %d = tosa.depthwise_conv2d %c, %depthwise, %more, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>,
      pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>}
      : (tensor<1x4x4x6xf32>, tensor<3x3x6x2xf32>, tensor<12xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x12xf32>
  %e = tosa.avg_pool2d %d, %zero, %zero {acc_type = f32, kernel = array<i64: 3, 3>,
      pad = array<i64: 1, 0, 1, 0>, stride = array<i64: 2, 2>}
      : (tensor<1x4x4x12xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2x12xf32>
  return %e : tensor<1x2x2x12xf32>
}

func.func @classify(%x: tensor<1x5x7xf32>, %w: tensor<1x7x9xf32>) -> (tensor<1x5xi32>, tensor<5x9xf32>) {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %y = tosa.matmul %x, %w, %zero, %zero
      : (tensor<1x5x7xf32>, tensor<1x7x9xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x5x9xf32>
  %best = tosa.argmax %y {axis = 2 : i32} : (tensor<1x5x9xf32>) -> tensor<1x5xi32>
  %peak = tosa.reduce_max %y {axis = 2 : i32} : (tensor<1x5x9xf32>) -> tensor<1x5x1xf32>
  %below = tosa.sub %y, %peak : (tensor<1x5x9xf32>, tensor<1x5x1xf32>) -> tensor<1x5x9xf32>
  %share = tosa.sigmoid %below : (tensor<1x5x9xf32>) -> tensor<1x5x9xf32>
  %shape = tosa.const_shape {values = dense<[5, 9]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %flat = tosa.reshape %share, %shape : (tensor<1x5x9xf32>, !tosa.shape<2>) -> tensor<5x9xf32>
  return %best, %flat : tensor<1x5xi32>, tensor<5x9xf32>
}

func.func @quantized(%x: tensor<1x5x7xi8>, %w: tensor<1x7x9xi8>) -> tensor<1x5x9xi8> {
  %point = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y = tosa.matmul %x, %w, %point, %point
      : (tensor<1x5x7xi8>, tensor<1x7x9xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x5x9xi32>
  %factor = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %shift = "tosa.const"() <{values = dense<37> : tensor<1xi8>}> : () -> tensor<1xi8>
  %none = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %small = tosa.rescale %y, %factor, %shift, %none, %point {scale32 = true, rounding_mode = SINGLE_ROUND,
      per_channel = false, input_unsigned = false, output_unsigned = false}
      : (tensor<1x5x9xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x5x9xi8>
  return %small : tensor<1x5x9xi8>
}

func.func @branch(%x: tensor<4xf32>, %c: tensor<i1>) -> tensor<4xf32> {
  %y = tosa.cond_if %c (%a = %x) : tensor<i1> (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%a: tensor<4xf32>):
    %b = tosa.abs %a : (tensor<4xf32>) -> tensor<4xf32>
    tosa.yield %b : tensor<4xf32>
  } else {
  ^bb0(%a: tensor<4xf32>):
    %b = tosa.tanh %a : (tensor<4xf32>) -> tensor<4xf32>
    tosa.yield %b : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}
