// RUN: scull-opt %s --scull-xpu-legalize | FileCheck %s

#each = affine_map<(i) -> (i)>
!part = memref<?xi64, strided<[1], offset: ?>>

// A position fits in 32 bits, but its product with a size may not.
// CHECK-LABEL: @index_arithmetic(
// CHECK-SAME: %[[STRIDE:[a-z0-9]+]]: index)
// CHECK: %[[WIDE_STRIDE:.+]] = arith.index_cast %[[STRIDE]] : index to i64
// CHECK: plan.sweep
// CHECK: %[[POSITION:.+]] = arith.addi {{.*}} : index
// CHECK: %[[WIDE:.+]] = arith.index_cast %[[POSITION]] : index to i64
// CHECK: %[[PRODUCT:.+]] = arith.muli %[[WIDE]], %[[WIDE_STRIDE]] : i64
// CHECK-NEXT: linalg.yield %[[PRODUCT]]
func.func @index_arithmetic(%out: memref<64xi64>, %stride: index) {
  plan.sweep [64] slice [1] ins() outs(%part = %out[0] : memref<64xi64>) {
    %start = plan.slice_offset 0
    linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%part : !part) {
    ^bb0(%old: i64):
      %i = linalg.index 0 : index
      %position = arith.addi %i, %start : index
      %product = arith.muli %position, %stride : index
      %0 = arith.index_cast %product : index to i64
      linalg.yield %0 : i64
    }
    plan.yield
  }
  return
}

// The index of an element that is read fits again.
// CHECK-LABEL: @read(
// CHECK: %[[SQUARE:.+]] = arith.muli {{.*}} : i64
// CHECK: %[[INDEX:.+]] = arith.index_cast %[[SQUARE]] : i64 to index
// CHECK: plan.read %{{.+}}[%[[INDEX]]]
func.func @read(%x: memref<4096xi64>, %out: memref<64xi64>, %inside: i1) {
  plan.sweep [64] slice [1] ins() outs(%part = %out[0] : memref<64xi64>) {
    linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%part : !part) {
    ^bb0(%old: i64):
      %i = linalg.index 0 : index
      %square = arith.muli %i, %i : index
      %0 = plan.read %x[%square] if %inside : memref<4096xi64>
      linalg.yield %0 : i64
    }
    plan.yield
  }
  return
}

// An f64 that folds away is no error, and adding 0 is still an accumulation.
// CHECK-LABEL: @folding(
// CHECK: ^bb0(%[[OLD:.+]]: i64):
// CHECK-NEXT: %[[ZERO:.+]] = arith.constant 0 : i64
// CHECK-NEXT: %[[SUM:.+]] = arith.addi %[[OLD]], %[[ZERO]]
// CHECK-NEXT: linalg.yield %[[SUM]]
func.func @folding(%out: memref<64xi64>) {
  plan.sweep [64] slice [1] ins() outs(%part = %out[0] addi : memref<64xi64>) {
    linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%part : !part) {
    ^bb0(%old: i64):
      %half = arith.constant 0.5 : f64
      %zero = arith.fptosi %half : f64 to i64
      %0 = arith.addi %old, %zero : i64
      linalg.yield %0 : i64
    }
    plan.yield
  }
  return
}

// CHECK-LABEL: @known_range(
// CHECK: %[[SMALL:.+]] = arith.muli %{{.+}}, %{{.+}} : index
// CHECK: %[[WIDE:.+]] = arith.index_cast %[[SMALL]] : index to i64
// CHECK: arith.muli %[[WIDE]], %{{.+}} : i64
func.func @known_range(%out: memref<1000xi64>) {
  plan.sweep [1000] slice [1] ins() outs(%part = %out[0] : memref<1000xi64>) {
    linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]}
        outs(%part : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%old: i64):
      %i = linalg.index 0 : index
      %c1000 = arith.constant 1000 : index
      %small = arith.muli %i, %c1000 : index
      %large = arith.muli %small, %small : index
      %0 = arith.index_cast %large : index to i64
      linalg.yield %0 : i64
    }
    plan.yield
  }
  return
}
