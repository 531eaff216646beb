// Both passes that read a phase's structure refuse the same phases.
// RUN: scull-opt %s --scull-cpu-block-sums=isa=avx2 --split-input-file --verify-diagnostics
// RUN: scull-opt %s --scull-cpu-vectorize=isa=avx2 --split-input-file --verify-diagnostics

func.func @window(%x: memref<5xf32>, %out: memref<4xf32>) {
  %count = arith.constant 1 : index
  rt.tasks %count {
  ^bb0(%task: index):
    // expected-error @below {{must index strided buffers by its loops alone}}
    linalg.generic {indexing_maps = [affine_map<(i) -> (i + 1)>, affine_map<(i) -> (i)>],
                    iterator_types = ["parallel"]}
        ins(%x : memref<5xf32>) outs(%out : memref<4xf32>) {
    ^bb0(%in: f32, %old: f32):
      linalg.yield %in : f32
    }
  }
  return
}

// -----

func.func @load(%x: memref<f32>, %out: memref<4xf32>) {
  %count = arith.constant 1 : index
  rt.tasks %count {
  ^bb0(%task: index):
    linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
        outs(%out : memref<4xf32>) {
    ^bb0(%old: f32):
      // expected-error @below {{'memref.load' op cannot be vectorised}}
      %0 = memref.load %x[] : memref<f32>
      linalg.yield %0 : f32
    }
  }
  return
}

// -----

func.func @in_place(%out: memref<4xf32>) {
  %count = arith.constant 1 : index
  rt.tasks %count {
  ^bb0(%task: index):
    // expected-error @below {{must store or accumulate output 0}}
    linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
        outs(%out : memref<4xf32>) {
    ^bb0(%old: f32):
      %0 = arith.negf %old : f32
      linalg.yield %0 : f32
    }
  }
  return
}
