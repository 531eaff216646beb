// RUN: scull-opt %s --scull-xpu-tile --split-input-file --verify-diagnostics
// RUN: not scull-opt %s --scull-xpu-tile=arch=xpu9 --split-input-file 2>&1 | FileCheck %s

// CHECK: error: unknown arch 'xpu9': expected xpu2 or xpu3

func.func @tensors(%out: tensor<4xf32>) {
  // expected-error @below {{must work on buffers: run scull-bufferize first}}
  %0 = plan.sweep [4] slice [1] ins() outs(%part = %out[0] : tensor<4xf32>) {
    plan.yield %part : tensor<?xf32>
  }
  return
}

// -----

!part = memref<?xf32, strided<[1], offset: ?>>

func.func @loose_op(%x: memref<4xf32>, %out: memref<4xf32>) {
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    // expected-error @below {{'memref.copy' op must be inside a phase}}
    memref.copy %xs, %outs : !part to !part
    plan.yield
  }
  return
}

// -----

func.func @no_phase(%x: memref<4xf32>, %out: memref<4xf32>) {
  // expected-error @below {{has an output that no phase writes}}
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @no_dims(%x: memref<4xf32>, %out: memref<4xf32>) {
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    // expected-error @below {{needs plan.dims, with a dimension of the sweep for each loop and every dimension that is cut}}
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) {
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

func.func @too_few_dims(%x: memref<4x4xf32>, %out: memref<4x4xf32>) {
  plan.sweep [4, 4] slice [1, 1]
      ins(%xs = %x[0, 1] : memref<4x4xf32>) outs(%outs = %out[0, 1] : memref<4x4xf32>) {
    // expected-error @below {{needs plan.dims, with a dimension of the sweep for each loop and every dimension that is cut}}
    linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
        ins(%xs : !block) outs(%outs : !block) attrs = {plan.dims = array<i64: 0>} {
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

func.func @dim_outside_the_sweep(%x: memref<4xf32>, %out: memref<4xf32>) {
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    // expected-error @below {{needs plan.dims, with a dimension of the sweep for each loop and every dimension that is cut}}
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 1>} {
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

func.func @repeated_dim(%x: memref<4x4xf32>, %out: memref<4x4xf32>) {
  plan.sweep [4, 4] slice [1, 1]
      ins(%xs = %x[0, 1] : memref<4x4xf32>) outs(%outs = %out[0, 1] : memref<4x4xf32>) {
    // expected-error @below {{needs plan.dims, with a dimension of the sweep for each loop and every dimension that is cut}}
    linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
        ins(%xs : !block) outs(%outs : !block) attrs = {plan.dims = array<i64: 0, 0>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>

func.func @cut_dim_left_out(%x: memref<4x4xf32>, %out: memref<4x4xf32>) {
  plan.sweep [4, 4] slice [1, 1]
      ins(%xs = %x[0, 1] : memref<4x4xf32>) outs(%outs = %out[0, 1] : memref<4x4xf32>) {
    %size = plan.slice_size 0
    %scratch = memref.alloc(%size) : memref<?xf32>
    // expected-error @below {{needs plan.dims, with a dimension of the sweep for each loop and every dimension that is cut}}
    linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]}
        outs(%scratch : memref<?xf32>) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%old: f32):
      %0 = arith.constant 0.0 : f32
      linalg.yield %0 : f32
    }
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
#shifted = affine_map<(i) -> (i + 1)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @window(%x: memref<4xf32>, %out: memref<4xf32>) {
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    // expected-error @below {{must index its operands by its loops alone}}
    linalg.generic {indexing_maps = [#shifted, #each], iterator_types = ["parallel"]}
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

func.func @in_place(%x: memref<4xf32>, %out: memref<4xf32>) {
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    // expected-error @below {{must store or accumulate each output}}
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.negf %old : f32
      linalg.yield %0 : f32
    }
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @foreign_buffer(%x: memref<4xf32>, %out: memref<4xf32>) {
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    // expected-error @below {{operand 0 must be an operand of the sweep or scratch that starts empty}}
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%x : memref<4xf32>) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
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

func.func @other_dims_than_the_sweep(%x: memref<4x4xf32>, %out: memref<4x4xf32>) {
  plan.sweep [4, 4] slice [1, 1]
      ins(%xs = %x[0, 1] : memref<4x4xf32>) outs(%outs = %out[0, 1] : memref<4x4xf32>) {
    // expected-error @below {{operand 0 must be an operand of the sweep or scratch that starts empty}}
    linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
        ins(%xs : !block) outs(%outs : !block) attrs = {plan.dims = array<i64: 1, 0>} {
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

func.func @other_combiner_than_the_sweep(%x: memref<4xf32>, %out: memref<4xf32>) {
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] mulf : memref<4xf32>) {
    // expected-error @below {{operand 1 must be an operand of the sweep or scratch that starts empty}}
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.addf %old, %in : f32
      linalg.yield %0 : f32
    }
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @two_writers(%x: memref<4xf32>, %out: memref<4xf32>) {
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    // expected-error @below {{operand 1 must be an operand of the sweep or scratch that starts empty}}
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
#swapped = affine_map<(i, j) -> (j, i)>
!block = memref<?x?xf32, strided<[4, 1], offset: ?>>

func.func @other_dims_than_the_last_phase(%x: memref<4x4xf32>, %out: memref<4x4xf32>) {
  plan.sweep [4, 4] slice [1, 1]
      ins(%xs = %x[0, 1] : memref<4x4xf32>) outs(%outs = %out[0, 1] : memref<4x4xf32>) {
    linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
        ins(%xs : !block) outs(%outs : !block) attrs = {plan.dims = array<i64: 0, 1>} {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
    // expected-error @below {{operand 0 must be an operand of the sweep or scratch that starts empty}}
    linalg.generic {indexing_maps = [#swapped, #all], iterator_types = ["parallel", "parallel"]}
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

func.func @unwritten_scratch(%x: memref<4xf32>, %out: memref<4xf32>) {
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    %size = plan.slice_size 0
    %scratch = memref.alloc(%size) : memref<?xf32>
    // expected-error @below {{operand 0 must be an operand of the sweep or scratch that starts empty}}
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%scratch : memref<?xf32>) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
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

func.func @sum_that_starts_at_one(%x: memref<4xf32>, %out: memref<4xf32>) {
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    %size = plan.slice_size 0
    %scratch = memref.alloc(%size) : memref<?xf32>
    %one = arith.constant 1.0 : f32
    linalg.fill ins(%one : f32) outs(%scratch : memref<?xf32>)
    // expected-error @below {{operand 1 must be an operand of the sweep or scratch that starts empty}}
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%scratch : memref<?xf32>) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.addf %old, %in : f32
      linalg.yield %0 : f32
    }
    plan.yield
  }
  return
}

// -----

#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
!block = memref<?x?xf32, strided<[4, 1], offset: ?>>

func.func @scratch_without_a_cut_dim(%x: memref<4x4xf32>, %out: memref<4x4xf32>) {
  plan.sweep [4, 4] slice [1, 1]
      ins(%xs = %x[0, 1] : memref<4x4xf32>) outs(%outs = %out[0, 1] : memref<4x4xf32>) {
    %size = plan.slice_size 0
    %scratch = memref.alloc(%size) : memref<?xf32>
    %one = arith.constant 1.0 : f32
    linalg.fill ins(%one : f32) outs(%scratch : memref<?xf32>)
    // expected-error @below {{operand 1 must be an operand of the sweep or scratch that starts empty}}
    linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
        ins(%xs : !block) outs(%scratch : memref<?xf32>) attrs = {plan.dims = array<i64: 0, 1>} {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.mulf %old, %in : f32
      linalg.yield %0 : f32
    }
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xi32768, strided<[1], offset: ?>>

// Each element takes as much room as those of a thousand f32 operands.
func.func @no_tile_fits(%x: memref<4xi32768>, %out: memref<4xi32768>) {
  // expected-error @below {{has too many operands for the 6656 bytes of a core's local memory}}
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xi32768>) outs(%outs = %out[0] : memref<4xi32768>) {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: i32768, %old: i32768):
      linalg.yield %in : i32768
    }
    plan.yield
  }
  return
}
