// Kernels that Paddle's engineers write by hand, each with its gradients. Make one an operator:
//
//   scull-compile examples/paddle_kernels.mlir --entry=renorm --emit=paddle-op -o renorm_op
//   pip install --no-build-isolation ./renorm_op

!matrix = tensor<?x?xf32>
!images = tensor<?x?x?x?xf32>

func.func @l1_norm(%x: !matrix) -> tensor<f32> {
  %norm = scull.l1_norm %x : (!matrix) -> tensor<f32>
  return %norm : tensor<f32>
}

func.func @renorm(%x: !matrix) -> !matrix {
  %out = scull.renorm %x p = 2, axis = 0, max_norm = 1 : !matrix
  return %out : !matrix
}

func.func @huber_loss(%x: !matrix, %y: !matrix) -> !matrix {
  %loss, %residual = scull.huber_loss %x, %y delta = 1 : !matrix
  return %loss : !matrix
}

func.func @add_channel(%x: !images, %bias: tensor<?xf32>) -> !images {
  %out = scull.add %x, %bias axis = 1 : (!images, tensor<?xf32>) -> !images
  return %out : !images
}

func.func @transpose(%x: !matrix) -> !matrix {
  %out = scull.transpose %x perm = [1, 0] : (!matrix) -> !matrix
  return %out : !matrix
}

func.func @colwise_sum(%x: !matrix) -> tensor<?xf32> {
  %out = scull.colwise_sum %x : (!matrix) -> tensor<?xf32>
  return %out : tensor<?xf32>
}

func.func @rowwise_sum(%x: !matrix) -> tensor<?xf32> {
  %out = scull.rowwise_sum %x : (!matrix) -> tensor<?xf32>
  return %out : tensor<?xf32>
}
