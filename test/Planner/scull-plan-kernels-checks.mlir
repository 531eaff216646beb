// RUN: scull-opt %s --scull-cpu-pipeline="compile-to=plan" | FileCheck %s

!labels = tensor<64xi64>
!mask = tensor<64xi1>

// A check of arguments has a sweep of its own, before all others.
// CHECK-LABEL: @of_arguments(
// CHECK: %[[WORDS:.+]]:2 = plan.sweep [64]
// CHECK: rt.check %[[WORDS]]#0, %[[WORDS]]#1
// CHECK: plan.sweep [8]
// CHECK: plan.sweep [64]
// CHECK: values are checked before anything is written
func.func @of_arguments(%other: tensor<8xf32>, %x: !labels, %holds: !mask)
    -> (tensor<8xf32>, !labels) {
  %first = scull.neg %other : tensor<8xf32>
  %checked = scull.check %x, %holds, "{}" : (!labels, !mask) -> !labels
  %y = scull.neg %checked : !labels
  return %first, %y : tensor<8xf32>, !labels
}

// One of values that other work needs too costs no sweep.
// CHECK-LABEL: @of_sums(
// CHECK: %[[ALL:.+]]:3 = plan.sweep [64, 32]
// CHECK-NOT: plan.sweep
// CHECK: rt.check %[[ALL]]#1, %[[ALL]]#2
// CHECK-NOT: plan.sweep
func.func @of_sums(%x: tensor<64x32xi64>, %ends: !labels) -> !labels {
  %sums = scull.reduce_sum %x axes = [1] : (tensor<64x32xi64>) -> !labels
  %holds = scull.compare lt %sums, %ends : (!labels, !labels) -> !mask
  %checked = scull.check %sums, %holds, "{}" : (!labels, !mask) -> !labels
  return %checked : !labels
}

// CHECK-LABEL: @unused(
// CHECK-NOT: rt.check
func.func @unused(%x: !labels, %holds: !mask) -> !labels {
  %checked = scull.check %x, %holds, "{}" : (!labels, !mask) -> !labels
  return %x : !labels
}
