// Simplifications that change no bit of any result.
// RUN: scull-opt %s --canonicalize | FileCheck %s

!vector = tensor<4xf32>
!mask = tensor<4xi1>
!matrix = tensor<4x8xf32>

// CHECK-LABEL: @identities(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-NEXT: return %[[X]] :
func.func @identities(%x: !vector) -> !vector {
  %minus_zero = scull.constant dense<-0.0> : !vector
  %zero = scull.constant dense<0.0> : !vector
  %scalar = scull.scalar 1 : tensor<f32>
  %one = scull.broadcast_to %scalar : tensor<f32> to !vector
  %0 = scull.add %x, %minus_zero : !vector
  %1 = scull.add %minus_zero, %0 : !vector
  %2 = scull.sub %1, %zero : !vector
  %3 = scull.mul %2, %one : !vector
  %4 = scull.mul %one, %3 : !vector
  %5 = scull.div %4, %one : !vector
  %6 = scull.pow %5, %one : !vector
  return %6 : !vector
}

// Integers have one zero, and one element cannot stretch a `?`.
// CHECK-LABEL: @integer_zero(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-NEXT: return %[[X]] :
func.func @integer_zero(%x: tensor<?xi32>) -> tensor<?xi32> {
  %zero = scull.constant dense<0> : tensor<i32>
  %0 = scull.add %x, %zero : (tensor<?xi32>, tensor<i32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}

// CHECK-LABEL: @masks(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-NEXT: return %[[X]] :
func.func @masks(%x: !mask) -> !mask {
  %true = scull.constant dense<true> : !mask
  %false = scull.constant dense<false> : !mask
  %0 = scull.and %x, %true : !mask
  %1 = scull.or %false, %0 : !mask
  %2 = scull.not %1 : !mask
  %3 = scull.not %2 : !mask
  return %3 : !mask
}

// CHECK-LABEL: @repeated_operands(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: tensor<4xf32>
// CHECK-NEXT: return %[[X]] :
func.func @repeated_operands(%x: !vector, %mask: !mask) -> !vector {
  %0 = scull.maximum %x, %x : !vector
  %1 = scull.minimum %0, %0 : !vector
  %2 = scull.select %mask, %1, %1 : (!mask, !vector, !vector) -> !vector
  return %2 : !vector
}

// CHECK-LABEL: @repeated_ops(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-DAG: %[[SIGN:.+]] = scull.sign %[[X]]
// CHECK-DAG: %[[FLOOR:.+]] = scull.floor %[[X]]
// CHECK-DAG: %[[ABS:.+]] = scull.abs %[[X]]
// CHECK: return %[[X]], %[[SIGN]], %[[FLOOR]], %[[ABS]] :
func.func @repeated_ops(%x: !vector) -> (!vector, !vector, !vector, !vector) {
  %neg = scull.neg %x : !vector
  %0 = scull.neg %neg : !vector
  %sign = scull.sign %x : !vector
  %1 = scull.sign %sign : !vector
  %floor = scull.floor %x : !vector
  %2 = scull.floor %floor : !vector
  %abs = scull.abs %neg : !vector
  %3 = scull.abs %abs : !vector
  return %0, %1, %2, %3 : !vector, !vector, !vector, !vector
}

// CHECK-LABEL: @known_masks(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: tensor<4xf32>, %[[Y:[a-z0-9_]+]]:
// CHECK-NEXT: return %[[X]], %[[Y]] :
func.func @known_masks(%x: !vector, %y: !vector) -> (!vector, !vector) {
  %true = scull.constant dense<true> : !mask
  %false = scull.constant dense<false> : !mask
  %0 = scull.select %true, %x, %y : (!mask, !vector, !vector) -> !vector
  %1 = scull.select %false, %x, %y : (!mask, !vector, !vector) -> !vector
  return %0, %1 : !vector, !vector
}

// CHECK-LABEL: @nothing_to_do(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-NEXT: return %[[X]] :
func.func @nothing_to_do(%x: !matrix) -> !matrix {
  %0 = scull.cast %x : !matrix
  %1 = scull.reduce_sum %0 axes = [] : !matrix
  %2 = scull.reduce_mean %1 axes = [] : !matrix
  %3 = scull.reduce_max %2 axes = [] : !matrix
  %4 = scull.reduce_min %3 axes = [] : !matrix
  %5 = scull.broadcast_to %4 : !matrix to !matrix
  %6 = scull.sum_to %5 : !matrix to !matrix
  %7 = scull.reshape %6 : !matrix to !matrix
  %8 = scull.transpose %7 perm = [0, -1] : !matrix
  %9 = scull.renorm %8 p = 2, axis = 0, max_norm = inf : !matrix
  return %9 : !matrix
}

// CHECK-LABEL: @gradients_that_are_dout(
// CHECK-SAME: %[[DOUT:[a-z0-9_]+]]: tensor<4xf32>)
// CHECK-NEXT: return %[[DOUT]], %[[DOUT]], %[[DOUT]] :
func.func @gradients_that_are_dout(%x: !vector, %dout: !vector) -> (!vector, !vector, !vector) {
  %dx, %dy = scull.add_grad %x, %x, %dout : !vector
  %0 = scull.renorm_grad %x, %dout p = 2, axis = 0, max_norm = inf : !vector
  return %dx, %dy, %0 : !vector, !vector, !vector
}

// CHECK-LABEL: @known_size(
// CHECK-DAG: %[[SIZE:.+]] = arith.constant 8 : index
// CHECK-DAG: %[[COUNT:.+]] = scull.scalar 8 : tensor<f32>
// CHECK: return %[[SIZE]], %[[COUNT]] :
func.func @known_size(%x: tensor<?x8xf32>) -> (index, tensor<f32>) {
  %size = scull.dim %x axis = -1 : tensor<?x8xf32>
  %count = scull.from_index %size : tensor<f32>
  return %size, %count : index, tensor<f32>
}

// CHECK-LABEL: @equal_constants(
// CHECK-NEXT: %[[ONCE:.+]] = scull.constant dense<[1, 2]>
// CHECK-NEXT: return %[[ONCE]], %[[ONCE]] :
func.func @equal_constants() -> (tensor<2xi32>, tensor<2xi32>) {
  %0 = scull.constant dense<[1, 2]> : tensor<2xi32>
  %1 = scull.constant dense<[1, 2]> : tensor<2xi32>
  return %0, %1 : tensor<2xi32>, tensor<2xi32>
}

// CHECK-LABEL: @reshapes(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-NEXT: %[[PAIRS:.+]] = scull.reshape %[[X]] : tensor<4x8xf32> to tensor<16x2xf32>
// CHECK-NEXT: return %[[PAIRS]], %[[X]] :
func.func @reshapes(%x: !matrix) -> (tensor<16x2xf32>, !matrix) {
  %flat = scull.reshape %x : !matrix to tensor<32xf32>
  %pairs = scull.reshape %flat : tensor<32xf32> to tensor<16x2xf32>
  %back = scull.reshape %flat : tensor<32xf32> to !matrix
  return %pairs, %back : tensor<16x2xf32>, !matrix
}

// The first two permutations do not commute, so their order shows.
// CHECK-LABEL: @transposes(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-NEXT: %[[BOTH:.+]] = scull.transpose %[[X]] perm = [1, 2, 0]
// CHECK-NEXT: return %[[BOTH]], %[[X]] :
func.func @transposes(%x: tensor<2x2x2xf32>) -> (tensor<2x2x2xf32>, tensor<2x2x2xf32>) {
  %first = scull.transpose %x perm = [1, 0, 2] : tensor<2x2x2xf32>
  %both = scull.transpose %first perm = [0, -1, 1] : tensor<2x2x2xf32>
  %back = scull.transpose %first perm = [1, 0, -1] : tensor<2x2x2xf32>
  return %both, %back : tensor<2x2x2xf32>, tensor<2x2x2xf32>
}

// CHECK-LABEL: @whole_window(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-NEXT: return %[[X]] :
func.func @whole_window(%x: !vector) -> !vector {
  %zero = arith.constant 0 : index
  %0 = scull.window %x at(%zero) steps = [1] : !vector to !vector
  return %0 : !vector
}

// CHECK-LABEL: @shapes_known_to_be_equal(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: tensor<4xf32>, %{{.+}}: tensor<4xf32>, %[[SOME:[a-z0-9_]+]]:
// CHECK-NEXT: return %[[X]], %[[SOME]] :
func.func @shapes_known_to_be_equal(%x: !vector, %y: !vector, %some: tensor<?xf32>)
    -> (!vector, tensor<?xf32>) {
  %0 = scull.same_shape %x, %y : !vector
  %1 = scull.same_shape %some, %some : tensor<?xf32>
  return %0, %1 : !vector, tensor<?xf32>
}
