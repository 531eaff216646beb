// RUN: scull-opt %s --scull-xpu-outline --split-input-file --verify-diagnostics

func.func @host_memory(%x: memref<4xi32>, %i: index, %value: i32) {
  // expected-error @below {{must be an integer or a dense 1-D memref in global memory, but is 'memref<4xi32>'}}
  xpu.grid %i {
    memref.store %value, %x[%i] : memref<4xi32>
  }
  return
}

// -----

!global = memref<?xi32, #xpu.space<global>>

func.func @global_store(%x: !global, %i: index, %value: i32) {
  xpu.grid %i {
    // expected-error @below {{touches global memory, which only DMA reaches}}
    memref.store %value, %x[%i] : !global
  }
  return
}
