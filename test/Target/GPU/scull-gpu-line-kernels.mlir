// RUN: scull-opt %s --scull-gpu-pipeline=compile-to=scalars --scull-gpu-line-kernels \
// RUN:   | FileCheck %s --implicit-check-not=gpu.launch --implicit-check-not=plan.sort

// One thread takes a short line.
// CHECK-LABEL: @short(
// CHECK: gpu.launch
// CHECK: scf.for
// CHECK: arith.addi
func.func @short(%x: tensor<8xi32>) -> tensor<8xi32> {
  %0 = scull.prefix_sum %x axis = 0 : tensor<8xi32>
  return %0 : tensor<8xi32>
}

// CHECK-LABEL: @long(
// CHECK-COUNT-3: gpu.launch
func.func @long(%x: tensor<100000xi32>) -> tensor<100000xi32> {
  %0 = scull.prefix_sum %x axis = 0 : tensor<100000xi32>
  return %0 : tensor<100000xi32>
}
