// renorm(w - 0.1 * (d + 1e-4 * sign(w))), by rows

!scalar = tensor<f32>
!matrix = tensor<?x?xf32>

func.func @main(%w: !matrix, %d: !matrix) -> !matrix {
  %weight = scull.scalar 0.0001 : !scalar
  %rate = scull.scalar 0.1 : !scalar
  %sign = scull.sign %w : !matrix
  %penalty = scull.mul %sign, %weight : (!matrix, !scalar) -> !matrix
  %direction = scull.add %d, %penalty : !matrix
  %step = scull.mul %direction, %rate : (!matrix, !scalar) -> !matrix
  %moved = scull.sub %w, %step : !matrix
  %limited = scull.renorm %moved p = 2, axis = 0, max_norm = 1 : !matrix
  return %limited : !matrix
}
