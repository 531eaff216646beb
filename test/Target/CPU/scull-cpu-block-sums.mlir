// RUN: scull-opt %s --linalg-generalize-named-ops --scull-cpu-block-sums=isa=avx2 | FileCheck %s

// Blocks of blocks, each with an accumulator that is then added to the next.
// CHECK-LABEL: @long_sum(
// CHECK-SAME: %[[TOTAL:[a-z0-9_]+]]: memref<f32>
// CHECK: scf.for %
// CHECK: %[[OUTER:.+]] = memref.alloc() : memref<f32>
// CHECK: scf.for %
// CHECK: %[[INNER:.+]] = memref.alloc() : memref<f32>
// CHECK: linalg.fill {{.*}} outs(%[[INNER]]
// CHECK: ins(%[[INNER]] : memref<f32>) outs(%[[OUTER]]
// CHECK: ins(%[[OUTER]] : memref<f32>) outs(%[[TOTAL]]
func.func @long_sum(%x: memref<16777216xf32>, %total: memref<f32>) {
  %one = arith.constant 1 : index
  rt.tasks %one {
  ^bb0(%task: index):
    linalg.reduce { arith.addf } ins(%x : memref<16777216xf32>) outs(%total : memref<f32>) dimensions = [0]
  }
  return
}

// CHECK-LABEL: @long_columns(
// CHECK: scf.for %
// CHECK: %[[BLOCK:.+]] = memref.alloc() : memref<64xf32>
// CHECK: linalg.generic {{.*}} outs(%[[BLOCK]]
// CHECK: linalg.generic {{.*}} ins(%[[BLOCK]]
func.func @long_columns(%x: memref<2048x64xf32>, %total: memref<64xf32>) {
  %one = arith.constant 1 : index
  rt.tasks %one {
  ^bb0(%task: index):
    linalg.reduce { arith.addf } ins(%x : memref<2048x64xf32>) outs(%total : memref<64xf32>) dimensions = [0]
  }
  return
}

// A slice of one long row would spend most of its time on clearing blocks.
// CHECK-LABEL: @slices_of_unknown_height(
// CHECK: scf.if
// CHECK-NOT: memref.alloc
// CHECK: linalg.generic
// CHECK-NOT: memref.alloc
// CHECK: } else {
// CHECK: memref.alloc
func.func @slices_of_unknown_height(%x: memref<?x?xf32>, %total: memref<?xf32>, %slices: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  rt.tasks %one {
  ^bb0(%task: index):
    scf.for %slice = %zero to %slices step %one {
      linalg.reduce { arith.addf } ins(%x : memref<?x?xf32>) outs(%total : memref<?xf32>) dimensions = [0]
    }
  }
  return
}

// A short sum loses little, and maxima and integer sums lose nothing.
// CHECK-LABEL: @left_alone(
// CHECK-NOT: {{memref.alloc|scf.for %}}
// CHECK: return
func.func @left_alone(%short: memref<64xf32>, %long: memref<1048576xf32>, %out: memref<f32>,
                      %counts: memref<1048576xi32>, %count: memref<i32>) {
  %one = arith.constant 1 : index
  rt.tasks %one {
  ^bb0(%task: index):
    linalg.reduce { arith.addf } ins(%short : memref<64xf32>) outs(%out : memref<f32>) dimensions = [0]
    linalg.reduce { arith.maximumf } ins(%long : memref<1048576xf32>) outs(%out : memref<f32>) dimensions = [0]
    linalg.reduce { arith.addi } ins(%counts : memref<1048576xi32>) outs(%count : memref<i32>) dimensions = [0]
  }
  return
}
