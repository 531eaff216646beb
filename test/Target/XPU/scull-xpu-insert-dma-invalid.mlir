// RUN: scull-opt %s --scull-xpu-insert-dma --split-input-file --verify-diagnostics

!from = memref<4xf32, #xpu.space<local>>
!to = memref<4xf32, #xpu.space<shared>>

func.func @within_a_core(%from: !from, %to: !to, %clusters: index) {
  xpu.grid %clusters {
    // expected-error @below {{must join a part of a flat buffer in global memory with one in local or shared memory}}
    memref.copy %from, %to : !from to !to
  }
  return
}

// -----

!from = memref<4xf32, #xpu.space<global>>
!to = memref<4xf32, #xpu.space<global>>

func.func @within_global_memory(%from: !from, %to: !to, %clusters: index) {
  xpu.grid %clusters {
    // expected-error @below {{must join a part of a flat buffer in global memory with one in local or shared memory}}
    memref.copy %from, %to : !from to !to
  }
  return
}

// -----

!from = memref<4xf32>
!to = memref<4xf32, #xpu.space<global>>

func.func @host_memory(%from: !from, %to: !to, %clusters: index) {
  xpu.grid %clusters {
    // expected-error @below {{must join a part of a flat buffer in global memory with one in local or shared memory}}
    memref.copy %from, %to : !from to !to
  }
  return
}

// -----

!from = memref<2x2xf32, #xpu.space<global>>
!to = memref<2x2xf32, #xpu.space<local>>

func.func @not_flat(%from: !from, %to: !to, %clusters: index) {
  xpu.grid %clusters {
    // expected-error @below {{must join a part of a flat buffer in global memory with one in local or shared memory}}
    memref.copy %from, %to : !from to !to
  }
  return
}
