// RUN: scull-opt %s --scull-xpu-pipeline=compile-to=scalars --scull-xpu-line-kernels | FileCheck %s

// CHECK-LABEL: @short(
// CHECK: xpu.grid
// CHECK: xpu.dma
// CHECK-NEXT: xpu.fence all
// CHECK: arith.addi
// CHECK: xpu.fence local
// CHECK: xpu.dma
// CHECK-NOT: plan.scan
func.func @short(%x: tensor<8xi32>) -> tensor<8xi32> {
  %0 = scull.prefix_sum %x axis = 0 : tensor<8xi32>
  return %0 : tensor<8xi32>
}
