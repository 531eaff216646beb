// Every loop and guard that the pass may build has a line here.
// RUN: scull-opt %s --scull-xpu-insert-dma --cse \
// RUN:   | FileCheck %s --implicit-check-not=scf. --implicit-check-not=memref.copy \
// RUN:       --implicit-check-not=xpu.dma

!global = memref<?xf32, #xpu.space<global>>
!local = memref<256xf32, #xpu.space<local>>
!shared = memref<256xf32, #xpu.space<shared>>

// CHECK-LABEL: @dense_rows(
// CHECK-SAME: %[[X:.+]]: memref<{{.*}}>, %[[AT:.+]]: index)
// CHECK: %[[TILE:.+]] = xpu.array
// CHECK: xpu.dma %c128 from %[[X]][%[[AT]]] to %[[TILE]][%c0]
func.func @dense_rows(%x: !global, %at: index) {
  xpu.grid %at {
    %tile = xpu.array "tile" : !local
    %far = memref.reinterpret_cast %x to offset: [%at], sizes: [4, 32], strides: [32, 1]
        : !global to memref<4x32xf32, strided<[32, 1], offset: ?>, #xpu.space<global>>
    %near = memref.reinterpret_cast %tile to offset: [0], sizes: [4, 32], strides: [32, 1]
        : !local to memref<4x32xf32, strided<[32, 1]>, #xpu.space<local>>
    memref.copy %far, %near : memref<4x32xf32, strided<[32, 1], offset: ?>, #xpu.space<global>>
        to memref<4x32xf32, strided<[32, 1]>, #xpu.space<local>>
  }
  return
}

// CHECK-LABEL: @part_of_each_row(
// CHECK-SAME: %[[X:.+]]: memref<{{.*}}>, %[[AT:.+]]: index)
// CHECK: scf.for %[[ROW:.+]] = %c0 to %c4 step %c1
// CHECK: %[[SKIPPED:.+]] = arith.muli %[[ROW]], %c100
// CHECK: %[[FROM:.+]] = arith.addi %[[AT]], %[[SKIPPED]]
// CHECK: %[[TO:.+]] = arith.muli %[[ROW]], %c32
// CHECK: xpu.dma %c32 from %[[X]][%[[FROM]]] to %{{.+}}[%[[TO]]]
func.func @part_of_each_row(%x: !global, %at: index) {
  xpu.grid %at {
    %tile = xpu.array "tile" : !local
    %far = memref.reinterpret_cast %x to offset: [%at], sizes: [4, 32], strides: [100, 1]
        : !global to memref<4x32xf32, strided<[100, 1], offset: ?>, #xpu.space<global>>
    %near = memref.reinterpret_cast %tile to offset: [0], sizes: [4, 32], strides: [32, 1]
        : !local to memref<4x32xf32, strided<[32, 1]>, #xpu.space<local>>
    memref.copy %far, %near : memref<4x32xf32, strided<[100, 1], offset: ?>, #xpu.space<global>>
        to memref<4x32xf32, strided<[32, 1]>, #xpu.space<local>>
  }
  return
}

// The last two dimensions merge, and the padding keeps the first apart.
// CHECK-LABEL: @padded_rows(
// CHECK-SAME: %[[X:[a-z0-9]+]]:
// CHECK: scf.for %{{.+}} = %c0 to %c3 step
// CHECK: xpu.dma %c20 from %{{.+}} to %[[X]][
func.func @padded_rows(%x: !global, %at: index) {
  xpu.grid %at {
    %tile = xpu.array "tile" : !local
    %far = memref.reinterpret_cast %x to offset: [%at], sizes: [3, 4, 5], strides: [20, 5, 1]
        : !global to memref<3x4x5xf32, strided<[20, 5, 1], offset: ?>, #xpu.space<global>>
    %near = memref.reinterpret_cast %tile to offset: [0], sizes: [3, 4, 5], strides: [32, 5, 1]
        : !local to memref<3x4x5xf32, strided<[32, 5, 1]>, #xpu.space<local>>
    memref.copy %near, %far : memref<3x4x5xf32, strided<[32, 5, 1]>, #xpu.space<local>>
        to memref<3x4x5xf32, strided<[20, 5, 1], offset: ?>, #xpu.space<global>>
  }
  return
}

// CHECK-LABEL: @column(
// CHECK: scf.for %{{.+}} = %c0 to %c8 step
// CHECK: xpu.dma %c1 from {{.*}} #xpu.space<shared>
func.func @column(%x: !global, %at: index) {
  xpu.grid %at {
    %tile = xpu.array "tile" : !shared
    %far = memref.reinterpret_cast %x to offset: [%at], sizes: [8], strides: [100]
        : !global to memref<8xf32, strided<[100], offset: ?>, #xpu.space<global>>
    %near = memref.reinterpret_cast %tile to offset: [0], sizes: [8], strides: [1]
        : !shared to memref<8xf32, strided<[1]>, #xpu.space<shared>>
    memref.copy %far, %near : memref<8xf32, strided<[100], offset: ?>, #xpu.space<global>>
        to memref<8xf32, strided<[1]>, #xpu.space<shared>>
  }
  return
}

// CHECK-LABEL: @unknown_length(
// CHECK-SAME: %[[N:[a-z0-9]+]]: index)
// CHECK: %[[COUNT:.+]] = arith.muli %[[N]], %c32
// CHECK: %[[ANY:.+]] = arith.cmpi sgt, %[[COUNT]], %c0
// CHECK: scf.if %[[ANY]]
// CHECK: xpu.dma %[[COUNT]] from
func.func @unknown_length(%x: !global, %at: index, %rows: index) {
  xpu.grid %at {
    %tile = xpu.array "tile" : !local
    %far = memref.reinterpret_cast %x to offset: [%at], sizes: [%rows, 32], strides: [32, 1]
        : !global to memref<?x32xf32, strided<[32, 1], offset: ?>, #xpu.space<global>>
    %near = memref.reinterpret_cast %tile to offset: [0], sizes: [%rows, 32], strides: [32, 1]
        : !local to memref<?x32xf32, strided<[32, 1]>, #xpu.space<local>>
    memref.copy %far, %near : memref<?x32xf32, strided<[32, 1], offset: ?>, #xpu.space<global>>
        to memref<?x32xf32, strided<[32, 1]>, #xpu.space<local>>
  }
  return
}

// A loop that does not run needs no guard.
// CHECK-LABEL: @unknown_count_of_rows(
// CHECK-SAME: %[[N:[a-z0-9]+]]: index)
// CHECK: scf.for %{{.+}} = %c0 to %[[N]] step
// CHECK: xpu.dma %c32 from
func.func @unknown_count_of_rows(%x: !global, %at: index, %rows: index) {
  xpu.grid %at {
    %tile = xpu.array "tile" : !local
    %far = memref.reinterpret_cast %x to offset: [%at], sizes: [%rows, 32], strides: [100, 1]
        : !global to memref<?x32xf32, strided<[100, 1], offset: ?>, #xpu.space<global>>
    %near = memref.reinterpret_cast %tile to offset: [0], sizes: [%rows, 32], strides: [32, 1]
        : !local to memref<?x32xf32, strided<[32, 1]>, #xpu.space<local>>
    memref.copy %far, %near : memref<?x32xf32, strided<[100, 1], offset: ?>, #xpu.space<global>>
        to memref<?x32xf32, strided<[32, 1]>, #xpu.space<local>>
  }
  return
}

// CHECK-LABEL: @one_row_or_none(
// CHECK: %[[ROWS:.+]] = arith.minsi
// CHECK: %[[COUNT:.+]] = arith.muli %[[ROWS]], %c32
// CHECK: %[[ANY:.+]] = arith.cmpi sgt, %[[COUNT]], %c0
// CHECK: scf.if %[[ANY]]
// CHECK: xpu.dma %c32 from
func.func @one_row_or_none(%x: !global, %at: index, %left: index) {
  xpu.grid %at {
    %c1 = arith.constant 1 : index
    %rows = arith.minsi %left, %c1 : index
    %tile = xpu.array "tile" : !local
    %far = memref.reinterpret_cast %x to offset: [%at], sizes: [%rows, 32], strides: [100, 1]
        : !global to memref<?x32xf32, strided<[100, 1], offset: ?>, #xpu.space<global>>
    %near = memref.reinterpret_cast %tile to offset: [0], sizes: [%rows, 32], strides: [32, 1]
        : !local to memref<?x32xf32, strided<[32, 1]>, #xpu.space<local>>
    memref.copy %far, %near : memref<?x32xf32, strided<[100, 1], offset: ?>, #xpu.space<global>>
        to memref<?x32xf32, strided<[32, 1]>, #xpu.space<local>>
  }
  return
}

// CHECK-LABEL: @empty(
// CHECK: return
func.func @empty(%x: !global, %at: index) {
  xpu.grid %at {
    %tile = xpu.array "tile" : !local
    %far = memref.reinterpret_cast %x to offset: [%at], sizes: [0], strides: [1]
        : !global to memref<0xf32, strided<[1], offset: ?>, #xpu.space<global>>
    %near = memref.reinterpret_cast %tile to offset: [0], sizes: [0], strides: [1]
        : !local to memref<0xf32, strided<[1]>, #xpu.space<local>>
    memref.copy %far, %near : memref<0xf32, strided<[1], offset: ?>, #xpu.space<global>>
        to memref<0xf32, strided<[1]>, #xpu.space<local>>
  }
  return
}

// CHECK-LABEL: @on_the_host(
// CHECK-NEXT: memref.copy
func.func @on_the_host(%x: memref<4xf32>, %y: memref<4xf32>) {
  memref.copy %x, %y : memref<4xf32> to memref<4xf32>
  return
}
