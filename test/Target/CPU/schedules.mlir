// RUN: scull-opt %s --scull-cpu-pipeline="isa=avx2 compile-to=tiles" | FileCheck %s
// RUN: scull-opt %s --scull-cpu-pipeline="isa=avx2 compile-to=vectors" \
// RUN:   | FileCheck %s --check-prefix=VECTORS

!matrix = tensor<84x320xf32>

// CHECK-LABEL: @tasks_and_slices(
// CHECK: rt.tasks %c4{{[_ ]}}
// CHECK: scf.for {{.*}} to %c21{{[_0-9]*}} step %c3{{[_ ]}}
// CHECK: memref.subview {{.*}} [3, 320]
func.func @tasks_and_slices(%x: !matrix) -> !matrix {
  %y = scull.softmax %x {scull.schedule = {tile = [21, 0], slice = [3, 0]}} : !matrix
  return %y : !matrix
}

// Three rows of two vectors of four lanes.
// VECTORS-COUNT-3: arith.negf {{.*}} vector<8xf32>
// VECTORS-NOT: arith.negf
func.func @registers(%x: !matrix) -> !matrix {
  %y = scull.neg %x {scull.schedule = {tile = [21, 0], registers = [3, 2], lanes = 4}} : !matrix
  return %y : !matrix
}

// The weight is packed in panels of three vectors.
// CHECK-LABEL: @packed(
// CHECK: rt.keep : memref<4x320x24xf32>
// CHECK: cpu.registers = array<i64: 4, 3, 0>
func.func @packed(%x: !matrix, %w: tensor<320x96xf32> {scull.fixed}) -> tensor<84x96xf32> {
  %y = scull.matmul %x, %w {scull.schedule = {tile = [12, 0, 48], registers = [4, 3]}}
      : (!matrix, tensor<320x96xf32>) -> tensor<84x96xf32>
  return %y : tensor<84x96xf32>
}

// A task that starts within a panel could not find it.
// CHECK-LABEL: @not_packed(
// CHECK-NOT: rt.keep
// CHECK: rt.tasks %c21{{[_ ]}}
func.func @not_packed(%x: !matrix, %w: tensor<320x96xf32> {scull.fixed}) -> tensor<84x96xf32> {
  %y = scull.matmul %x, %w {scull.schedule = {tile = [12, 0, 37]}}
      : (!matrix, tensor<320x96xf32>) -> tensor<84x96xf32>
  return %y : tensor<84x96xf32>
}

// Sweeps that differ only in their schedules stay two.
// CHECK-LABEL: @equal_sweeps(
// CHECK: rt.tasks %c28{{[_ ]}}
// CHECK: rt.tasks %c12{{[_ ]}}
func.func @equal_sweeps(%x: !matrix) -> !matrix {
  %a = scull.softmax %x {scull.schedule = {tile = [3, 0]}} : !matrix
  %b = scull.softmax %a {scull.schedule = {tile = [7, 0]}} : !matrix
  return %b : !matrix
}
