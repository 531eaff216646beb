// RUN: scull-opt %s --scull-xpu-legalize --split-input-file --verify-diagnostics

// expected-error @below {{the XPU does not support 'f64': use f32, or the cpu target}}
func.func @f64_argument(%x: memref<4xf64>) attributes {rt.signature = (tensor<4xf64>) -> ()} {
  return
}

// -----

// expected-error @below {{the XPU does not support 'i4'}}
func.func @i4_result() attributes {rt.signature = () -> tensor<4xi4>} {
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @f64_in_a_phase(%x: memref<4xf32>, %out: memref<4xf32>) {
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      // expected-error @below {{the XPU does not support 'f64': use f32, or the cpu target}}
      %0 = arith.extf %in : f32 to f64
      %square = arith.mulf %0, %0 : f64
      %1 = arith.truncf %square : f64 to f32
      linalg.yield %1 : f32
    }
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @i128_in_a_phase(%x: memref<4xf32>, %out: memref<4xf32>) {
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      // expected-error @below {{the XPU does not support 'i128'}}
      %0 = arith.fptosi %in : f32 to i128
      %1 = arith.sitofp %0 : i128 to f32
      linalg.yield %1 : f32
    }
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @math_function(%x: memref<4xf32>, %out: memref<4xf32>) {
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      // expected-error @below {{the XPU does not support 'math.exp'}}
      %1 = math.exp %in : f32
      linalg.yield %1 : f32
    }
    plan.yield
  }
  return
}

// -----

#each = affine_map<(i) -> (i)>
!part = memref<?xf32, strided<[1], offset: ?>>

func.func @remainder(%x: memref<4xf32>, %out: memref<4xf32>) {
  plan.sweep [4] slice [1]
      ins(%xs = %x[0] : memref<4xf32>) outs(%outs = %out[0] : memref<4xf32>) {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : !part) outs(%outs : !part) attrs = {plan.dims = array<i64: 0>} {
    ^bb0(%in: f32, %old: f32):
      // expected-error @below {{the XPU does not support 'arith.remf'}}
      %1 = arith.remf %in, %in : f32
      linalg.yield %1 : f32
    }
    plan.yield
  }
  return
}
