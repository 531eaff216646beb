// sum(gelu(x + b) * t), with the tanh form of GELU
// Flags: --grad=0,1

!scalar = tensor<f32>
!row = tensor<?xf32>
!matrix = tensor<?x?xf32>

func.func private @gelu(%x: !matrix) -> !matrix {
  %half = scull.scalar 0.5 : !scalar
  %one = scull.scalar 1 : !scalar
  %cubic = scull.scalar 0.044715 : !scalar
  %root = scull.scalar 0.7978845608028654 : !scalar
  %square = scull.mul %x, %x : !matrix
  %cube = scull.mul %square, %x : !matrix
  %bend = scull.mul %cube, %cubic : (!matrix, !scalar) -> !matrix
  %bent = scull.add %x, %bend : !matrix
  %inner = scull.mul %bent, %root : (!matrix, !scalar) -> !matrix
  %tanh = scull.tanh %inner : !matrix
  %gate = scull.add %tanh, %one : (!matrix, !scalar) -> !matrix
  %halved = scull.mul %x, %half : (!matrix, !scalar) -> !matrix
  %y = scull.mul %halved, %gate : !matrix
  return %y : !matrix
}

func.func @main(%x: !matrix, %b: !row, %t: !matrix) -> !scalar {
  %biased = scull.add %x, %b : (!matrix, !row) -> !matrix
  %y = func.call @gelu(%biased) : (!matrix) -> !matrix
  %weighted = scull.mul %y, %t : !matrix
  %loss = scull.reduce_sum %weighted axes = [0, 1] : (!matrix) -> !scalar
  return %loss : !scalar
}
