// RUN: scull-opt %s --scull-decompose | FileCheck %s \
// RUN:   --implicit-check-not='scull.{{renorm|huber|l1_norm|add_|fill|colwise|rowwise|reduce_mean}}'

!matrix = tensor<4x8xf32>

// x and y give shapes only.
// CHECK-LABEL: @add_grad(
// CHECK-SAME: %[[DOUT:[a-z0-9_]+]]: tensor<4x8xf32>)
// CHECK-NEXT: %[[DY:.+]] = scull.sum_to %[[DOUT]] axis = 0 : tensor<4x8xf32> to tensor<4xf32>
// CHECK-NEXT: return %[[DOUT]], %[[DY]]
func.func @add_grad(%x: !matrix, %y: tensor<4xf32>, %dout: !matrix) -> (!matrix, tensor<4xf32>) {
  %dx, %dy = scull.add_grad %x, %y, %dout axis = 0
      : (!matrix, tensor<4xf32>, !matrix) -> (!matrix, tensor<4xf32>)
  return %dx, %dy : !matrix, tensor<4xf32>
}

// CHECK-LABEL: @unused_gradient(
// CHECK-SAME: %[[DOUT:[a-z0-9_]+]]: tensor<4x8xf32>)
// CHECK-NEXT: return %[[DOUT]]
func.func @unused_gradient(%x: !matrix, %y: tensor<8xf32>, %dout: !matrix) -> !matrix {
  %dx, %dy = scull.add_grad %x, %y, %dout
      : (!matrix, tensor<8xf32>, !matrix) -> (!matrix, tensor<8xf32>)
  return %dx : !matrix
}

// CHECK-LABEL: @missing_operand(
// CHECK-SAME: %[[DDY:[a-z0-9_]+]]: tensor<8xf32>
// CHECK-NEXT: %[[OUT:.+]] = scull.broadcast_to %[[DDY]]
// CHECK-NEXT: return %[[OUT]]
func.func @missing_operand(%dout: !matrix, %ddy: tensor<8xf32>) -> !matrix {
  %0 = scull.add_double_grad %dout ddy(%ddy : tensor<8xf32>) : !matrix -> !matrix
  return %0 : !matrix
}

// CHECK-LABEL: @l1_norm(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-DAG: %[[ABS:.+]] = scull.abs %[[X]]
// CHECK-DAG: scull.reduce_sum %[[ABS]] axes = [0, 1]
// CHECK-DAG: scull.sign %[[X]]
func.func @l1_norm(%x: !matrix) -> !matrix {
  %norm = scull.l1_norm %x : (!matrix) -> tensor<f32>
  %dx = scull.l1_norm_grad %x, %norm : (!matrix, tensor<f32>) -> !matrix
  return %dx : !matrix
}

// CHECK-LABEL: @only_the_residual(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: tensor<4x8xf32>, %[[Y:[a-z0-9_]+]]:
// CHECK-NEXT: %[[RESIDUAL:.+]] = scull.sub %[[Y]], %[[X]]
// CHECK-NEXT: return %[[RESIDUAL]]
func.func @only_the_residual(%x: !matrix, %y: !matrix) -> !matrix {
  %loss, %residual = scull.huber_loss %x, %y delta = 1 : !matrix
  return %residual : !matrix
}

// CHECK-LABEL: @huber_loss_grad(
// CHECK: %[[DX:.+]] = scull.neg %[[DY:[a-z0-9_]+]]
// CHECK: return %[[DX]], %[[DY]]
func.func @huber_loss_grad(%residual: !matrix, %dout: !matrix) -> (!matrix, !matrix) {
  %dx, %dy = scull.huber_loss_grad %residual, %dout delta = 1 : !matrix
  return %dx, %dy : !matrix, !matrix
}

// CHECK-LABEL: @fill(
// CHECK-SAME: %[[LIKE:[a-z0-9_]+]]:
// CHECK-DAG: %[[VALUE:.+]] = scull.constant dense<7>
// CHECK-DAG: %[[SIZE:.+]] = scull.dim %[[LIKE]]
// CHECK: scull.broadcast_to %[[VALUE]] sizes(%[[SIZE]])
func.func @fill(%like: tensor<?xi32>) -> tensor<?xi32> {
  %0 = scull.fill %like with(7 : i32) : tensor<?xi32>
  return %0 : tensor<?xi32>
}

// CHECK-LABEL: @matrix_sums(
// CHECK-DAG: %[[COLUMNS:.+]] = scull.reduce_sum %{{.+}} axes = [0]
// CHECK-DAG: %[[ROWS:.+]] = scull.reduce_sum %{{.+}} axes = [1]
// CHECK: return %[[COLUMNS]], %[[ROWS]]
func.func @matrix_sums(%x: !matrix) -> (tensor<8xf32>, tensor<4xf32>) {
  %0 = scull.colwise_sum %x : (!matrix) -> tensor<8xf32>
  %1 = scull.rowwise_sum %x : (!matrix) -> tensor<4xf32>
  return %0, %1 : tensor<8xf32>, tensor<4xf32>
}

// This takes two rounds, by way of reduce_mean.
// CHECK-LABEL: @rowwise_mean(
// CHECK-DAG: %[[SUM:.+]] = scull.reduce_sum %{{.+}} axes = [1]
// CHECK-DAG: %[[COUNT:.+]] = scull.scalar 8
// CHECK: scull.div %[[SUM]], %[[COUNT]]
func.func @rowwise_mean(%x: !matrix) -> tensor<4xf32> {
  %0 = scull.rowwise_mean %x : (!matrix) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @euclidean_norm(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-NOT: scull.{{pow|reduce_max}}
// CHECK: %[[SQUARES:.+]] = scull.mul %[[X]], %[[X]]
// CHECK: scull.reduce_sum %[[SQUARES]] axes = [1]
// CHECK-NOT: scull.{{pow|reduce_max}}
func.func @euclidean_norm(%x: !matrix) -> !matrix {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : !matrix
  return %0 : !matrix
}

// Other powers would overflow unless the slice were scaled first.
// CHECK-LABEL: @other_norm(
// CHECK: scull.reduce_max %{{.+}} axes = [0]
// CHECK: scull.reduce_sum %{{.+}} axes = [0]
func.func @other_norm(%x: !matrix, %dout: !matrix) -> !matrix {
  %0 = scull.renorm_grad %x, %dout p = 3, axis = -1, max_norm = 1 : !matrix
  return %0 : !matrix
}
