// RUN: scull-opt %s --scull-to-linalg --scull-normalize-linalg --scull-split-dims | FileCheck %s

// The reshape moves to the argument, so that the sum reads the exp directly.
// CHECK-LABEL: @groups(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK: %[[SPLIT:.+]] = plan.view reshape %[[X]] {{.*}} to tensor<5x3x4xf32>
// CHECK: linalg.generic {{.*}} ins(%[[SPLIT]] : tensor<5x3x4xf32>)
// CHECK: math.exp
// CHECK-NOT: plan.view
// CHECK: "reduction"{{.*}} : tensor<5x3x4xf32>) outs(%{{.+}} : tensor<5x3xf32>)
func.func @groups(%x: tensor<5x12xf32>) -> tensor<5x3xf32> {
  %0 = scull.exp %x : tensor<5x12xf32>
  %1 = scull.reshape %0 : tensor<5x12xf32> to tensor<5x3x4xf32>
  %2 = scull.reduce_sum %1 axes = [2] : (tensor<5x3x4xf32>) -> tensor<5x3xf32>
  return %2 : tensor<5x3xf32>
}

// Neither shape refines the other, and the result gets its own back.
// CHECK-LABEL: @common_refinement(
// CHECK: math.exp
// CHECK: -> tensor<2x3x4xf32>
// CHECK-NOT: plan.view
// CHECK: math.sin
// CHECK: %[[OUT:.+]] = plan.view reshape {{.*}} : tensor<2x3x4xf32> to tensor<6x4xf32>
// CHECK: return %[[OUT]]
func.func @common_refinement(%x: tensor<2x12xf32>) -> tensor<6x4xf32> {
  %0 = scull.exp %x : tensor<2x12xf32>
  %1 = scull.reshape %0 : tensor<2x12xf32> to tensor<6x4xf32>
  %2 = scull.sin %1 : tensor<6x4xf32>
  return %2 : tensor<6x4xf32>
}

// The index along a split dimension is put together from its parts.
// CHECK-LABEL: @index(
// CHECK-DAG: %[[OUTER:.+]] = linalg.index 0
// CHECK-DAG: %[[INNER:.+]] = linalg.index 1
// CHECK-DAG: %[[FOUR:.+]] = arith.constant 4 : index
// CHECK-DAG: %[[START:.+]] = arith.muli %[[OUTER]], %[[FOUR]]
// CHECK: arith.addi %[[START]], %[[INNER]]
func.func @index() -> tensor<3x4xi32> {
  %0 = scull.iota axis = 0 : tensor<12xi32>
  %1 = scull.reshape %0 : tensor<12xi32> to tensor<3x4xi32>
  %2 = scull.neg %1 : tensor<3x4xi32>
  return %2 : tensor<3x4xi32>
}

// CHECK-LABEL: @no_common_refinement(
// CHECK: math.exp
// CHECK: plan.view reshape {{.*}} : tensor<6x4xf32> to tensor<4x6xf32>
// CHECK: math.sin
func.func @no_common_refinement(%x: tensor<6x4xf32>) -> tensor<4x6xf32> {
  %0 = scull.exp %x : tensor<6x4xf32>
  %1 = scull.reshape %0 : tensor<6x4xf32> to tensor<4x6xf32>
  %2 = scull.sin %1 : tensor<4x6xf32>
  return %2 : tensor<4x6xf32>
}

// CHECK-LABEL: @unknown_size(
// CHECK: math.exp
// CHECK: plan.view reshape {{.*}} : tensor<?xf32> to tensor<?x4xf32>
// CHECK: math.sin
func.func @unknown_size(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?x4xf32> {
  %rows = scull.dim %y axis = 0 : tensor<?xf32>
  %0 = scull.exp %x : tensor<?xf32>
  %1 = scull.reshape %0 sizes(%rows) : tensor<?xf32> to tensor<?x4xf32>
  %2 = scull.sin %1 : tensor<?x4xf32>
  return %2 : tensor<?x4xf32>
}
