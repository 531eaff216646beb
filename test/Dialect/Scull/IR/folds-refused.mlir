// Rewrites that look safe, but would change a result or lose a check.
// RUN: scull-opt %s --canonicalize | FileCheck %s

!vector = tensor<4xf32>
!some = tensor<?xf32>

// Each of these turns -0 into 0.
// CHECK-LABEL: @signed_zeros(
// CHECK: scull.add
// CHECK: scull.sub
func.func @signed_zeros(%x: !vector) -> !vector {
  %zero = scull.constant dense<0.0> : !vector
  %minus_zero = scull.constant dense<-0.0> : !vector
  %0 = scull.add %x, %zero : !vector
  %1 = scull.sub %0, %minus_zero : !vector
  return %1 : !vector
}

// Each of these is NaN for an infinity.
// CHECK-LABEL: @not_finite(
// CHECK: scull.mul
// CHECK: scull.sub
// CHECK: scull.div
func.func @not_finite(%x: !vector) -> !vector {
  %zero = scull.constant dense<0.0> : !vector
  %0 = scull.mul %x, %zero : !vector
  %1 = scull.sub %0, %0 : !vector
  %2 = scull.div %1, %1 : !vector
  return %2 : !vector
}

// CHECK-LABEL: @identity_on_the_wrong_side(
// CHECK: scull.sub
// CHECK: scull.div
// CHECK: scull.pow
func.func @identity_on_the_wrong_side(%x: !vector) -> !vector {
  %zero = scull.constant dense<0.0> : !vector
  %one = scull.constant dense<1.0> : !vector
  %0 = scull.sub %zero, %x : !vector
  %1 = scull.div %one, %0 : !vector
  %2 = scull.pow %one, %1 : !vector
  return %2 : !vector
}

// The scalar would be 1 in f16, but the product is computed in f32.
// CHECK-LABEL: @nearly_one(
// CHECK: scull.mul
func.func @nearly_one(%x: tensor<f16>) -> tensor<f16> {
  %factor = scull.scalar 1.0001 : tensor<f16>
  %0 = scull.mul %x, %factor : tensor<f16>
  return %0 : tensor<f16>
}

// A 16-bit value is carried in f32, so even a cast to its own type rounds.
// CHECK-LABEL: @casts_round(
// CHECK: scull.cast %{{.+}} : tensor<f16>
// CHECK: scull.cast %{{.+}} : tensor<bf16>
// CHECK: scull.cast %{{.+}} -> tensor<f16>
// CHECK: scull.cast %{{.+}} -> tensor<f32>
func.func @casts_round(%x: tensor<f16>, %y: tensor<bf16>, %z: tensor<f32>)
    -> (tensor<f16>, tensor<bf16>, tensor<f32>) {
  %0 = scull.cast %x : tensor<f16>
  %1 = scull.cast %y : tensor<bf16>
  %narrow = scull.cast %z : (tensor<f32>) -> tensor<f16>
  %2 = scull.cast %narrow : (tensor<f16>) -> tensor<f32>
  return %0, %1, %2 : tensor<f16>, tensor<bf16>, tensor<f32>
}

// CHECK-LABEL: @identity_stretches(
// CHECK: scull.mul
func.func @identity_stretches(%x: tensor<f32>) -> !vector {
  %one = scull.constant dense<1.0> : !vector
  %0 = scull.mul %x, %one : (tensor<f32>, !vector) -> !vector
  return %0 : !vector
}

// The operand that would be dropped may stretch the other, or not fit it.
// CHECK-LABEL: @unknown_sizes(
// CHECK: scull.select
// CHECK: scull.select
// CHECK: scull.renorm_grad
// CHECK: scull.add_grad
func.func @unknown_sizes(%x: !some, %y: !some, %mask: tensor<?xi1>) -> !some {
  %true = scull.constant dense<true> : tensor<i1>
  %0 = scull.select %mask, %x, %x : (tensor<?xi1>, !some, !some) -> !some
  %1 = scull.select %true, %0, %y : (tensor<i1>, !some, !some) -> !some
  %2 = scull.renorm_grad %x, %1 p = 2, axis = 0, max_norm = inf : !some
  %dx, %dy = scull.add_grad %x, %y, %2 : !some
  return %dx : !some
}

// Equal types with a `?` need not be equal shapes.
// CHECK-LABEL: @given_sizes(
// CHECK: scull.dim
// CHECK: scull.broadcast_to
// CHECK: scull.sum_to
// CHECK: scull.reshape
func.func @given_sizes(%x: !some, %y: !some) -> !some {
  %n = scull.dim %y axis = 0 : !some
  %0 = scull.broadcast_to %x sizes(%n) : !some to !some
  %1 = scull.sum_to %0 sizes(%n) : !some to !some
  %2 = scull.reshape %1 sizes(%n) : !some to !some
  return %2 : !some
}

// CHECK-LABEL: @inner_reshape_has_a_rule(
// CHECK-COUNT-2: scull.reshape
func.func @inner_reshape_has_a_rule(%x: !vector, %n: index) -> tensor<2x2xf32> {
  %0 = scull.reshape %x sizes(%n) : !vector to !some
  %1 = scull.reshape %0 : !some to tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}

// CHECK-LABEL: @square_transpose(
// CHECK: scull.transpose
func.func @square_transpose(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = scull.transpose %x perm = [1, 0] : tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// Each window has the type of its operand, but not its elements.
// CHECK-LABEL: @other_windows(
// CHECK-COUNT-3: scull.window
func.func @other_windows(%x: !vector, %some: !some, %n: index) -> (!vector, !vector, !some) {
  %zero = arith.constant 0 : index
  %last = arith.constant 3 : index
  %0 = scull.window %x at(%last) steps = [-1] : !vector to !vector
  %1 = scull.window %x at(%n) steps = [1] : !vector to !vector
  %2 = scull.window %some at(%zero) steps = [1] sizes(%n) : !some to !some
  return %0, %1, %2 : !vector, !vector, !some
}

// CHECK-LABEL: @shapes_that_may_differ(
// CHECK-COUNT-2: scull.same_shape
func.func @shapes_that_may_differ(%x: !vector, %y: !some, %z: !some) -> (!vector, !some) {
  %0 = scull.same_shape %x, %y : (!vector, !some) -> !vector
  %1 = scull.same_shape %y, %z : !some
  return %0, %1 : !vector, !some
}

// Only the first neg says that x has four elements.
// CHECK-LABEL: @size_stated_in_between(
// CHECK: %[[STATED:.+]] = scull.neg {{.*}} -> tensor<4xf32>
// CHECK: scull.neg %[[STATED]]
// CHECK: scull.abs %[[STATED]]
func.func @size_stated_in_between(%x: !some) -> (!some, !some) {
  %0 = scull.neg %x : (!some) -> !vector
  %1 = scull.neg %0 : (!vector) -> !some
  %2 = scull.abs %0 : (!vector) -> !some
  return %1, %2 : !some, !some
}
