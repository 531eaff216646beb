// RUN: scull-opt %s --scull-cpu-lower-products=isa=avx2 --canonicalize --cse | FileCheck %s
// RUN: scull-opt %s --scull-cpu-lower-products=isa=sse | FileCheck %s --check-prefix=SSE

#lhs = affine_map<(m, n, k) -> (m, k)>
#rhs = affine_map<(m, n, k) -> (k, n)>
#turned = affine_map<(m, n, k) -> (n, k)>
#out = affine_map<(m, n, k) -> (m, n)>

// One tile reads both operands in place, and its sums replace the zeros.
// CHECK-LABEL: @one_tile(
// CHECK-NOT: linalg
// CHECK: scf.for
// CHECK: math.fma {{.*}} : vector<8xf32>
// CHECK-NOT: vector.load
// CHECK: vector.store
// SSE-LABEL: @one_tile(
// SSE-NOT: math.fma
// SSE: arith.mulf {{.*}} : vector<4xf32>
func.func @one_tile(%x: memref<1x9xf32>, %w: memref<9x8xf32>, %y: memref<1x8xf32>) {
  %one = arith.constant 1 : index
  rt.tasks %one {
  ^bb0(%task: index):
    %zero = arith.constant 0.0 : f32
    linalg.fill ins(%zero : f32) outs(%y : memref<1x8xf32>)
    linalg.generic {indexing_maps = [#lhs, #rhs, #out], iterator_types = ["parallel", "parallel", "reduction"]}
        ins(%x, %w : memref<1x9xf32>, memref<9x8xf32>) outs(%y : memref<1x8xf32>) {
    ^bb0(%a: f32, %b: f32, %sum: f32):
      %product = arith.mulf %a, %b {plan.product} : f32
      %next = arith.addf %sum, %product : f32
      linalg.yield %next : f32
    }
  }
  return
}

// A transposed operand is copied a panel at a time. With no zeros, the sums are added to the result.
// CHECK-LABEL: @panels(
// CHECK-DAG: memref.alloc() : memref<1024xf32>
// CHECK-DAG: memref.alloc() : memref<60x16xf32>
// CHECK: scf.for %{{.+}} = %c0 to %c1024 step %c512
// CHECK: scf.for %{{.+}} = %c0 to %c64 step %c16
// CHECK: scf.for %{{.+}} = %c0 to %c512 step %c64
// CHECK: linalg.generic {{.*}} ins(%{{.+}} : memref<16x64xf32, {{.*}} outs(%{{.+}} : memref<64x16xf32
// CHECK: scf.for %{{.+}} = %c0 to %c60 step %c6
// CHECK: memref.prefetch
// CHECK-COUNT-24: math.fma
// CHECK-NOT: math.fma
// CHECK-COUNT-12: vector.load
// CHECK-COUNT-12: vector.store
func.func @panels(%x: memref<60x1024xf32>, %w: memref<64x1024xf32>, %y: memref<60x64xf32>) {
  %one = arith.constant 1 : index
  rt.tasks %one {
  ^bb0(%task: index):
    linalg.generic {indexing_maps = [#lhs, #turned, #out], iterator_types = ["parallel", "parallel", "reduction"]}
        ins(%x, %w : memref<60x1024xf32>, memref<64x1024xf32>) outs(%y : memref<60x64xf32>) {
    ^bb0(%a: f32, %b: f32, %sum: f32):
      %product = arith.mulf %a, %b {plan.product} : f32
      %next = arith.addf %sum, %product : f32
      linalg.yield %next : f32
    }
  }
  return
}
