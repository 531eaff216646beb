// The Huber loss of a linear model, for any number of samples and features.

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

func.func @loss(%w: !vector, %x: !matrix, %y: !vector) -> tensor<f32> {
  %terms = scull.mul %x, %w : (!matrix, !vector) -> !matrix
  %prediction = scull.rowwise_sum %terms : (!matrix) -> !vector
  %losses, %residual = scull.huber_loss %prediction, %y delta = 1 : !vector
  %loss = scull.reduce_mean %losses axes = [0] : (!vector) -> tensor<f32>
  return %loss : tensor<f32>
}
