// Zeros, kinks, infinities and NaN in the losses.

!t = tensor<6xf32>

// RUN: %check-entry norm 6xf32=-inf,-1e-44,0,nan,7,inf 1x1x1xf32=-3
// NORM:      nan
// NORM-NEXT: [3, 3, 0, nan, -3, -3]
func.func @norm(%x: !t, %d: tensor<1x1x1xf32>) -> (tensor<f32>, !t) {
  %norm = scull.l1_norm %x : (!t) -> tensor<f32>
  %dx = scull.l1_norm_grad %x, %d : (!t, tensor<1x1x1xf32>) -> !t
  return %norm, %dx : tensor<f32>, !t
}

// The square of the last residual overflows, but its loss does not.
// RUN: %check-entry huber 6xf32=1,3,0,inf,nan,0 6xf32=2,1,5,0,0,1e30
// HUBER:      [0.5, 2, 8, inf, nan, 2e+30]
// HUBER-NEXT: [1, -2, 5, -inf, nan, 1e+30]
func.func @huber(%x: !t, %y: !t) -> (!t, !t) {
  %loss, %residual = scull.huber_loss %x, %y delta = 2 : !t
  return %loss, %residual : !t, !t
}

// RUN: %check-entry huber_grad 6xf32=1,-2,5,-inf,nan,0 6xf32=3
// HUBER_GRAD:      [-3, 6, -6, 6, nan, 0]
// HUBER_GRAD-NEXT: [3, -6, 6, -6, nan, 0]
// HUBER_GRAD-NEXT: [0, 0, 0, 0, nan, 0]
func.func @huber_grad(%r: !t, %d: !t) -> (!t, !t, !t) {
  %dx, %dy = scull.huber_loss_grad %r, %d delta = 2 : !t
  %flat:2 = scull.huber_loss_grad %r, %d delta = 0 : !t
  return %dx, %dy, %flat#1 : !t, !t, !t
}

// Operands that give only a shape must not leak their NaN.
// RUN: %check-entry unread 6xf32=nan f32=nan 6xf32=1,2,3,4,5,6
// UNREAD:      [1, 2, 3, 4, 5, 6]
// UNREAD-NEXT: 21
// UNREAD-NEXT: [0, 0, 0, 0, 0, 0]
// UNREAD-NEXT: [2, 2, 2, 2, 2, 2]
func.func @unread(%x: !t, %y: tensor<f32>, %d: !t) -> (!t, tensor<f32>, !t, !t) {
  %dx, %dy = scull.add_grad %x, %y, %d : (!t, tensor<f32>, !t) -> (!t, tensor<f32>)
  %zeros = scull.add_double_grad %x : !t -> !t
  %twos = scull.fill %x with(2.0 : f32) : !t
  return %dx, %dy, %zeros, %twos : !t, tensor<f32>, !t, !t
}
