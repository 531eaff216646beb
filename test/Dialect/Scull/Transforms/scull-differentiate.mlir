// RUN: scull-opt %s --scull-differentiate --symbol-dce --cse \
// RUN:   | FileCheck %s --implicit-check-not='scull.{{(grad|vjp|jvp) }}' --implicit-check-not=unrealized

!scalar = tensor<f32>
!row = tensor<8xf32>
!matrix = tensor<4x8xf32>

func.func private @limit(%x: !matrix) -> !matrix {
  %0 = scull.renorm %x p = 3, axis = 1, max_norm = 2 : !matrix
  return %0 : !matrix
}

// CHECK-LABEL: @renorm(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: tensor<4x8xf32>, %[[D:[a-z0-9_]+]]:
// CHECK-NEXT: %[[DX:.+]] = scull.renorm_grad %[[X]], %[[D]] p = 3, axis = 1, max_norm = 2
// CHECK-NEXT: return %[[DX]]
func.func @renorm(%x: !matrix, %d: !matrix) -> !matrix {
  %0 = scull.vjp @limit(%x) wrt = [0] cotangents(%d : !matrix) : (!matrix) -> !matrix
  return %0 : !matrix
}

func.func private @bias_gradient(%x: !matrix, %y: tensor<4xf32>, %d: !matrix) -> tensor<4xf32> {
  %dx, %dy = scull.add_grad %x, %y, %d axis = 0
      : (!matrix, tensor<4xf32>, !matrix) -> (!matrix, tensor<4xf32>)
  return %dy : tensor<4xf32>
}

// dx is unused, so ddx is left out rather than filled with zeros.
// CHECK-LABEL: @add_grad(
// CHECK-SAME: %[[D:[a-z0-9_]+]]: tensor<4x8xf32>, %[[DDY:[a-z0-9_]+]]:
// CHECK-NEXT: %[[DD:.+]] = scull.add_double_grad %[[D]] ddy(%[[DDY]] : tensor<4xf32>) axis = 0
// CHECK-NEXT: return %[[DD]]
func.func @add_grad(%d: !matrix, %y: tensor<4xf32>) -> !matrix {
  %0 = scull.vjp @bias_gradient(%d, %y, %d) wrt = [2] cotangents(%y : tensor<4xf32>)
      : (!matrix, tensor<4xf32>, !matrix) -> !matrix
  return %0 : !matrix
}

func.func private @columns(%x: !matrix) -> !row {
  %0 = scull.colwise_sum %x : (!matrix) -> !row
  return %0 : !row
}

// colwise_sum has no rule, but the reduce_sum that it stands for has.
// CHECK-LABEL: @decomposition(
// CHECK-SAME: %[[D:[a-z0-9_]+]]: tensor<8xf32>
// CHECK: %[[ROW:.+]] = scull.expand_dims %[[D]] axes = [0]
// CHECK: %[[DX:.+]] = scull.broadcast_to %[[ROW]]
// CHECK: return %[[DX]]
func.func @decomposition(%x: !matrix, %d: !row) -> !matrix {
  %0 = scull.vjp @columns(%x) wrt = [0] cotangents(%d : !row) : (!matrix) -> !matrix
  return %0 : !matrix
}

func.func private @sine(%x: !scalar) -> !scalar {
  %0 = scull.sin %x : !scalar
  return %0 : !scalar
}

func.func private @slope(%x: !scalar) -> !scalar {
  %0 = scull.grad @sine(%x) wrt = [0] : (!scalar) -> !scalar
  return %0 : !scalar
}

// CHECK-LABEL: @nested(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-DAG: %[[SIN:.+]] = scull.sin %[[X]]
// CHECK-DAG: %[[MINUS:.+]] = scull.neg
// CHECK: %[[CURVE:.+]] = scull.mul %[[MINUS]], %[[SIN]]
// CHECK: return %[[CURVE]]
func.func @nested(%x: !scalar) -> !scalar {
  %0 = scull.grad @slope(%x) wrt = [0] : (!scalar) -> !scalar
  return %0 : !scalar
}

// CHECK-LABEL: @forward_mode(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: tensor<f32>, %[[T:[a-z0-9_]+]]:
// CHECK: %[[COS:.+]] = scull.cos %[[X]]
// CHECK: %[[DY:.+]] = scull.mul %[[T]], %[[COS]]
// CHECK: return %[[DY]]
func.func @forward_mode(%x: !scalar, %t: !scalar) -> !scalar {
  %0 = scull.jvp @sine(%x) wrt = [0] tangents(%t : !scalar) : (!scalar) -> !scalar
  return %0 : !scalar
}

func.func private @held(%x: !scalar, %unused: !row) -> !scalar {
  %0 = scull.stop_gradient %x : !scalar
  return %0 : !scalar
}

// CHECK-LABEL: @unreached(
// CHECK: %[[ZERO:.+]] = scull.scalar 0 :
// CHECK: %[[ZEROS:.+]] = scull.broadcast_to %[[ZERO]] : tensor<f32> to tensor<8xf32>
// CHECK: return %[[ZERO]], %[[ZEROS]]
func.func @unreached(%x: !scalar, %y: !row) -> (!scalar, !row) {
  %0:2 = scull.grad @held(%x, %y) wrt = [0, 1] : (!scalar, !row) -> (!scalar, !row)
  return %0#0, %0#1 : !scalar, !row
}

func.func private @scaled(%x: !scalar, %y: !scalar) -> !scalar {
  %factor = math.atan %y : !scalar
  %0 = scull.mul %x, %factor : !scalar
  return %0 : !scalar
}

// An op that does not vary needs no rule.
// CHECK-LABEL: @constant_without_a_rule(
// CHECK: %[[FACTOR:.+]] = math.atan
// CHECK: return %[[FACTOR]]
func.func @constant_without_a_rule(%x: !scalar, %y: !scalar) -> !scalar {
  %0 = scull.grad @scaled(%x, %y) wrt = [0] : (!scalar, !scalar) -> !scalar
  return %0 : !scalar
}
