// The mean Huber loss of predictions x against targets y. docs/xpu.md follows
// it and its gradient down to an XPU kernel.
//
//   scripts/run examples/huber_loss.mlir --grad=0 --random --target=xpu-sim --check --bench

!matrix = tensor<512x1024xf32>

func.func @main(%x: !matrix, %y: !matrix) -> tensor<f32> {
  %losses, %residual = scull.huber_loss %x, %y delta = 1
      : (!matrix, !matrix) -> (!matrix, !matrix)
  %mean = scull.reduce_mean %losses axes = [0, 1] : (!matrix) -> tensor<f32>
  return %mean : tensor<f32>
}
