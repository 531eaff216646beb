// The sum of the squares of renorm_step's gradient
// Flags: --grad=0

!scalar = tensor<f32>
!matrix = tensor<?x?xf32>

func.func private @renorm_step(%x: !matrix, %t: !matrix) -> !scalar {
  %limited = scull.renorm %x p = 2, axis = 0, max_norm = 1 : !matrix
  %weighted = scull.mul %limited, %t : !matrix
  %loss = scull.reduce_sum %weighted axes = [0, 1] : (!matrix) -> !scalar
  return %loss : !scalar
}

func.func @main(%x: !matrix, %t: !matrix) -> !scalar {
  %dx = scull.grad @renorm_step(%x, %t) wrt = [0]
      : (!matrix, !matrix) -> !matrix
  %squares = scull.mul %dx, %dx : !matrix
  %penalty = scull.reduce_sum %squares axes = [0, 1] : (!matrix) -> !scalar
  return %penalty : !scalar
}
