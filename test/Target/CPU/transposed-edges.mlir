// The edges of a transpose are shuffled too, and never gathered one by one.
// RUN: scull-opt %s --scull-cpu-pipeline="isa=avx2 compile-to=vectors" | FileCheck %s
// RUN: scull-opt %s --scull-cpu-pipeline="isa=avx512 compile-to=vectors" | FileCheck %s
// RUN: scull-opt %s --scull-cpu-pipeline="isa=neon compile-to=vectors" | FileCheck %s
// RUN: scull-run %s --random --check

// CHECK-NOT: memref.load
// CHECK: vector.shuffle
// CHECK-NOT: memref.load
func.func @main(%x: tensor<37x60xf32>) -> tensor<60x37xf32> {
  %0 = scull.transpose %x perm = [1, 0] : (tensor<37x60xf32>) -> tensor<60x37xf32>
  return %0 : tensor<60x37xf32>
}
