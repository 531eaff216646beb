// What a sum's speed rests on, for each vector unit: four registers of full width
// are carried by the inner loop, which neither stores nor masks.
// RUN: scull-opt %s --scull-cpu-pipeline="compile-to=vectors isa=neon" | FileCheck %s -D#BYTES=16
// RUN: scull-opt %s --scull-cpu-pipeline="compile-to=vectors isa=avx2" | FileCheck %s -D#BYTES=32
// RUN: scull-opt %s --scull-cpu-pipeline="compile-to=vectors isa=avx512" | FileCheck %s -D#BYTES=64

// CHECK: func.func private @kernel_0
// CHECK: scf.for {{.*}} iter_args(%[[SUMS:[a-z0-9_]+]] = %{{[a-z0-9_]+}}) -> (vector<[[#BYTES]]xf32>)
// CHECK-NOT: {{store|mask|alloc|vector.reduction}}
// CHECK: %[[X:.+]] = vector.load {{.*}}, vector<[[#BYTES]]xf32>
// CHECK-NEXT: %[[NEXT:.+]] = arith.addf %[[SUMS]], %[[X]]
// CHECK-NEXT: scf.yield %[[NEXT]]
func.func @main(%x: tensor<64x4096xf32>) -> tensor<64xf32> {
  %0 = scull.rowwise_sum %x : (tensor<64x4096xf32>) -> tensor<64xf32>
  return %0 : tensor<64xf32>
}
