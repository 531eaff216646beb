// The single ops that benchmarks/run.py times. The JIT specialises each on the
// sizes of its inputs.

!scalar = tensor<f32>
!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>
!images = tensor<?x?x?x?xf32>
!channels = tensor<?x1x1xf32>

func.func @l1_norm(%x: !matrix) -> !scalar {
  %norm = scull.l1_norm %x : (!matrix) -> !scalar
  return %norm : !scalar
}

func.func @l1_norm_and_grad(%x: !matrix) -> (!scalar, !matrix) {
  %norm = scull.l1_norm %x : (!matrix) -> !scalar
  %one = scull.scalar 1 : !scalar
  %dx = scull.l1_norm_grad %x, %one : (!matrix, !scalar) -> !matrix
  return %norm, %dx : !scalar, !matrix
}

func.func @huber_loss(%x: !matrix, %y: !matrix) -> !matrix {
  %loss, %residual = scull.huber_loss %x, %y delta = 1 : !matrix
  return %loss : !matrix
}

func.func @add(%x: !matrix, %y: !matrix) -> !matrix {
  %sum = scull.add %x, %y : !matrix
  return %sum : !matrix
}

func.func @add_channel(%x: !images, %b: !channels) -> !images {
  %sum = scull.add %x, %b : (!images, !channels) -> !images
  return %sum : !images
}

func.func @add_grad_channel(%dout: !images) -> tensor<64xf32> {
  %b = scull.constant dense<0.0> : tensor<64xf32>
  %dx, %db = scull.add_grad %dout, %b, %dout axis = 1
      : (!images, tensor<64xf32>, !images) -> (!images, tensor<64xf32>)
  return %db : tensor<64xf32>
}

func.func @renorm_rows(%x: !matrix) -> !matrix {
  %y = scull.renorm %x p = 2, axis = 0, max_norm = 1 : !matrix
  return %y : !matrix
}

func.func @renorm_cols(%x: !matrix) -> !matrix {
  %y = scull.renorm %x p = 2, axis = 1, max_norm = 1 : !matrix
  return %y : !matrix
}

func.func @transpose(%x: !matrix) -> !matrix {
  %y = scull.transpose %x perm = [1, 0] : !matrix
  return %y : !matrix
}

func.func @nchw_to_nhwc(%x: !images) -> !images {
  %y = scull.transpose %x perm = [0, 2, 3, 1] : !images
  return %y : !images
}

func.func @colwise_sum(%x: !matrix) -> !vector {
  %sums = scull.colwise_sum %x : (!matrix) -> !vector
  return %sums : !vector
}

func.func @rowwise_mean(%x: !matrix) -> !vector {
  %means = scull.rowwise_mean %x : (!matrix) -> !vector
  return %means : !vector
}
