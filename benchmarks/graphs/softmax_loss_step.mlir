// -sum(log_softmax(x) * t)
// Flags: --grad=0

!scalar = tensor<f32>
!column = tensor<?x1xf32>
!matrix = tensor<?x?xf32>

func.func @main(%x: !matrix, %t: !matrix) -> !scalar {
  %largest = scull.reduce_max %x axes = [1], keepdims = true
      : (!matrix) -> !column
  // The shift cancels, so it needs no gradient.
  %shift = scull.stop_gradient %largest : !column
  %shifted = scull.sub %x, %shift : (!matrix, !column) -> !matrix
  %powers = scull.exp %shifted : !matrix
  %total = scull.reduce_sum %powers axes = [1], keepdims = true
      : (!matrix) -> !column
  %offset = scull.log %total : !column
  %logs = scull.sub %shifted, %offset : (!matrix, !column) -> !matrix
  %weighted = scull.mul %logs, %t : !matrix
  %sum = scull.reduce_sum %weighted axes = [0, 1] : (!matrix) -> !scalar
  %loss = scull.neg %sum : !scalar
  return %loss : !scalar
}
