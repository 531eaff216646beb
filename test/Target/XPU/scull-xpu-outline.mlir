// RUN: scull-opt %s --scull-xpu-outline | FileCheck %s --implicit-check-not=xpu.grid

!global = memref<?xf32, #xpu.space<global>>
!local = memref<64xf32, #xpu.space<local>>

// Neither the constant nor what only dead code uses is passed.
// CHECK-LABEL: @captures(
// CHECK-SAME: %[[AT:[a-z0-9]+]]: index, %{{.+}}: index)
// CHECK: %[[GLOBAL:.+]] = memref.memory_space_cast
// CHECK: xpu.launch @kernel0 clusters %c8 (%[[GLOBAL]], %[[AT]]) :
func.func @captures(%x: memref<?xf32>, %at: index, %unused: index) {
  %c8 = arith.constant 8 : index
  %global = memref.memory_space_cast %x {xpu.name = "x"} : memref<?xf32> to !global
  %c64 = arith.constant 64 : index
  xpu.grid %c8 {
    %dead = arith.addi %unused, %unused : index
    %tile = xpu.array "tile" : !local
    xpu.dma %c64 from %global[%at] to %tile[%at] : !global, !local
  }
  return
}

// CHECK-LABEL: @two_grids(
// CHECK-SAME: %[[CLUSTERS:.+]]: index, %[[FITS:.+]]: i1)
// CHECK-NEXT: xpu.launch @kernel1 clusters %[[CLUSTERS]] when %[[FITS]] ()
// CHECK-NEXT: xpu.launch @kernel2 clusters %[[CLUSTERS]] ()
func.func @two_grids(%clusters: index, %fits: i1) {
  xpu.grid %clusters when %fits {
    xpu.barrier
  }
  xpu.grid %clusters {
    xpu.fence all
  }
  return
}

// CHECK-LABEL: xpu.kernel @kernel0(
// CHECK-SAME: %[[X:.+]]: memref<?xf32, #xpu.space<global>>, %[[AT:.+]]: index)
// CHECK: %[[COUNT:.+]] = arith.constant 64
// CHECK: xpu.dma %[[COUNT]] from %[[X]][%[[AT]]]
// CHECK-NEXT: } {xpu.name = ["x", "size"]}
// CHECK-LABEL: xpu.kernel @kernel1()
// CHECK-NEXT: xpu.barrier
// CHECK-LABEL: xpu.kernel @kernel2()
// CHECK-NEXT: xpu.fence all
