// RUN: scull-opt %s --scull-decompose --scull-to-linalg --scull-normalize-linalg --scull-plan-kernels --scull-bufferize \
// RUN:     --scull-cpu-pack-weights=isa=avx2 | FileCheck %s

// The view of the kept buffer leads to the start of each panel.
// CHECK-LABEL: @fixed(
// CHECK: %[[KEPT:.+]] = rt.keep : memref<2x20x16xf32>
// CHECK: plan.sweep [2, 20, 16] slice [1, 1, 1] when
// CHECK: %[[PANELS:.+]] = memref.reinterpret_cast %[[KEPT]] to offset: [0], sizes: [20, 32], strides: [16, 20]
// CHECK: plan.sweep
// CHECK-NEXT: ins(%{{.+}} = %[[PANELS]]
// CHECK: cpu.panels = array<i64: 1, 1, 16>
func.func @fixed(%x: tensor<8x20xf32>, %w: tensor<20x32xf32> {scull.fixed}) -> tensor<8x32xf32> {
  %y = scull.matmul %x, %w : (tensor<8x20xf32>, tensor<20x32xf32>) -> tensor<8x32xf32>
  return %y : tensor<8x32xf32>
}

// The last panel is padded with zeros, and 16 bits stay 16 bits.
// CHECK-LABEL: @padded(
// CHECK: rt.keep : memref<2x20x16xi16>
// CHECK: plan.sweep [1, 20, 16]
// CHECK: plan.sweep [1, 20, 11]
// CHECK: plan.sweep [1, 20, 5]
// CHECK-NEXT: ins()
func.func @padded(%x: tensor<8x20xf16>, %w: tensor<27x20xf16> {scull.fixed}) -> tensor<8x27xf16> {
  %y = scull.matmul %x, %w transpose_y = true : (tensor<8x20xf16>, tensor<27x20xf16>) -> tensor<8x27xf16>
  return %y : tensor<8x27xf16>
}

// CHECK-LABEL: @changing(
// CHECK-NOT: rt.keep
// CHECK-NOT: cpu.panels
func.func @changing(%x: tensor<8x20xf32>, %w: tensor<20x32xf32>) -> tensor<8x32xf32> {
  %y = scull.matmul %x, %w : (tensor<8x20xf32>, tensor<20x32xf32>) -> tensor<8x32xf32>
  return %y : tensor<8x32xf32>
}

// The windows of an image overlap, so their panels would be far larger than it.
// CHECK-LABEL: @windows(
// CHECK-NOT: cpu.panels
func.func @windows(%x: tensor<1x3x64x64xf32> {scull.fixed}, %w: tensor<4x3x7x7xf32>) -> tensor<1x4x58x58xf32> {
  %y = scull.conv %x, %w : (tensor<1x3x64x64xf32>, tensor<4x3x7x7xf32>) -> tensor<1x4x58x58xf32>
  return %y : tensor<1x4x58x58xf32>
}

// Each task has some of the rows and all of the weight, which a temporary then holds for all.
// CHECK-LABEL: @changing_for_many_rows(
// CHECK-NOT: rt.keep
// CHECK: cpu.panels = array<i64: 1, 1, 16>
func.func @changing_for_many_rows(%x: tensor<2048x96xf32>, %w: tensor<64x96xf32>) -> tensor<2048x64xf32> {
  %y = scull.matmul %x, %w transpose_y = true : (tensor<2048x96xf32>, tensor<64x96xf32>) -> tensor<2048x64xf32>
  %shares = scull.softmax %y axis = 1 : tensor<2048x64xf32>
  return %shares : tensor<2048x64xf32>
}
