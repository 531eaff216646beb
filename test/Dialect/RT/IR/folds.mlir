// Only a rule that is known to hold may go, although none has a result.
// RUN: scull-opt %s --canonicalize | FileCheck %s --implicit-check-not=rt.require

// CHECK: rt.require %{{.+}}, "never"
// CHECK: rt.require %{{.+}}, "maybe"
func.func @rules(%unknown: i1) {
  %true = arith.constant true
  %false = arith.constant false
  rt.require %true, "always"
  rt.require %false, "never"
  rt.require %unknown, "maybe"
  return
}

// Only kernels may touch memory, so one task is not inlined.
// CHECK-LABEL: @one_task(
// CHECK: rt.tasks
// CHECK: memref.store
func.func @one_task(%out: memref<1xindex>) {
  %one = arith.constant 1 : index
  rt.tasks %one {
  ^bb0(%task: index):
    memref.store %one, %out[%task] : memref<1xindex>
  }
  return
}
