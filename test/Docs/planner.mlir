// The example of docs/planner.md.
// RUN: scull-run %s --entry=rows --compile-to=plan | FileCheck %s --check-prefix=ROWS \
// RUN:   --implicit-check-not=plan.sweep --implicit-check-not=linalg.generic
// RUN: scull-run %s --entry=columns --explain | FileCheck %s --check-prefix=COLUMNS

!matrix = tensor<4096x1024xf32>

// ROWS: plan.sweep [4096, 1024] slice [1, whole]
// ROWS: %[[FIRST:.+]]:2 = linalg.generic
// ROWS: math.exp
// ROWS: arith.addf
// ROWS: %[[SECOND:.+]] = linalg.generic {{.*}} ins(%[[FIRST]]#0, %[[FIRST]]#1
// ROWS: arith.divf
// ROWS: plan.yield %[[SECOND]]
func.func @rows(%x: !matrix) -> !matrix {
  %exp = scull.exp %x : !matrix
  %sum = scull.rowwise_sum %exp : (!matrix) -> tensor<4096xf32>
  %y = scull.div %exp, %sum axis = 0 : (!matrix, tensor<4096xf32>) -> !matrix
  return %y : !matrix
}

// COLUMNS: kernel 0:
// COLUMNS: scull.exp
// COLUMNS: kernel 1: 1 phase over [4096, 1024], in 128 tasks
// COLUMNS: scull.exp
// COLUMNS: not merged with kernel 0: a slice would need 8.0 MiB, which is over the budget of 4.0 MiB
func.func @columns(%x: !matrix) -> !matrix {
  %exp = scull.exp %x : !matrix
  %sum = scull.colwise_sum %exp : (!matrix) -> tensor<1024xf32>
  %y = scull.div %exp, %sum axis = 1 : (!matrix, tensor<1024xf32>) -> !matrix
  return %y : !matrix
}
