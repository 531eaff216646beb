
func.func private @f(tensor<8xf32>, tensor<8xi32>, tensor<?xf32>) -> (tensor<f32>, tensor<8xi32>, tensor<8xf32>)

func.func @derivatives(%x: tensor<8xf32>, %i: tensor<8xi32>, %y: tensor<?xf32>, %d: tensor<f32>) {
  %0:2 = scull.grad @f(%x, %i, %y) wrt = [2, 0] : (tensor<8xf32>, tensor<8xi32>, tensor<?xf32>) -> (tensor<?xf32>, tensor<8xf32>)
  %1 = scull.vjp @f(%x, %i, %y) wrt = [2] cotangents(%d, %x : tensor<f32>, tensor<8xf32>) : (tensor<8xf32>, tensor<8xi32>, tensor<?xf32>) -> tensor<?xf32>
  %2:2 = scull.jvp @f(%x, %i, %y) wrt = [2] tangents(%y : tensor<?xf32>) : (tensor<8xf32>, tensor<8xi32>, tensor<?xf32>) -> (tensor<f32>, tensor<8xf32>)
  return
}
// -----

func.func @unary(%x: tensor<4xf32>, %mask: tensor<4xi1>) {
  %0 = scull.neg %x : tensor<4xf32>
  %1 = scull.abs %x : tensor<4xf32>
  %2 = scull.sign %x : tensor<4xf32>
  %3 = scull.floor %x : tensor<4xf32>
  %4 = scull.sqrt %x : tensor<4xf32>
  %5 = scull.rsqrt %x : tensor<4xf32>
  %6 = scull.exp %x : tensor<4xf32>
  %7 = scull.expm1 %x : tensor<4xf32>
  %8 = scull.log %x : tensor<4xf32>
  %9 = scull.log1p %x : tensor<4xf32>
  %10 = scull.tanh %x : tensor<4xf32>
  %11 = scull.sigmoid %x : tensor<4xf32>
  %12 = scull.erf %x : tensor<4xf32>
  %13 = scull.sin %x : tensor<4xf32>
  %14 = scull.cos %x : tensor<4xf32>
  %15 = scull.stop_gradient %x : tensor<4xf32>
  %16 = scull.not %mask : tensor<4xi1>
  %17 = scull.cast %x : (tensor<4xf32>) -> tensor<4xbf16>
  return
}

func.func @binary(%x: tensor<4xf32>, %y: tensor<4xf32>, %mask: tensor<4xi1>) {
  %0 = scull.add %x, %y : tensor<4xf32>
  %1 = scull.sub %x, %y : tensor<4xf32>
  %2 = scull.mul %x, %y : tensor<4xf32>
  %3 = scull.div %x, %y : tensor<4xf32>
  %4 = scull.pow %x, %y : tensor<4xf32>
  %5 = scull.maximum %x, %y : tensor<4xf32>
  %6 = scull.minimum %x, %y : tensor<4xf32>
  %7 = scull.and %mask, %mask : tensor<4xi1>
  %8 = scull.or %mask, %mask : tensor<4xi1>
  return
}

func.func @placement(%x: tensor<4x8xi32>, %y: tensor<4xi32>, %z: tensor<8x1xi32>,
                     %cube: tensor<2x4x8xi32>, %some: tensor<?x1xi32>) {
  %0 = scull.add %x, %y axis = 0 : (tensor<4x8xi32>, tensor<4xi32>) -> tensor<4x8xi32>
  %1 = scull.sub %y, %x axis = -2 : (tensor<4xi32>, tensor<4x8xi32>) -> tensor<4x8xi32>
  %2 = scull.mul %cube, %z axis = 2 : (tensor<2x4x8xi32>, tensor<8x1xi32>) -> tensor<2x4x8xi32>
  %3 = scull.add %some, %y : (tensor<?x1xi32>, tensor<4xi32>) -> tensor<?x4xi32>
  return
}

func.func @masks(%x: tensor<4xf32>, %y: tensor<f32>, %mask: tensor<2x1xi1>) {
  %0 = scull.compare eq %x, %y : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  %1 = scull.compare ne %x, %y : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  %2 = scull.compare lt %x, %y : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  %3 = scull.compare le %x, %y : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  %4 = scull.compare gt %x, %y : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  %5 = scull.compare ge %x, %y : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
  %6 = scull.select %mask, %x, %y : (tensor<2x1xi1>, tensor<4xf32>, tensor<f32>) -> tensor<2x4xf32>
  return
}
// -----

func.func @add_gradients(%x: tensor<4x8xf32>, %y: tensor<4xf32>) {
  %0:2 = scull.add_grad %x, %x, %x : tensor<4x8xf32>
  %1:2 = scull.add_grad %x, %y, %x axis = 0 : (tensor<4x8xf32>, tensor<4xf32>, tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4xf32>)
  %2 = scull.add_double_grad %x : tensor<4x8xf32> -> tensor<4x8xf32>
  %3 = scull.add_double_grad %x ddx(%x : tensor<4x8xf32>) : tensor<4x8xf32> -> tensor<4x8xf32>
  %4 = scull.add_double_grad %x ddy(%x : tensor<4x8xf32>) : tensor<4x8xf32> -> tensor<4x8xf32>
  %5 = scull.add_double_grad %x ddx(%x : tensor<4x8xf32>) ddy(%y : tensor<4xf32>) axis = 0 : tensor<4x8xf32> -> tensor<4x8xf32>
  return
}

func.func @losses(%x: tensor<4xf32>, %one: tensor<1x1xf32>) {
  %0 = scull.l1_norm %x : (tensor<4xf32>) -> tensor<f32>
  %1 = scull.l1_norm_grad %x, %one : (tensor<4xf32>, tensor<1x1xf32>) -> tensor<4xf32>
  %2:2 = scull.huber_loss %x, %x delta = 0.5 : tensor<4xf32>
  %3:2 = scull.huber_loss_grad %x, %x delta = 0 : tensor<4xf32>
  return
}

func.func @renorm(%x: tensor<4x8xf32>) {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1.5 : tensor<4x8xf32>
  %1 = scull.renorm_grad %x, %x p = inf, axis = -1, max_norm = 0 : tensor<4x8xf32>
  return
}

func.func @matrices(%x: tensor<4x8xf32>, %count: tensor<?xi64>) {
  %0 = scull.transpose %x perm = [-1, 0] : (tensor<4x8xf32>) -> tensor<8x4xf32>
  %1 = scull.fill %count with(-3 : i64) : tensor<?xi64>
  %2 = scull.fill %x with(2.500000e+00 : f32) : tensor<4x8xf32>
  %3 = scull.colwise_sum %x : (tensor<4x8xf32>) -> tensor<8xf32>
  %4 = scull.rowwise_sum %x : (tensor<4x8xf32>) -> tensor<4xf32>
  %5 = scull.rowwise_mean %x : (tensor<4x8xf32>) -> tensor<4xf32>
  return
}
// -----

func.func @reductions(%x: tensor<4x8xf32>, %none: tensor<0xf32>, %n: index) {
  %0 = scull.reduce_sum %x axes = [0, -1] : (tensor<4x8xf32>) -> tensor<f32>
  %1 = scull.reduce_mean %x axes = [1], keepdims = true : (tensor<4x8xf32>) -> tensor<4x1xf32>
  %2 = scull.reduce_max %x axes = [] : tensor<4x8xf32>
  %3 = scull.reduce_min %none axes = [0], keepdims = true allow_empty : (tensor<0xf32>) -> tensor<1xf32>
  %4 = scull.sum_to %x sizes(%n) axis = 0 : tensor<4x8xf32> to tensor<?xf32>
  return
}

func.func @shapes(%x: tensor<?xf32>, %n: index) {
  %0 = scull.constant dense<[1, 2]> : tensor<2xi32>
  %1 = scull.dim %x axis = -1 : tensor<?xf32>
  %2 = scull.from_index %n : tensor<i64>
  %3 = scull.reshape %x : tensor<?xf32> to tensor<4x2xf32>
  %4 = scull.reshape %x sizes(%n, %n) : tensor<?xf32> to tensor<?x2x?xf32>
  %5 = scull.broadcast_to %x sizes(%n) axis = 0 : tensor<?xf32> to tensor<?x8xf32>
  return
}

func.func @numbers() {
  %0 = scull.scalar 3 : tensor<f64>
  %1 = scull.scalar -0 : tensor<f64>
  %2 = scull.scalar 0.1 : tensor<f64>
  %3 = scull.scalar 0.30000000000000004 : tensor<f64>
  %4 = scull.scalar 1.0e-300 : tensor<f64>
  %5 = scull.scalar inf : tensor<f64>
  %6 = scull.scalar -inf : tensor<f64>
  %7 = scull.scalar nan : tensor<f64>
  return
}
// -----

func.func @slices(%x: tensor<4x8xf32>, %some: tensor<?xf32>, %number: tensor<f32>) {
  %0 = scull.slice %x[1:-1, ::-2] : (tensor<4x8xf32>) -> tensor<2x4xf32>
  %1 = scull.slice %x[:, -99:99] : tensor<4x8xf32>
  %2 = scull.slice %x[0::-1, :0:-3] : (tensor<4x8xf32>) -> tensor<1x3xf32>
  %3 = scull.slice %x[3:1, 2::4] : (tensor<4x8xf32>) -> tensor<0x2xf32>
  %4 = scull.slice %some[:3] : tensor<?xf32>
  %5 = scull.slice %number[] : tensor<f32>
  %6 = scull.slice %x[0:2:1, ::] : (tensor<4x8xf32>) -> tensor<2x8xf32>
  return
}

func.func @joins(%x: tensor<4x8xf32>, %row: tensor<8xf32>, %some: tensor<?xf32>, %n: index) {
  %0 = scull.pad %x low = [0, 1], high = [0, 2] with(-1.000000e+00 : f32) : (tensor<4x8xf32>) -> tensor<4x11xf32>
  %1 = scull.pad %some low = [1], high = [0] : tensor<?xf32>
  %2 = scull.concat %x, %x, %x axis = -2 : (tensor<4x8xf32>, tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<12x8xf32>
  %3 = scull.concat %row, %some axis = 0 : (tensor<8xf32>, tensor<?xf32>) -> tensor<?xf32>
  %4 = scull.window %x at(%n, %n) steps = [2, -1] sizes(%n) : tensor<4x8xf32> to tensor<2x?xf32>
  %5 = scull.window %row at(%n) steps = [2] : tensor<8xf32> to tensor<3xf32>
  %6 = scull.place %some in %row at(%n) steps = [-2] : (tensor<?xf32>, tensor<8xf32>) -> tensor<8xf32>
  return
}

func.func @shapes(%row: tensor<8xf32>, %some: tensor<?xf32>, %n: index) {
  %0 = scull.iota axis = 0 : tensor<8xbf16>
  %1 = scull.iota sizes(%n) axis = -1 : tensor<?x8xi32>
  %2 = scull.expand_dims %some axes = [-1, 0] : (tensor<?xf32>) -> tensor<1x?x1xf32>
  %3 = scull.same_shape %some, %some : tensor<?xf32>
  %4 = scull.same_shape %some, %row : (tensor<?xf32>, tensor<8xf32>) -> tensor<8xf32>
  return
}
