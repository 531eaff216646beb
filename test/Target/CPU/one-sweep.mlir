// For each vector unit, a step with its loss and gradients is one sweep of many
// tasks. The other two launches only add up partial results.
// DEFINE: %{check} = FileCheck %s --implicit-check-not=rt.launch --implicit-check-not=memref.alloc
// RUN: scull-opt %s --scull-cpu-pipeline="compile-to=vectors isa=neon" | %{check}
// RUN: scull-opt %s --scull-cpu-pipeline="compile-to=vectors isa=avx2" | %{check}
// RUN: scull-opt %s --scull-cpu-pipeline="compile-to=vectors isa=avx512" | %{check}

!matrix = tensor<4096x4096xf32>
!row = tensor<4096xf32>

// CHECK: func.func @main(%[[X:[a-z0-9_]+]]:
// CHECK: rt.launch @kernel_0 tasks %c64{{[_ ].*}}%[[X]]
// CHECK-NOT: %[[X]]
// CHECK-COUNT-2: rt.launch
// CHECK-NOT: %[[X]]
// CHECK: return
func.func @main(%x: !matrix, %b: !row) -> (tensor<f32>, !matrix, !row) {
  %loss = func.call @loss(%x, %b) : (!matrix, !row) -> tensor<f32>
  %dx, %db = scull.grad @loss(%x, %b) wrt = [0, 1] : (!matrix, !row) -> (!matrix, !row)
  return %loss, %dx, %db : tensor<f32>, !matrix, !row
}

func.func private @loss(%x: !matrix, %b: !row) -> tensor<f32> {
  %shifted = scull.add %x, %b : (!matrix, !row) -> !matrix
  %exp = scull.exp %shifted : !matrix
  %sums = scull.rowwise_sum %exp : (!matrix) -> !row
  %logs = scull.log %sums : !row
  %loss = scull.l1_norm %logs : (!row) -> tensor<f32>
  return %loss : tensor<f32>
}
