// What shares one sweep. Every sweep of this file has a CHECK line of its own.
// RUN: scull-opt %s --scull-decompose --cse --scull-to-linalg --scull-normalize-linalg \
// RUN:     --scull-plan-kernels \
// RUN:   | FileCheck %s --implicit-check-not=plan.sweep --implicit-check-not=arith.truncf

!matrix = tensor<4096x1024xf32>
!row = tensor<1024xf32>
!column = tensor<4096xf32>
!cube = tensor<16x32x64xf32>

// Dimensions that every operand treats alike become one.
// CHECK-LABEL: @chain(
// CHECK: plan.sweep [32768]
// CHECK: linalg.generic
// CHECK-NOT: linalg.generic
// CHECK: plan.yield
func.func @chain(%x: !cube, %y: !cube) -> !cube {
  %0 = scull.mul %x, %y : !cube
  %1 = scull.add %0, %x : !cube
  %2 = scull.abs %1 : !cube
  return %2 : !cube
}

// CHECK-LABEL: @renorm_rows(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK: plan.sweep [4096, 1024] slice [{{[0-9]+}}, whole]
// CHECK-NEXT: ins(%{{[a-z0-9_]+}} = %[[X]][0, 1] : tensor<4096x1024xf32>)
// CHECK-NEXT: outs(%{{[a-z0-9_]+}} = %{{[a-z0-9_]+}}[0, 1] : tensor<4096x1024xf32>)
func.func @renorm_rows(%x: !matrix) -> !matrix {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : !matrix
  return %0 : !matrix
}

// CHECK-LABEL: @renorm_grad_rows(
// CHECK: plan.sweep [4096, 1024] slice [{{[0-9]+}}, whole]
// CHECK: outs(%{{[a-z0-9_]+}} = %{{[a-z0-9_]+}}[0, 1] : tensor<4096x1024xf32>)
func.func @renorm_grad_rows(%x: !matrix, %dout: !matrix) -> !matrix {
  %0 = scull.renorm_grad %x, %dout p = 3, axis = 0, max_norm = 1 : !matrix
  return %0 : !matrix
}

// The column sum and the total ride along as partial results.
// CHECK-LABEL: @sums_in_every_direction(
// CHECK: plan.sweep [4096, 1024]
// CHECK-DAG: addf : tensor<4096xf32>
// CHECK-DAG: addf : tensor<1024xf32>
// CHECK-DAG: addf : tensor<f32>
func.func @sums_in_every_direction(%x: !matrix) -> (!column, !row, tensor<f32>) {
  %0 = scull.rowwise_sum %x : (!matrix) -> !column
  %1 = scull.colwise_sum %x : (!matrix) -> !row
  %2 = scull.l1_norm %x : (!matrix) -> tensor<f32>
  return %0, %1, %2 : !column, !row, tensor<f32>
}

// CHECK-LABEL: @transpose_is_indexing(
// CHECK: plan.sweep
// CHECK-NEXT: ins(%{{[a-z0-9_]+}} = %{{[a-z0-9_]+}}[{{[01], [01]}}] : tensor<1024x4096xf32>)
func.func @transpose_is_indexing(%x: tensor<1024x4096xf32>) -> !matrix {
  %0 = scull.transpose %x perm = [1, 0] : (tensor<1024x4096xf32>) -> !matrix
  %1 = scull.neg %0 : !matrix
  return %1 : !matrix
}

// Two phases need the exponential, which is too expensive to compute twice.
// CHECK-LABEL: @expensive_values_are_kept(
// CHECK: plan.sweep
// CHECK: math.exp
// CHECK-NOT: math.exp
// CHECK: return
func.func @expensive_values_are_kept(%x: !matrix) -> !matrix {
  %exp = scull.exp %x : !matrix
  %sum = scull.rowwise_sum %exp : (!matrix) -> !column
  %0 = scull.div %exp, %sum axis = 0 : (!matrix, !column) -> !matrix
  return %0 : !matrix
}

// x and y are never read, and dx is neither computed nor allocated.
// CHECK-LABEL: @unused_gradient(
// CHECK-SAME: %[[DOUT:[a-z0-9_]+]]: tensor<4096x1024xf32>)
// CHECK-NOT: tensor.empty() : tensor<4096x1024xf32>
// CHECK: plan.sweep
// CHECK-NEXT: ins(%{{[a-z0-9_]+}} = %[[DOUT]][0, 1] : tensor<4096x1024xf32>)
// CHECK-NEXT: outs(%{{[a-z0-9_]+}} = %{{[a-z0-9_]+}}[1] addf : tensor<1024xf32>)
func.func @unused_gradient(%x: !matrix, %y: !row, %dout: !matrix) -> !row {
  %dx, %dy = scull.add_grad %x, %y, %dout : (!matrix, !row, !matrix) -> (!matrix, !row)
  return %dy : !row
}

// CHECK-LABEL: @rounds_once(
// CHECK: plan.sweep
// CHECK: %[[ROUNDED:.+]] = arith.truncf %{{.+}} : f32 to f16
// CHECK-NEXT: linalg.yield %[[ROUNDED]]
func.func @rounds_once(%x: tensor<4096x1024xf16>) -> tensor<4096x1024xf16> {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : tensor<4096x1024xf16>
  return %0 : tensor<4096x1024xf16>
}
