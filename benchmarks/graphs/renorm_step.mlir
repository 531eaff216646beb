// sum(renorm(x) * t), by rows
// Flags: --grad=0

!scalar = tensor<f32>
!matrix = tensor<?x?xf32>

func.func @main(%x: !matrix, %t: !matrix) -> !scalar {
  %limited = scull.renorm %x p = 2, axis = 0, max_norm = 1 : !matrix
  %weighted = scull.mul %limited, %t : !matrix
  %loss = scull.reduce_sum %weighted axes = [0, 1] : (!matrix) -> !scalar
  return %loss : !scalar
}
