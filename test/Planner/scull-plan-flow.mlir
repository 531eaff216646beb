// RUN: scull-opt %s --scull-to-linalg --scull-plan-flow=prepare-weights | FileCheck %s

// The body has a sweep of its own, and the work on the weight comes before the loop, once.
// CHECK-LABEL: @steps
// CHECK:       %[[KEPT:.*]] = plan.sweep
// CHECK:       plan.once
// CHECK:         math.exp
// CHECK:       scull.loop
// CHECK:         %[[NEXT:.*]] = plan.sweep
// CHECK-NEXT:      ins({{.*}}%[[KEPT]][0]
// CHECK-NOT:       math.exp
// CHECK:         scull.next %[[NEXT]]
func.func @steps(%x: tensor<512xf32>, %w: tensor<512xf32> {scull.fixed}) -> tensor<512xf32> {
  %n = arith.constant 10 : index
  %r = scull.loop %n carry(%x : tensor<512xf32>) -> tensor<512xf32> {
  ^bb0(%y: tensor<512xf32>):
    %factor = scull.exp %w : tensor<512xf32>
    %next = scull.mul %y, %factor : tensor<512xf32>
    scull.next %next : tensor<512xf32>
  }
  return %r : tensor<512xf32>
}

// Sizes come from the arguments, and a branch keeps its own rules.
// CHECK-LABEL: @sizes
// CHECK-DAG:   %[[N:.*]] = tensor.dim %arg1
// CHECK-DAG:   %[[M:.*]] = tensor.dim %arg2
// CHECK:       = scf.if
// CHECK-NEXT:    rt.require {{.*}}scull.same_shape{{.*}}(%[[N]], %[[M]])
// CHECK-NOT:   tensor.dim
func.func @sizes(%mask: tensor<i1>, %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %c = tensor.extract %mask[] : tensor<i1>
  %r = scf.if %c -> tensor<?xf32> {
    %z = scull.same_shape %x, %y : tensor<?xf32>
    scf.yield %z : tensor<?xf32>
  } else {
    scf.yield %x : tensor<?xf32>
  }
  %out = scull.exp %r : tensor<?xf32>
  return %out : tensor<?xf32>
}
