// RUN: scull-opt %s --scull-xpu-vectorize --split-input-file --verify-diagnostics

#each = affine_map<(i) -> (i)>
!local = memref<16xf32, #xpu.space<local>>

func.func @global_memory(%x: memref<16xf32, #xpu.space<global>>, %out: !local, %i: index) {
  xpu.grid %i {
    // expected-error @below {{must index parts of local or shared arrays by its loops alone}}
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%x : memref<16xf32, #xpu.space<global>>) outs(%out : !local) {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
#shifted = affine_map<(i) -> (i + 1)>
!local = memref<16xf32, #xpu.space<local>>

func.func @window(%x: memref<17xf32, #xpu.space<local>>, %out: !local, %i: index) {
  xpu.grid %i {
    // expected-error @below {{must index parts of local or shared arrays by its loops alone}}
    linalg.generic {indexing_maps = [#shifted, #each], iterator_types = ["parallel"]}
        ins(%x : memref<17xf32, #xpu.space<local>>) outs(%out : !local) {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!local = memref<16xf32, #xpu.space<local>>

func.func @in_place(%x: !local, %out: !local, %i: index) {
  xpu.grid %i {
    // expected-error @below {{must store or accumulate output 0}}
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%x : !local) outs(%out : !local) {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.negf %old : f32
      linalg.yield %0 : f32
    }
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!local = memref<16xf32, #xpu.space<local>>

func.func @store(%x: !local, %out: !local, %i: index) {
  xpu.grid %i {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%x : !local) outs(%out : !local) {
    ^bb0(%in: f32, %old: f32):
      // expected-error @below {{'memref.store' op cannot be vectorised}}
      memref.store %in, %x[%i] : !local
      linalg.yield %in : f32
    }
  }
  return
}

// -----

func.func @no_output(%x: memref<16xf32, #xpu.space<local>>, %i: index) {
  xpu.grid %i {
    // expected-error @below {{must have an output}}
    linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
        ins(%x : memref<16xf32, #xpu.space<local>>) {
    ^bb0(%in: f32):
      linalg.yield
    }
  }
  return
}
