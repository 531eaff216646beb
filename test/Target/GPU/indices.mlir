// An index has 32 bits wherever it is known to fit.
// RUN: scull-opt %s --split-input-file --scull-gpu-pipeline=compile-to=kernels | FileCheck %s

// CHECK-LABEL: @fits(
// CHECK: gpu.func
// CHECK-NOT: arith.{{(mul|add)}}i {{.*}} : index
// CHECK: arith.muli {{.*}} : i32
// CHECK-NOT: arith.{{(mul|add)}}i {{.*}} : index
// CHECK: gpu.return
func.func @fits(%x: tensor<1073741824xf32>) -> tensor<1073741824xf32> {
  %0 = scull.neg %x : tensor<1073741824xf32>
  return %0 : tensor<1073741824xf32>
}

// -----

// CHECK-LABEL: @too_large(
// CHECK: gpu.func
// CHECK: arith.muli {{.*}} : index
func.func @too_large(%x: tensor<8589934592xf32>) -> tensor<8589934592xf32> {
  %0 = scull.neg %x : tensor<8589934592xf32>
  return %0 : tensor<8589934592xf32>
}
