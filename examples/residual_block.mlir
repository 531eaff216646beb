// The block of ResNet-18 that halves its image: two 3 x 3 convolutions, and a
// 1 x 1 one on the shortcut. Each has the scale and the shift of a batch norm.
// The program is in NCHW, and Scull keeps the channels last between its ends.
//
//   scripts/run examples/residual_block.mlir --random --check --bench
//   scripts/run examples/residual_block.mlir --random --grad=0,1,2,3 --check --bench

!in = tensor<2x64x56x56xf32>
!out = tensor<2x128x28x28xf32>
!channels = tensor<128x1x1xf32>

func.func private @affine(%x: !out, %scale: !channels, %shift: !channels)
    -> !out {
  %scaled = scull.mul %x, %scale : (!out, !channels) -> !out
  %shifted = scull.add %scaled, %shift : (!out, !channels) -> !out
  return %shifted : !out
}

func.func @main(%x: !in, %first: tensor<128x64x3x3xf32>,
                %second: tensor<128x128x3x3xf32>,
                %shortcut: tensor<128x64x1x1xf32>,
                %scale1: !channels, %shift1: !channels,
                %scale2: !channels, %shift2: !channels,
                %scale3: !channels, %shift3: !channels) -> tensor<f32> {
  %a = scull.conv %x, %first strides = [2, 2], paddings = [1, 1]
      : (!in, tensor<128x64x3x3xf32>) -> !out
  %b = call @affine(%a, %scale1, %shift1) : (!out, !channels, !channels) -> !out
  %c = scull.relu %b : !out
  %d = scull.conv %c, %second paddings = [1, 1]
      : (!out, tensor<128x128x3x3xf32>) -> !out
  %e = call @affine(%d, %scale2, %shift2) : (!out, !channels, !channels) -> !out

  %f = scull.conv %x, %shortcut strides = [2, 2]
      : (!in, tensor<128x64x1x1xf32>) -> !out
  %g = call @affine(%f, %scale3, %shift3) : (!out, !channels, !channels) -> !out

  %sum = scull.add %e, %g : !out
  %y = scull.relu %sum : !out
  %squares = scull.mul %y, %y : !out
  %loss = scull.reduce_mean %squares axes = [0, 1, 2, 3]
      : (!out) -> tensor<f32>
  return %loss : tensor<f32>
}
