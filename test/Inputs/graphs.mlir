// Graphs that are not benchmarks, and should fuse as well as those do.

!scalar = tensor<f32>
!matrix = tensor<?x?xf32>
!wide = tensor<?x4096xf32>
!half = tensor<?x2048xf32>
!groups = tensor<?x32x128xf32>
!statistic = tensor<?x32x1xf32>

func.func private @blend(%old: !matrix, %new: !matrix, %share: !scalar) -> !matrix {
  %change = scull.sub %new, %old : !matrix
  %step = scull.mul %change, %share : (!matrix, !scalar) -> !matrix
  %blend = scull.add %old, %step : !matrix
  return %blend : !matrix
}

func.func @adam(%w: !matrix, %d: !matrix, %m: !matrix, %v: !matrix) -> (!matrix, !matrix, !matrix) {
  %fast = scull.scalar 0.1 : !scalar
  %slow = scull.scalar 0.001 : !scalar
  %epsilon = scull.scalar 0.00000001 : !scalar
  %square = scull.mul %d, %d : !matrix
  %magnitude = scull.abs %v : !matrix
  %mean = func.call @blend(%m, %d, %fast) : (!matrix, !matrix, !scalar) -> !matrix
  %power = func.call @blend(%magnitude, %square, %slow) : (!matrix, !matrix, !scalar) -> !matrix
  %root = scull.sqrt %power : !matrix
  %safe = scull.add %root, %epsilon : (!matrix, !scalar) -> !matrix
  %direction = scull.div %mean, %safe : !matrix
  %step = scull.mul %direction, %slow : (!matrix, !scalar) -> !matrix
  %moved = scull.sub %w, %step : !matrix
  return %moved, %mean, %power : !matrix, !matrix, !matrix
}

func.func @transposed_loss(%x: !matrix, %y: !matrix) -> !scalar {
  %turned = scull.transpose %x perm = [1, 0] : !matrix
  %losses, %residual = scull.huber_loss %turned, %y delta = 1 : !matrix
  %loss = scull.reduce_mean %losses axes = [0, 1] : (!matrix) -> !scalar
  return %loss : !scalar
}

func.func @gated(%x: !wide) -> !half {
  %values = scull.slice %x[:, :2048] : (!wide) -> !half
  %gates = scull.slice %x[:, 2048:] : (!wide) -> !half
  %open = scull.sigmoid %gates : !half
  %out = scull.mul %values, %open : !half
  return %out : !half
}

// A layer norm of each group of 128 columns.
func.func @reshaped_norm(%x: !wide, %g: tensor<4096xf32>) -> !wide {
  %rows = scull.dim %x axis = 0 : !wide
  %squashed = scull.tanh %x : !wide
  %groups = scull.reshape %squashed sizes(%rows) : !wide to !groups
  %mean = scull.reduce_mean %groups axes = [2], keepdims = true : (!groups) -> !statistic
  %centred = scull.sub %groups, %mean : (!groups, !statistic) -> !groups
  %squares = scull.mul %centred, %centred : !groups
  %variance = scull.reduce_mean %squares axes = [2], keepdims = true : (!groups) -> !statistic
  %scale = scull.rsqrt %variance : !statistic
  %normal = scull.mul %centred, %scale : (!groups, !statistic) -> !groups
  %joined = scull.reshape %normal sizes(%rows) : !groups to !wide
  %out = scull.mul %joined, %g : (!wide, tensor<4096xf32>) -> !wide
  return %out : !wide
}

// Its gradient is as wide as x, and its loss only half.
func.func @gated_loss(%x: tensor<?x4096xf32>, %t: tensor<?x2048xf32>) -> tensor<f32> {
  %values = scull.slice %x[:, :2048] : (tensor<?x4096xf32>) -> tensor<?x2048xf32>
  %gates = scull.slice %x[:, 2048:] : (tensor<?x4096xf32>) -> tensor<?x2048xf32>
  %open = scull.sigmoid %gates : tensor<?x2048xf32>
  %passed = scull.mul %values, %open : tensor<?x2048xf32>
  %weighted = scull.mul %passed, %t : tensor<?x2048xf32>
  %loss = scull.reduce_sum %weighted axes = [0, 1] : (tensor<?x2048xf32>) -> tensor<f32>
  return %loss : tensor<f32>
}

func.func @transposed_norm(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %limited = scull.renorm %x p = 2, axis = 0, max_norm = 1 : tensor<?x?xf32>
  %0 = scull.transpose %limited perm = [1, 0] : tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// Needs two sweeps, and the second recomputes %powers.
func.func @column_shares(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %powers = scull.exp %x : tensor<?x?xf32>
  %totals = scull.colwise_sum %powers : (tensor<?x?xf32>) -> tensor<?xf32>
  %0 = scull.div %powers, %totals : (tensor<?x?xf32>, tensor<?xf32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}
