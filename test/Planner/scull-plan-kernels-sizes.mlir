// Plans for sizes that are not known. Every sweep of this file has a CHECK line of its own.
// RUN: scull-opt %s --scull-to-linalg --scull-normalize-linalg --scull-plan-kernels=slice-budget=12345 \
// RUN:   | FileCheck %s --implicit-check-not=plan.sweep

!matrix = tensor<?x?xf32>
!column = tensor<?x1xf32>

// One sweep if a row fits the budget, and otherwise two that may cut rows.
// CHECK-LABEL: @unknown_rows(
// CHECK: %[[BUDGET:.+]] = arith.constant 12345 : index
// CHECK: arith.cmpi sle, %{{.+}}, %[[BUDGET]]
// CHECK: %[[FUSED:.+]] = plan.sweep {{.*}} slice [1, whole] when %[[FITS:[a-z0-9_]+]]
// CHECK: %[[OTHERWISE:.+]] = arith.xori %[[FITS]], %true
// CHECK: plan.sweep {{.*}} slice [1, 1] when %[[OTHERWISE]]
// CHECK: %[[SAME:.+]] = plan.view reshape %[[FUSED]]
// CHECK: %[[EITHER:.+]] = plan.sweep {{.*}} slice [1, 1] when %[[OTHERWISE]]
// CHECK: outs(%{{.+}} = %[[SAME]][0, 1]
// CHECK: %[[OUT:.+]] = plan.view reshape %[[EITHER]]
// CHECK: return %[[OUT]]
func.func @unknown_rows(%x: !matrix) -> !matrix {
  %sums = scull.reduce_sum %x axes = [1], keepdims = true : (!matrix) -> !column
  %0 = scull.sub %x, %sums : (!matrix, !column) -> !matrix
  return %0 : !matrix
}

// CHECK-LABEL: @known_rows(
// CHECK: plan.sweep [%{{[a-z0-9_]+}}, 64] slice [1, whole]{{$}}
func.func @known_rows(%x: tensor<?x64xf32>) -> tensor<?x64xf32> {
  %sums = scull.reduce_sum %x axes = [1], keepdims = true : (tensor<?x64xf32>) -> !column
  %0 = scull.sub %x, %sums : (tensor<?x64xf32>, !column) -> tensor<?x64xf32>
  return %0 : tensor<?x64xf32>
}

// CHECK-LABEL: @nothing_whole(
// CHECK: plan.sweep {{.*}} slice [1, 1]{{$}}
func.func @nothing_whole(%x: !matrix) -> !column {
  %0 = scull.exp %x : !matrix
  %1 = scull.reduce_sum %0 axes = [1], keepdims = true : (!matrix) -> !column
  return %1 : !column
}
