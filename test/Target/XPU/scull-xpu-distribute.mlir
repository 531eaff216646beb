// RUN: scull-opt %s --scull-xpu-distribute --cse \
// RUN:   | FileCheck %s --implicit-check-not=plan. --implicit-check-not=_total
// RUN: scull-opt %s --scull-xpu-distribute=arch=xpu3 --cse | FileCheck %s --check-prefix=XPU3

#each = affine_map<(i) -> (i)>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
!part = memref<?xf32, strided<[1], offset: ?>>
!block = memref<?x?xf32, strided<[128, 1], offset: ?>>

// 6144 tiles go to 8 or 12 clusters of 64 cores.
// CHECK-LABEL: @map(
// CHECK: %[[X:.+]] = memref.memory_space_cast {{.*}}"arg0"
// CHECK: %[[OUT:.+]] = memref.memory_space_cast {{.*}}"arg1"
// CHECK: xpu.grid %c8 {
// CHECK: scf.for %{{.+}} = %c0 to %c12 step
// CHECK: %[[START:.+]] = arith.muli %{{.+}}, %c256 {xpu.name = "start0"}
// CHECK: xpu.array "arg0_tile" streamed : memref<256xf32, #xpu.space<local>>
// CHECK-NEXT: %[[IN:.+]] = memref.reinterpret_cast
// CHECK: %[[FROM:.+]] = memref.reinterpret_cast %[[X]] to offset: [%[[START]]], sizes: [256]
// CHECK: memref.copy %[[FROM]], %[[IN]] :
// CHECK: linalg.generic {{.*}} ins(%[[IN]] : {{.*}} outs(%[[RESULT:[a-z0-9_]+]] :
// CHECK: %[[TO:.+]] = memref.reinterpret_cast %[[OUT]] to offset: [%[[START]]], sizes: [256]
// CHECK: memref.copy %[[RESULT]], %[[TO]] :
// XPU3-LABEL: @map(
// XPU3: xpu.grid %c12 {
// XPU3-NOT: xpu.grid
// XPU3: scf.for %{{.+}} = %c0 to %c8 step
func.func @map(%x: memref<1572864xf32>, %out: memref<1572864xf32>) {
  plan.sweep [1572864] slice [1]
      ins(%xs = %x[0] : memref<1572864xf32>) outs(%outs = %out[0] : memref<1572864xf32>)
      attributes {xpu.tiling = {outer = array<i64>, padded, tile = array<i64: 256>}} {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}

// The last tile is short, an idle core's is empty, and nothing is streamed.
// CHECK-LABEL: @one_step(
// CHECK: xpu.grid
// CHECK-NOT: scf.for
// CHECK: %[[LEFT:.+]] = arith.subi %c1000,
// CHECK: %[[SOME:.+]] = arith.maxsi %[[LEFT]], %c0
// CHECK: %[[EXTENT:.+]] = arith.minsi %[[SOME]], %c256
// CHECK: xpu.array "arg0_tile" :
// CHECK-NEXT: sizes: [%[[EXTENT]]]
func.func @one_step(%x: memref<1000xf32>, %out: memref<1000xf32>) {
  plan.sweep [1000] slice [1]
      ins(%xs = %x[0] : memref<1000xf32>) outs(%outs = %out[0] : memref<1000xf32>)
      attributes {xpu.tiling = {outer = array<i64>, padded, tile = array<i64: 256>}} {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}

// CHECK-LABEL: @empty(
// CHECK-NOT: xpu.grid
// CHECK: return
func.func @empty(%x: memref<0xf32>, %out: memref<0xf32>) {
  plan.sweep [0] slice [1]
      ins(%xs = %x[0] : memref<0xf32>) outs(%outs = %out[0] : memref<0xf32>)
      attributes {xpu.tiling = {outer = array<i64>, padded, tile = array<i64: 256>}} {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}

// CHECK-LABEL: @unknown_size(
// CHECK: rt.require {{.*}}has a tensor of {} bytes, but the XPU's limit is {}" (%{{.+}}, %c2147483647)
// CHECK: rt.require {{.*}}loops over {} elements or more, but the XPU's limit is {}" (%{{.+}}, %c1073741824)
// CHECK: xpu.grid %{{.+}} when %arg3 {
func.func @unknown_size(%x: memref<?xf32>, %out: memref<?xf32>, %size: index, %needed: i1) {
  plan.sweep [%size] slice [1] when %needed
      ins(%xs = %x[0] : memref<?xf32>) outs(%outs = %out[0] : memref<?xf32>)
      attributes {xpu.tiling = {outer = array<i64>, tile = array<i64: 256>}} {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}

// Each core adds 32 values, in an array that lies outside the loop.
// CHECK-LABEL: @short_sum(
// CHECK: %[[CLUSTER:.+]] = xpu.cluster_id
// CHECK: %[[CORE:.+]] = xpu.core_id
// CHECK: xpu.array "arg1_tile"
// CHECK-NEXT: %[[SUM:.+]] = memref.reinterpret_cast
// CHECK: scf.for
// CHECK: linalg.generic {{.*}} outs(%[[SUM]] :
// CHECK: } {xpu.name = "step"}
// CHECK: xpu.reduce addf %[[SUM]] into {{.*}} peer %[[CORE]] of %c64 {{.*}} row %[[CLUSTER]] of %c8
func.func @short_sum(%x: memref<16384x128xf32>, %out: memref<128xf32>) {
  plan.sweep [16384, 128] slice [1, 1]
      ins(%xs = %x[0, 1] : memref<16384x128xf32>) outs(%outs = %out[1] addf : memref<128xf32>)
      attributes {xpu.tiling = {outer = array<i64: 1>, padded, tile = array<i64: 4, 128>}} {
    linalg.generic {indexing_maps = [#all, #column], iterator_types = ["reduction", "parallel"]}
        ins(%xs : !block) outs(%outs : !part) attrs = {plan.dims = array<i64: 0, 1>} {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.addf %old, %in : f32
      linalg.yield %0 : f32
    }
    plan.yield
  }
  return
}

// Every 16 values go into a total, and what that loses stays behind.
// CHECK-LABEL: @long_sum(
// CHECK: xpu.array "arg1_tile"
// CHECK-NEXT: %[[SUM:.+]] = memref.reinterpret_cast
// CHECK: xpu.array "arg1_total"
// CHECK-NEXT: %[[TOTAL:.+]] = memref.reinterpret_cast
// CHECK: scf.for %[[STEP:[a-z0-9]+]] =
// CHECK: arith.remui %[[STEP]], %c4
// CHECK: scf.if
// CHECK-NEXT: linalg.generic {{.*}} outs(%[[TOTAL]], %[[SUM]] :
// CHECK-NEXT: ^bb0(%[[OLD:[a-z0-9_]+]]: f32, %[[PART:[a-z0-9_]+]]: f32,
// CHECK-NEXT: %[[NEW:.+]] = arith.addf %[[OLD]], %[[PART]]
// CHECK-NEXT: %[[TAKEN:.+]] = arith.subf %[[OLD]], %[[NEW]]
// CHECK-NEXT: %[[LOST:.+]] = arith.addf %[[TAKEN]], %[[PART]]
// CHECK: %[[KEPT:.+]] = arith.select %{{.+}}, %[[LOST]],
// CHECK-NEXT: linalg.yield %[[NEW]], %[[KEPT]]
// CHECK: } {xpu.name = "step"}
// CHECK-NEXT: linalg.generic {{.*}} ins(%[[TOTAL]] : {{.*}} outs(%[[SUM]] :
// CHECK: xpu.reduce addf %[[SUM]] into
func.func @long_sum(%x: memref<1048576x128xf32>, %out: memref<128xf32>) {
  plan.sweep [1048576, 128] slice [1, 1]
      ins(%xs = %x[0, 1] : memref<1048576x128xf32>) outs(%outs = %out[1] addf : memref<128xf32>)
      attributes {xpu.tiling = {outer = array<i64: 1>, padded, tile = array<i64: 4, 128>}} {
    linalg.generic {indexing_maps = [#all, #column], iterator_types = ["reduction", "parallel"]}
        ins(%xs : !block) outs(%outs : !part) attrs = {plan.dims = array<i64: 0, 1>} {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.addf %old, %in : f32
      linalg.yield %0 : f32
    }
    plan.yield
  }
  return
}

// CHECK-LABEL: @shared_input(
// CHECK: xpu.array "arg0_tile" :
// CHECK-NEXT: %[[ROW:.+]] = memref.reinterpret_cast
// CHECK: xpu.broadcast in_place %[[ROW]] from {{.*}} of %c64 team
// CHECK: scf.for
// CHECK-NOT: memref.copy
// CHECK: linalg.generic {{.*}} ins(%[[ROW]] :
func.func @shared_input(%x: memref<128xf32>, %out: memref<16384x128xf32>) {
  plan.sweep [16384, 128] slice [1, 1]
      ins(%xs = %x[1] : memref<128xf32>) outs(%outs = %out[0, 1] : memref<16384x128xf32>)
      attributes {xpu.tiling = {outer = array<i64: 1>, padded, tile = array<i64: 4, 128>}} {
    linalg.generic {indexing_maps = [#column, #all], iterator_types = ["parallel", "parallel"]}
        ins(%xs : !part) outs(%outs : !block) attrs = {plan.dims = array<i64: 0, 1>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}

// The 5 tiles of a row take a group of 8 cores, of which the first writes.
// CHECK-LABEL: @group(
// CHECK: %[[CORE:.+]] = xpu.core_id
// CHECK: %[[PEER:.+]] = arith.remui %[[CORE]], %c8
// CHECK: xpu.all_reduce addf %[[SUM:.+]] peer %[[PEER]] of %c8 team %{{.+}} of %c8
// CHECK: %[[FIRST:.+]] = arith.cmpi eq, %[[PEER]], %c0
// CHECK: scf.if %[[FIRST]]
// CHECK: memref.copy %[[SUM]],
func.func @group(%x: memref<4096x1280xf32>, %out: memref<4096xf32>) {
  plan.sweep [4096, 1280] slice [1, whole]
      ins(%xs = %x[0, 1] : memref<4096x1280xf32>) outs(%outs = %out[0] addf : memref<4096xf32>)
      attributes {xpu.tiling = {outer = array<i64>, padded, tile = array<i64: 1, 256>}} {
    linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
        ins(%xs : memref<?x1280xf32, strided<[1280, 1], offset: ?>>) outs(%outs : !part) attrs = {plan.dims = array<i64: 0, 1>} {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.addf %old, %in : f32
      linalg.yield %0 : f32
    }
    plan.yield
  }
  return
}

// Elements that lie close are picked from a longer piece.
// CHECK-LABEL: @small_stride(
// CHECK: %[[LINE:.+]] = xpu.array "arg0_line"
// CHECK: %[[TAG:.+]] = xpu.array "arg0_tag"
// CHECK: memref.store %c-1, %[[TAG]]
// CHECK-NOT: memref.copy
// CHECK: xpu.read {{.*}} of %c8192 if %true through %[[LINE]], %[[TAG]]
func.func @small_stride(%x: memref<8192xf32>, %out: memref<4096xf32>) {
  %even = memref.reinterpret_cast %x to offset: [0], sizes: [4096], strides: [2]
      : memref<8192xf32> to memref<4096xf32, strided<[2]>>
  plan.sweep [4096] slice [1]
      ins(%xs = %even[0] : memref<4096xf32, strided<[2]>>) outs(%outs = %out[0] : memref<4096xf32>)
      attributes {xpu.tiling = {outer = array<i64>, padded, tile = array<i64: 64>}} {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : memref<?xf32, strided<[2], offset: ?>>) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}
