// RUN: scull-opt %s --scull-xpu-pipeline=compile-to=scalars --scull-xpu-tile -o %t
// RUN: FileCheck %s --implicit-check-not=plan.sweep < %t
// A sweep that has a tile keeps it.
// RUN: scull-opt %t --scull-xpu-tile | diff %t -

// CHECK-LABEL: @map(
// CHECK: plan.sweep [1048576] slice [1]
// CHECK: xpu.tiling = {outer = array<i64>, {{.*}}tile = array<i64: {{[0-9][0-9][0-9]+}}>}
func.func @map(%x: tensor<1048576xf32>) -> tensor<1048576xf32> {
  %0 = scull.neg %x : tensor<1048576xf32>
  return %0 : tensor<1048576xf32>
}

// CHECK-LABEL: @row_fits_a_core(
// CHECK: plan.sweep [8192, 256] slice [1, whole]
// CHECK: tile = array<i64: {{[0-9]+}}, 256>
func.func @row_fits_a_core(%x: tensor<8192x256xf32>) -> tensor<8192x256xf32> {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : tensor<8192x256xf32>
  return %0 : tensor<8192x256xf32>
}

// A core holds a tile at least three times, so 1024 elements are too many.
// CHECK-LABEL: @row_needs_2_cores(
// CHECK: plan.sweep [8192, 1024] slice [1, whole]
// CHECK: tile = array<i64: 1, 512>
func.func @row_needs_2_cores(%x: tensor<8192x1024xf32>) -> tensor<8192x1024xf32> {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : tensor<8192x1024xf32>
  return %0 : tensor<8192x1024xf32>
}

// CHECK-LABEL: @row_needs_16_cores(
// CHECK: plan.sweep [8192, 8192] slice [1, whole]
// CHECK: tile = array<i64: 1, 512>
func.func @row_needs_16_cores(%x: tensor<8192x8192xf32>) -> tensor<8192x8192xf32> {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : tensor<8192x8192xf32>
  return %0 : tensor<8192x8192xf32>
}

// The columns are the outer axis, so their sums stay in local memory.
// CHECK-LABEL: @column_sums(
// CHECK: plan.sweep [4096, 8192] slice [1, 1]
// CHECK: xpu.tiling = {outer = array<i64: 1>
func.func @column_sums(%x: tensor<4096x8192xf32>) -> tensor<8192xf32> {
  %0 = scull.colwise_sum %x : (tensor<4096x8192xf32>) -> tensor<8192xf32>
  return %0 : tensor<8192xf32>
}

// The temporaries of the unfused form take no memory unless it runs.
// CHECK-LABEL: @unknown_row(
// CHECK: %[[LARGE:.+]] = arith.cmpi sgt, %[[GROUP:.+]], %c64
// CHECK: %[[FITS:.+]] = arith.cmpi sle, %[[GROUP]], %c64
// CHECK: %[[SIZE:.+]] = arith.select %[[LARGE]], %c4096{{[_0-9]*}}, %c0
// CHECK: memref.alloc(%[[SIZE]])
// CHECK: plan.sweep [4096, %{{.+}}] slice [1, 1] when %[[LARGE]]
// CHECK: plan.sweep [4096] slice [1] when %[[LARGE]]
// CHECK: plan.sweep [4096, %{{.+}}] slice [1, 1] when %[[LARGE]]
// CHECK: plan.sweep [4096, %{{.+}}] slice [1, whole] when %[[FITS]]
func.func @unknown_row(%x: tensor<4096x?xf32>) -> tensor<4096x?xf32> {
  %sums = scull.rowwise_sum %x : (tensor<4096x?xf32>) -> tensor<4096xf32>
  %roots = scull.sqrt %sums : tensor<4096xf32>
  %0 = scull.div %x, %roots axis = 0
      : (tensor<4096x?xf32>, tensor<4096xf32>) -> tensor<4096x?xf32>
  return %0 : tensor<4096x?xf32>
}

// CHECK-LABEL: @unknown_count_of_rows(
// CHECK: plan.sweep [%{{.+}}, 256] slice [1, whole]{{$}}
func.func @unknown_count_of_rows(%x: tensor<?x256xf32>) -> tensor<?x256xf32> {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : tensor<?x256xf32>
  return %0 : tensor<?x256xf32>
}

#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
!matrix = memref<16x1000000xf32>
!rows = memref<?x1000000xf32, strided<[1000000, 1], offset: ?>>

// No cluster can hold this slice, so each phase gets a sweep of its own.
// CHECK-LABEL: @row_too_long(
// CHECK-SAME: %[[X:.+]]: memref<{{.*}}>, %[[OUT:.+]]: memref<{{.*}}>)
// CHECK: %[[FLAT:.+]] = memref.alloc() : memref<16xf32>
// CHECK: %[[SUMS:.+]] = memref.reinterpret_cast %[[FLAT]]
// CHECK: plan.sweep [16, 1000000] slice [1, 1]{{$}}
// CHECK-NEXT: = %[[X]][0, 1]
// CHECK-NEXT: = %[[SUMS]][0] addf {{.*}}xpu.tiling
// CHECK: arith.addf
// CHECK: plan.sweep [16, 1000000] slice [1, 1]{{$}}
// CHECK-NEXT: = %[[X]][0, 1] {{.*}} = %[[SUMS]][0]
// CHECK-NEXT: = %[[OUT]][0, 1] {{.*}}xpu.tiling
// CHECK: arith.divf
func.func @row_too_long(%x: !matrix, %out: !matrix)
    attributes {rt.signature = (tensor<16x1000000xf32>, tensor<16x1000000xf32>) -> ()} {
  plan.sweep [16, 1000000] slice [1, whole]
      ins(%xs = %x[0, 1] : !matrix) outs(%outs = %out[0, 1] : !matrix) {
    %count = plan.slice_size 0
    %zero = arith.constant 0.0 : f32
    %sums = memref.alloc(%count) : memref<?xf32>
    linalg.fill ins(%zero : f32) outs(%sums : memref<?xf32>)
    linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
        ins(%xs : !rows) outs(%sums : memref<?xf32>) attrs = {plan.dims = array<i64: 0, 1>} {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.addf %old, %in : f32
      linalg.yield %0 : f32
    }
    linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
        ins(%xs, %sums : !rows, memref<?xf32>) outs(%outs : !rows)
        attrs = {plan.dims = array<i64: 0, 1>} {
    ^bb0(%in: f32, %sum: f32, %old: f32):
      %0 = arith.divf %in, %sum : f32
      linalg.yield %0 : f32
    }
    plan.yield
  }
  return
}
