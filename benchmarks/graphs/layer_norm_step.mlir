// sum(layer_norm(x, g, b) * t)
// Flags: --grad=0,1,2

!scalar = tensor<f32>
!row = tensor<?xf32>
!column = tensor<?x1xf32>
!matrix = tensor<?x?xf32>

func.func @main(%x: !matrix, %g: !row, %b: !row, %t: !matrix) -> !scalar {
  %mean = scull.reduce_mean %x axes = [1], keepdims = true
      : (!matrix) -> !column
  %centred = scull.sub %x, %mean : (!matrix, !column) -> !matrix
  %squares = scull.mul %centred, %centred : !matrix
  %variance = scull.reduce_mean %squares axes = [1], keepdims = true
      : (!matrix) -> !column
  %epsilon = scull.scalar 0.00001 : !scalar
  %safe = scull.add %variance, %epsilon : (!column, !scalar) -> !column
  %scale = scull.rsqrt %safe : !column
  %normal = scull.mul %centred, %scale : (!matrix, !column) -> !matrix
  %scaled = scull.mul %normal, %g : (!matrix, !row) -> !matrix
  %y = scull.add %scaled, %b : (!matrix, !row) -> !matrix
  %weighted = scull.mul %y, %t : !matrix
  %loss = scull.reduce_sum %weighted axes = [0, 1] : (!matrix) -> !scalar
  return %loss : !scalar
}
