// The sum that only a rare slice needs is a phase of its own, behind a test of
// the slice's masks.
// RUN: scull-opt %s --scull-cpu-pipeline="compile-to=tiles isa=avx2" | FileCheck %s

!matrix = tensor<512x1024xf32>

// CHECK-LABEL: func.func @renorm
// CHECK: rt.tasks
// CHECK-NOT: plan.unlikely
// CHECK: %[[BITS:.*]] = memref.load
// CHECK: %[[ANY:.*]] = arith.cmpi ne, %[[BITS]]
// CHECK-NEXT: scf.if %[[ANY]] {
// CHECK-NEXT: linalg.generic
// CHECK-NOT: linalg.generic
// CHECK: plan.unlikely
// CHECK-NOT: rt.tasks
// CHECK: return
func.func @renorm(%x: !matrix) -> !matrix {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : !matrix
  return %0 : !matrix
}

// Without the mark, or if the other side adds something, nothing is skipped.
// CHECK-LABEL: func.func @kept
// CHECK-NOT: scf.if
// CHECK: return
func.func @kept(%mask: tensor<512x1xi1>, %x: !matrix) -> (tensor<512xf32>, tensor<512xf32>) {
  %zero = scull.scalar 0 : tensor<f32>
  %one = scull.scalar 1 : tensor<f32>
  %plain = scull.select %mask, %x, %zero : (tensor<512x1xi1>, !matrix, tensor<f32>) -> !matrix
  %ones = scull.select unlikely %mask, %x, %one
      : (tensor<512x1xi1>, !matrix, tensor<f32>) -> !matrix
  %0 = scull.rowwise_sum %plain : (!matrix) -> tensor<512xf32>
  %1 = scull.rowwise_sum %ones : (!matrix) -> tensor<512xf32>
  return %0, %1 : tensor<512xf32>, tensor<512xf32>
}
