// The options are all that the planner knows of a target.
// RUN: scull-opt %s --scull-cpu-pipeline="isa=avx2 compile-to=linalg" --scull-normalize-linalg -o %t
// RUN: scull-opt %t --scull-plan-kernels="slice-budget=65536 min-slices=8 min-run=64" | FileCheck %s --check-prefix=FITS
// RUN: scull-opt %t --scull-plan-kernels="slice-budget=1024 min-slices=8 min-run=64" | FileCheck %s --check-prefix=BUDGET
// RUN: scull-opt %t --scull-plan-kernels="slice-budget=65536 min-slices=100 min-run=64" | FileCheck %s --check-prefix=SLICES
// RUN: scull-opt %t --scull-plan-kernels="slice-budget=65536 min-slices=8 min-run=2048" | FileCheck %s --check-prefix=LONG
// RUN: scull-opt %t --scull-plan-kernels | FileCheck %s --check-prefix=GUARDED
// RUN: scull-opt %t --scull-plan-kernels=guard-sizes=false | FileCheck %s --check-prefix=UNGUARDED

// FITS: plan.sweep [256, 1024] slice [whole, 16]
// FITS-NOT: plan.sweep
// FITS-LABEL: @unknown_rows(
// BUDGET: kernel 0: a slice would need 16{{.*}} KiB, which is over the budget of 1{{.*}} KiB
// SLICES: kernel 0: the sweep would have only 64 slices, and needs 100 to run in parallel
// LONG: kernel 0: a slice would need 51{{.*}} KiB, which is over the budget of 64{{.*}} KiB

!matrix = tensor<256x1024xf32>

func.func @columns(%x: !matrix) -> !matrix {
  %sums = scull.reduce_sum %x axes = [0] : (!matrix) -> tensor<1024xf32>
  %0 = scull.sub %x, %sums : (!matrix, tensor<1024xf32>) -> !matrix
  return %0 : !matrix
}

!rows = tensor<4096x?xf32>

// GUARDED-LABEL: @unknown_rows(
// GUARDED: plan.sweep [4096, %{{.+}}] slice [1, whole] when %[[SMALL:.+]]
// GUARDED: %[[OTHERWISE:.+]] = arith.xori %[[SMALL]], %true
// GUARDED: plan.sweep {{.*}} when %[[OTHERWISE]]

// Each phase names the dimensions of its loops, and the second lacks one.
// UNGUARDED-LABEL: @unknown_rows(
// UNGUARDED: plan.sweep [4096, %{{.+}}] slice [1, whole]{{$}}
// UNGUARDED: linalg.generic {{.*}}["parallel", "reduction"]{{.*}}plan.dims = array<i64: 0, 1>
// UNGUARDED: linalg.generic {{.*}}["parallel"]{{.*}}plan.dims = array<i64: 0>
// UNGUARDED: linalg.generic {{.*}}["parallel", "parallel"]{{.*}}plan.dims = array<i64: 0, 1>
// UNGUARDED-NOT: plan.sweep
func.func @unknown_rows(%x: !rows) -> !rows {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : !rows
  return %0 : !rows
}
