// RUN: scull-opt %s --scull-xpu-reduce --split-input-file --verify-diagnostics
// RUN: not scull-opt %s --scull-xpu-reduce=arch=xpu9 --split-input-file 2>&1 | FileCheck %s

// CHECK: error: unknown arch 'xpu9': expected xpu2 or xpu3

!local = memref<16xf32, #xpu.space<local>>

func.func @in_a_branch(%taken: i1, %i: index) {
  xpu.grid %i {
    %part = xpu.array "part" : !local
    scf.if %taken {
      // expected-error @below {{must be outside every scf.if, and its part in an xpu.array}}
      xpu.all_reduce addf %part peer %i of %i team %i of %i : !local
    }
  }
  return
}

// -----

!local = memref<16xf32, #xpu.space<local>>

func.func @no_array(%part: !local, %i: index) {
  xpu.grid %i {
    // expected-error @below {{must be outside every scf.if, and its part in an xpu.array}}
    xpu.all_reduce addf %part peer %i of %i team %i of %i : !local
  }
  return
}

// -----

!local = memref<16xf32, #xpu.space<local>>
!global = memref<?xf32, #xpu.space<global>>

func.func @no_buffer_of_the_host(%global: !global, %writes: i1, %i: index) {
  xpu.grid %i {
    %part = xpu.array "part" : !local
    // expected-error @below {{needs a buffer and a count of rows from the host}}
    xpu.reduce addf %part into %global[%i] peer %i of %i team %i of %i
        row %i of %i if %writes : !local, !global
  }
  return
}

// -----

!local = memref<16xf32, #xpu.space<local>>
!global = memref<?xf32, #xpu.space<global>>

func.func @rows_from_the_device(%out: memref<16xf32>, %writes: i1, %i: index) {
  %flat = memref.cast %out : memref<16xf32> to memref<?xf32>
  %global = memref.memory_space_cast %flat : memref<?xf32> to !global
  xpu.grid %i {
    %part = xpu.array "part" : !local
    %rows = xpu.cluster_id
    // expected-error @below {{needs a buffer and a count of rows from the host}}
    xpu.reduce addf %part into %global[%i] peer %i of %i team %i of %i
        row %i of %rows if %writes : !local, !global
  }
  return
}
