// RUN: scull-opt %s --scull-cpu-pipeline="isa=avx2 compile-to=buffers" --scull-cpu-split-stages \
// RUN:   | FileCheck %s --implicit-check-not=linalg.generic --implicit-check-not=memref.alloc

!t = tensor<4096xf32>

// CHECK-LABEL: @two_functions(
// CHECK: %[[SCRATCH:.+]] = memref.alloc
// CHECK: linalg.generic {{.*}} outs(%[[SCRATCH]] :
// CHECK: %[[EXP:.+]] = math.exp
// CHECK-NEXT: linalg.yield %[[EXP]]
// CHECK: linalg.generic {{.*}} ins({{.*}}%[[SCRATCH]] :
// CHECK-NOT: math.exp
// CHECK: math.tanh
func.func @two_functions(%x: !t) -> !t {
  %0 = scull.exp %x : !t
  %1 = scull.tanh %0 : !t
  return %1 : !t
}

// Too little follows to repay the trip through memory.
// CHECK-LABEL: @short_rest(
// CHECK: linalg.generic
func.func @short_rest(%x: !t) -> !t {
  %0 = scull.exp %x : !t
  %1 = scull.mul %0, %x : !t
  return %1 : !t
}
