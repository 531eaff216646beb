// RUN: scull-opt %s --scull-xpu-double-buffer \
// RUN:   | FileCheck %s --implicit-check-not=memref.copy --implicit-check-not=xpu.alternate

!global = memref<?xf32, #xpu.space<global>>
!piece = memref<64xf32, strided<[1], offset: ?>, #xpu.space<global>>
!fixed = memref<64xf32, #xpu.space<global>>
!local = memref<64xf32, #xpu.space<local>>

// CHECK-LABEL: @input(
// CHECK-SAME: %[[STEPS:[a-z0-9]+]]: index)
// CHECK: %[[EVEN:.+]] = xpu.array "x" :
// CHECK: %[[ODD:.+]] = xpu.array "x" :
// CHECK: %[[ANY:.+]] = arith.cmpi {{slt|sgt}}, {{.*}}%[[STEPS]]
// CHECK: scf.if %[[ANY]]
// CHECK: %[[FIRST:.+]] = memref.reinterpret_cast %{{.+}} to offset: [{{(%c)?0[_0-9]*}}]
// CHECK: memref.copy %[[FIRST]], %[[EVEN]]
// CHECK: scf.for %[[STEP:[a-z0-9]+]] =
// CHECK: %[[NOW:.+]], %[[NEXT:.+]] = xpu.alternate %[[STEP]], %[[EVEN]], %[[ODD]]
// CHECK: %[[AHEAD:.+]] = arith.addi %[[STEP]], %c1
// CHECK: %[[MORE:.+]] = arith.cmpi slt, %[[AHEAD]], %[[STEPS]]
// CHECK: scf.if %[[MORE]]
// CHECK: %[[START:.+]] = arith.muli %[[AHEAD]], %c64 {xpu.name = "next_start"}
// CHECK: %[[PIECE:.+]] = memref.reinterpret_cast %{{.+}} to offset: [%[[START]]]
// CHECK: memref.copy %[[PIECE]], %[[NEXT]]
// CHECK: xpu.vload %[[NOW]][
func.func @input(%x: !global, %steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  xpu.grid %c1 {
    scf.for %step = %c0 to %steps step %c1 {
      %start = arith.muli %step, %c64 {xpu.name = "start"} : index
      %tile = xpu.array "x" streamed : !local
      %piece = memref.reinterpret_cast %x to offset: [%start], sizes: [64], strides: [1]
          : !global to !piece
      memref.copy %piece, %tile : !piece to !local
      %0 = xpu.vload %tile[%c0] : !local
    }
  }
  return
}

// An output takes turns too, but its copy stays. So does the copy that fills an
// array that is not streamed.
// CHECK-LABEL: @output(
// CHECK-SAME: %[[X:.+]]: memref<{{.*}}>, %[[OUT:.+]]: memref<{{.*}}>,
// CHECK: scf.for
// CHECK-NEXT: %[[NOW:.+]], %{{.+}} = xpu.alternate
// CHECK-NEXT: %[[PLAIN:.+]] = xpu.array "plain"
// CHECK-NEXT: memref.copy %[[X]], %[[PLAIN]]
// CHECK-NEXT: memref.copy %[[NOW]], %[[OUT]]
func.func @output(%x: !fixed, %out: !fixed, %steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  xpu.grid %c1 {
    scf.for %step = %c0 to %steps step %c1 {
      %plain = xpu.array "plain" : !local
      %tile = xpu.array "out" streamed : !local
      memref.copy %x, %plain : !fixed to !local
      memref.copy %tile, %out : !local to !fixed
    }
  }
  return
}

// An index that is always even cannot choose an array.
// CHECK-LABEL: @steps_of_two(
// CHECK: scf.for
// CHECK-NEXT: %[[TILE:.+]] = xpu.array
// CHECK-NEXT: memref.copy %{{.+}}, %[[TILE]]
func.func @steps_of_two(%x: !fixed, %steps: index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  xpu.grid %c2 {
    scf.for %step = %c0 to %steps step %c2 {
      %tile = xpu.array "x" streamed : !local
      memref.copy %x, %tile : !fixed to !local
    }
  }
  return
}
