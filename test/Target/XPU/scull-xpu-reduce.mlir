// Every barrier that the pass may build has a line here.
// RUN: scull-opt %s --scull-xpu-reduce --cse \
// RUN:   | FileCheck %s --implicit-check-not=xpu.barrier --implicit-check-not=plan.sweep \
// RUN:       --implicit-check-not='xpu.{{all_reduce|reduce|broadcast}}'

#each = affine_map<(i) -> (i)>
!global = memref<?xf32, #xpu.space<global>>
!whole = memref<16xf32, strided<[1]>, #xpu.space<global>>
!local = memref<16xf32, #xpu.space<local>>

// Each core starts from the first part and adds the other 63.
// CHECK-LABEL: @all_reduce(
// CHECK: %[[SHARED:.+]] = xpu.array "shared" : memref<1024xf32, #xpu.space<shared>>
// CHECK: linalg.generic {{.*}} ins({{.*}}<local>>) outs({{.*}}<shared>>)
// CHECK: xpu.barrier
// CHECK: linalg.generic {{.*}} ins({{.*}}<shared>>) outs({{.*}}<local>>)
// CHECK: %[[OTHERS:.+]] = memref.reinterpret_cast %[[SHARED]] to offset: [16], sizes: [63, 16]
// CHECK: linalg.generic {{.*}} ins(%[[OTHERS]] : {{.*}} outs({{.*}}<local>>)
// CHECK: arith.maximumf
func.func @all_reduce() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  xpu.grid %c1 {
    %core = xpu.core_id
    %part = xpu.array "part" : !local
    xpu.all_reduce maximumf %part peer %core of %c64 team %c0 of %c1 : !local
  }
  return
}

// Neighbours share a barrier, and a second keeps the next step from overwriting
// what a slower core still reads.
// CHECK-LABEL: @neighbours_in_a_loop(
// CHECK: scf.for
// CHECK-COUNT-2: xpu.array "shared"
// CHECK: xpu.barrier
// CHECK: arith.addf
// CHECK: arith.mulf
// CHECK: xpu.barrier
// CHECK-NEXT: }
func.func @neighbours_in_a_loop(%steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  xpu.grid %c1 {
    %core = xpu.core_id
    %a = xpu.array "a" : !local
    %b = xpu.array "b" : !local
    scf.for %step = %c0 to %steps step %c1 {
      xpu.all_reduce addf %a peer %core of %c64 team %c0 of %c1 : !local
      xpu.all_reduce mulf %b peer %core of %c64 team %c0 of %c1 : !local
    }
  }
  return
}

// With work between the two, each one's barrier protects the other.
// CHECK-LABEL: @apart_in_a_loop(
// CHECK: xpu.barrier
// CHECK: xpu.vstore
// CHECK: xpu.barrier
// CHECK: arith.mulf
func.func @apart_in_a_loop(%steps: index, %value: vector<16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  xpu.grid %c1 {
    %core = xpu.core_id
    %a = xpu.array "a" : !local
    scf.for %step = %c0 to %steps step %c1 {
      xpu.all_reduce addf %a peer %core of %c64 team %c0 of %c1 : !local
      xpu.vstore %value, %a[%c0] : !local
      xpu.all_reduce mulf %a peer %core of %c64 team %c0 of %c1 : !local
    }
  }
  return
}

// CHECK-LABEL: @broadcast(
// CHECK: %[[CORE:.+]] = xpu.core_id
// CHECK: %[[LEADS:.+]] = arith.cmpi eq, %[[CORE]],
// CHECK: scf.if %[[LEADS]]
// CHECK: memref.copy {{.*}}<global>> to {{.*}}<shared>>
// CHECK: xpu.barrier
// CHECK: linalg.generic {{.*}} ins({{.*}}<shared>>) outs({{.*}}<local>>)
func.func @broadcast(%x: memref<16xf32, #xpu.space<global>>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  xpu.grid %c1 {
    %core = xpu.core_id
    %part = xpu.array "part" : !local
    xpu.broadcast %part from %x[%c0] peer %core of %c64 team %c0 of %c1
        : !local, memref<16xf32, #xpu.space<global>>
  }
  return
}

// CHECK-LABEL: @broadcast_in_place(
// CHECK: %[[SHARED:.+]] = xpu.array "shared"
// CHECK: xpu.barrier
// CHECK: %[[VIEW:.+]] = memref.reinterpret_cast %[[SHARED]]
// CHECK-NEXT: linalg.generic {{.*}} ins(%[[VIEW]] :
// CHECK: arith.negf
func.func @broadcast_in_place(%x: memref<16xf32, #xpu.space<global>>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  xpu.grid %c1 {
    %core = xpu.core_id
    %part = xpu.array "part" : !local
    %out = xpu.array "out" : !local
    xpu.broadcast in_place %part from %x[%c0] peer %core of %c64 team %c0 of %c1
        : !local, memref<16xf32, #xpu.space<global>>
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%part : !local) outs(%out : !local) {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.negf %in : f32
      linalg.yield %0 : f32
    }
  }
  return
}

// CHECK-LABEL: @no_peers(
// CHECK-SAME: %[[WRITES:[a-z0-9]+]]: i1)
// CHECK-NOT: shared
// CHECK: memref.copy {{.*}}<global>> to {{.*}}<local>>
// CHECK-NOT: shared
// CHECK: scf.if %[[WRITES]]
// CHECK-NEXT: memref.copy {{.*}}<local>> to {{.*}}<global>>
func.func @no_peers(%x: !global, %out: !global, %writes: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  xpu.grid %c1 {
    %core = xpu.core_id
    %part = xpu.array "part" : !local
    xpu.broadcast %part from %x[%c0] peer %c0 of %c1 team %core of %c64 : !local, !global
    xpu.all_reduce addf %part peer %c0 of %c1 team %core of %c64 : !local
    xpu.reduce addf %part into %out[%c0] peer %c0 of %c1 team %core of %c64
        row %c0 of %c1 if %writes : !local, !global
  }
  return
}

// Each cluster writes a row of partial results, and a new sweep adds the rows.
// CHECK-LABEL: @across_clusters(
// CHECK-SAME: %[[OUT:.+]]: memref<16xf32>, %[[NEEDED:.+]]: i1)
// CHECK: %[[SIZE:.+]] = arith.select %[[NEEDED]], %c128, %c0
// CHECK: %[[FLAT:.+]] = memref.alloc(%[[SIZE]])
// CHECK: %[[ROWS:.+]] = memref.reinterpret_cast %[[FLAT]] to offset: [0], sizes: [8, 16]
// CHECK: %[[RESULT:.+]] = memref.reinterpret_cast %[[OUT]]
// CHECK: %[[PARTIALS:.+]] = memref.memory_space_cast {{.*}}"partials"
// CHECK: %[[CLUSTER:.+]] = xpu.cluster_id
// CHECK: %[[AT:.+]] = arith.muli %[[CLUSTER]], %c16
// CHECK: xpu.barrier
// CHECK: arith.addf
// CHECK: xpu.barrier
// CHECK: scf.if
// CHECK: %[[ROW:.+]] = memref.reinterpret_cast %[[PARTIALS]] to offset: [%[[AT]]]
// CHECK: memref.copy %{{.+}}, %[[ROW]] : {{.*}}<shared>> to
// CHECK: plan.sweep [8, 16] slice [1, 1] when %[[NEEDED]]
// CHECK-NEXT: = %[[ROWS]][0, 1]
// CHECK-NEXT: = %[[RESULT]][1] addf {{.*}}plan.final
func.func @across_clusters(%out: memref<16xf32>, %needed: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %true = arith.constant true
  %flat = memref.cast %out : memref<16xf32> to memref<?xf32>
  %global = memref.memory_space_cast %flat : memref<?xf32> to !global
  xpu.grid %c8 when %needed {
    %core = xpu.core_id
    %cluster = xpu.cluster_id
    %part = xpu.array "part" : !local
    %whole = memref.reinterpret_cast %global to offset: [0], sizes: [16], strides: [1]
        : !global to !whole
    xpu.reduce addf %part into %whole[%c0] peer %core of %c64 team %c0 of %c1
        row %cluster of %c8 if %true : !local, !whole
  }
  return
}
