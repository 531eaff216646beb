// h = x + y, and h * rsqrt(mean(h^2) + 1e-6) * g

!scalar = tensor<f32>
!row = tensor<?xf32>
!column = tensor<?x1xf32>
!matrix = tensor<?x?xf32>

func.func @main(%x: !matrix, %y: !matrix, %g: !row) -> (!matrix, !matrix) {
  %h = scull.add %x, %y : !matrix
  %squares = scull.mul %h, %h : !matrix
  %power = scull.reduce_mean %squares axes = [1], keepdims = true
      : (!matrix) -> !column
  %epsilon = scull.scalar 0.000001 : !scalar
  %safe = scull.add %power, %epsilon : (!column, !scalar) -> !column
  %scale = scull.rsqrt %safe : !column
  %normal = scull.mul %h, %scale : (!matrix, !column) -> !matrix
  %out = scull.mul %normal, %g : (!matrix, !row) -> !matrix
  return %h, %out : !matrix, !matrix
}
