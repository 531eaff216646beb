// RUN: scull-opt %s --scull-xpu-pipeline=compile-to=scalars --scull-xpu-products \
// RUN:   | FileCheck %s --implicit-check-not=plan.sweep --implicit-check-not=xpu.matmul

// CHECK-LABEL: @dense(
// CHECK-SAME: %[[X:[a-z0-9]+]]: memref<8x4xf32>, %[[W:[a-z0-9]+]]: memref<6x4xf32>
// CHECK: xpu.matmul [%c1{{.*}}, %c8{{.*}}, %c6{{.*}}, %c4{{.*}}] %[[X]][%{{.+}}], %[[W]][%{{.+}}] transposed into
func.func @dense(%x: tensor<8x4xf32>, %w: tensor<6x4xf32>) -> tensor<8x6xf32> {
  %0 = scull.matmul %x, %w transpose_y = true : (tensor<8x4xf32>, tensor<6x4xf32>) -> tensor<8x6xf32>
  return %0 : tensor<8x6xf32>
}

// Both factors are widened first, and the result is rounded afterwards.
// CHECK-LABEL: @halves(
// CHECK-COUNT-2: plan.sweep
// CHECK: xpu.matmul
// CHECK: plan.sweep
func.func @halves(%x: tensor<8x4xf16>, %w: tensor<4x6xf16>) -> tensor<8x6xf16> {
  %0 = scull.matmul %x, %w : (tensor<8x4xf16>, tensor<4x6xf16>) -> tensor<8x6xf16>
  return %0 : tensor<8x6xf16>
}

// CHECK-LABEL: @integers(
// CHECK: plan.sweep
func.func @integers(%x: tensor<8x4xi32>, %w: tensor<4x6xi32>) -> tensor<8x6xi32> {
  %0 = scull.matmul %x, %w : (tensor<8x4xi32>, tensor<4x6xi32>) -> tensor<8x6xi32>
  return %0 : tensor<8x6xi32>
}
