// RUN: scull-opt %s --scull-xpu-distribute --split-input-file --verify-diagnostics
// RUN: not scull-opt %s --scull-xpu-distribute=arch=xpu9 --split-input-file 2>&1 | FileCheck %s

// CHECK: error: unknown arch 'xpu9': expected xpu2 or xpu3

func.func @tensors(%out: tensor<4xf32>) {
  // expected-error @below {{must work on buffers: run scull-bufferize first}}
  %0 = plan.sweep [4] slice [1] ins() outs(%part = %out[0] : tensor<4xf32>) {
    plan.yield %part : tensor<?xf32>
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @no_tiling(%x: memref<4xf32>, %out: memref<4xf32>) {
  // expected-error @below {{needs a valid xpu.tiling: run scull-xpu-tile first}}
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @no_outer_axis(%x: memref<4xf32>, %out: memref<4xf32>) {
  // expected-error @below {{needs a valid xpu.tiling: run scull-xpu-tile first}}
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>)
      attributes {xpu.tiling = {tile = array<i64: 4>}} {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @tile_of_another_rank(%x: memref<4xf32>, %out: memref<4xf32>) {
  // expected-error @below {{needs a valid xpu.tiling: run scull-xpu-tile first}}
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>)
      attributes {xpu.tiling = {outer = array<i64>, tile = array<i64: 4, 4>}} {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @empty_tile(%x: memref<4xf32>, %out: memref<4xf32>) {
  // expected-error @below {{needs a valid xpu.tiling: run scull-xpu-tile first}}
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>)
      attributes {xpu.tiling = {outer = array<i64>, tile = array<i64: 0>}} {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @huge_tile(%x: memref<4xf32>, %out: memref<4xf32>) {
  // expected-error @below {{needs a valid xpu.tiling: run scull-xpu-tile first}}
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>)
      attributes {xpu.tiling = {outer = array<i64>, tile = array<i64: 65536>}} {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}

// -----

#all = affine_map<(i, j) -> (i, j)>
!block = memref<?x?xf32, strided<[4, 1], offset: ?>>

func.func @outer_dim_outside_the_sweep(%x: memref<4x4xf32>, %out: memref<4x4xf32>) {
  // expected-error @below {{needs a valid xpu.tiling: run scull-xpu-tile first}}
  plan.sweep [4, 4] slice [1, 1]
      ins(%xs = %x[0, 1] : memref<4x4xf32>) outs(%outs = %out[0, 1] : memref<4x4xf32>)
      attributes {xpu.tiling = {outer = array<i64: 2>, tile = array<i64: 4, 4>}} {
    linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
        ins(%xs : !block) outs(%outs : !block) attrs = {plan.dims = array<i64: 0, 1>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @no_inner_axis(%x: memref<4xf32>, %out: memref<4xf32>) {
  // expected-error @below {{needs a valid xpu.tiling: run scull-xpu-tile first}}
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>)
      attributes {xpu.tiling = {outer = array<i64: 0>, tile = array<i64: 4>}} {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @too_many_bytes(%x: memref<536870913xf32>, %out: memref<536870913xf32>) {
  // expected-error @below {{has a tensor of 2147483652 bytes, but the XPU's limit is 2147483647}}
  plan.sweep [536870913] slice [1]
      ins(%xs = %x[0] : memref<536870913xf32>) outs(%outs = %out[0] : memref<536870913xf32>) {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}

// -----

#row = affine_map<(i, j) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @too_many_points(%x: memref<65536xf32>, %out: memref<65536xf32>) {
  // expected-error @below {{loops over 4294967296 elements or more, but the XPU's limit is 1073741824}}
  plan.sweep [65536, 65536] slice [1, 1]
      ins(%xs = %x[1] : memref<65536xf32>) outs(%outs = %out[0] addf : memref<65536xf32>) {
    linalg.generic {indexing_maps = [affine_map<(i, j) -> (j)>, #row], iterator_types = ["parallel", "reduction"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0, 1>} {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.addf %old, %in : f32
      linalg.yield %0 : f32
    }
    plan.yield
  }
  return
}

// -----

func.func @group_too_large(%x: memref<4096xf32>, %out: memref<f32>) {
  // expected-error @below {{has a tile too small for a cluster to hold its slice}}
  plan.sweep [4096] slice [whole] ins(%xs = %x[0] : memref<4096xf32>) outs(%sum = %out[] addf : memref<f32>)
      attributes {xpu.tiling = {outer = array<i64>, tile = array<i64: 16>}} {
    linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
        ins(%xs : memref<4096xf32, strided<[1], offset: ?>>) outs(%sum : memref<f32, strided<[], offset: ?>>)
        attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.addf %old, %in : f32
      linalg.yield %0 : f32
    }
    plan.yield
  }
  return
}

// -----

func.func @no_output(%x: memref<16xf32>) {
  plan.sweep [16] slice [1] ins(%xs = %x[0] : memref<16xf32>) outs() {
    // expected-error @below {{must have an output}}
    linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
        ins(%xs : memref<?xf32, strided<[1], offset: ?>>) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32):
      linalg.yield
    }
    plan.yield
  }
  return
}
