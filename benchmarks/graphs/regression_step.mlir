// mean(huber(x + b, y)) + 1e-4 * l1_norm(x)
// Flags: --grad=0,1

!scalar = tensor<f32>
!row = tensor<?xf32>
!matrix = tensor<?x?xf32>

func.func @main(%x: !matrix, %b: !row, %y: !matrix) -> !scalar {
  %prediction = scull.add %x, %b : (!matrix, !row) -> !matrix
  %losses, %residual = scull.huber_loss %prediction, %y delta = 1 : !matrix
  %mean = scull.reduce_mean %losses axes = [0, 1] : (!matrix) -> !scalar
  %norm = scull.l1_norm %x : (!matrix) -> !scalar
  %weight = scull.scalar 0.0001 : !scalar
  %penalty = scull.mul %weight, %norm : !scalar
  %loss = scull.add %mean, %penalty : !scalar
  return %loss : !scalar
}
