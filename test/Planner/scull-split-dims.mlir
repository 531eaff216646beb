// RUN: scull-opt %s --scull-to-linalg --scull-normalize-linalg --scull-split-dims | FileCheck %s

// The reshape moves to the argument, so that the sum reads the exp directly.
// CHECK-LABEL: @groups(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK: %[[SPLIT:.+]] = plan.view reshape %[[X]] {{.*}} to tensor<5x3x4xf32>
// CHECK: linalg.generic {{.*}} ins(%[[SPLIT]] : tensor<5x3x4xf32>)
// CHECK: math.exp
// CHECK-NOT: plan.view
// CHECK: "reduction"{{.*}} : tensor<5x3x4xf32>) outs(%{{.+}} : tensor<5x3xf32>)
func.func @groups(%x: tensor<5x12xf32>) -> (tensor<5x3xf32>, tensor<5x12xf32>) {
  %0 = scull.exp %x : tensor<5x12xf32>
  %1 = scull.reshape %0 : tensor<5x12xf32> to tensor<5x3x4xf32>
  %2 = scull.reduce_sum %1 axes = [2] : (tensor<5x3x4xf32>) -> tensor<5x3xf32>
  return %2, %0 : tensor<5x3xf32>, tensor<5x12xf32>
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

// Rows of 4 and of 6 end together after 12 elements, so that is where both sides are cut.
// CHECK-LABEL: @no_common_refinement(
// CHECK: plan.view reshape {{.*}} : tensor<2x3x4xf32> to tensor<2x2x6xf32>
// CHECK: "reduction"
func.func @no_common_refinement(%x: tensor<6x4xf32>, %row: tensor<4xf32>) -> tensor<4xf32> {
  %0 = scull.add %x, %row : (tensor<6x4xf32>, tensor<4xf32>) -> tensor<6x4xf32>
  %1 = scull.reshape %0 : tensor<6x4xf32> to tensor<4x6xf32>
  %2 = scull.reduce_sum %1 axes = [1] : (tensor<4x6xf32>) -> tensor<4xf32>
  return %2 : tensor<4xf32>
}

// Only an even number of rows passes the reshape's check.
// CHECK-LABEL: @open_rows(
// CHECK: plan.view reshape {{.*}} : tensor<?x2x3xf32> to tensor<?x3x2xf32>
// CHECK: "reduction"
func.func @open_rows(%x: tensor<?x3xf32>, %row: tensor<3xf32>, %like: tensor<?xf32>) -> tensor<?xf32> {
  %rows = scull.dim %like axis = 0 : tensor<?xf32>
  %0 = scull.add %x, %row : (tensor<?x3xf32>, tensor<3xf32>) -> tensor<?x3xf32>
  %1 = scull.reshape %0 sizes(%rows) : tensor<?x3xf32> to tensor<?x2xf32>
  %2 = scull.reduce_sum %1 axes = [1] : (tensor<?x2xf32>) -> tensor<?xf32>
  return %2 : tensor<?xf32>
}

// The reshape's own check says that %x is four times as long as %y.
// CHECK-LABEL: @unknown_size(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK: rt.require {{.*}} elements where
// CHECK: plan.view reshape %[[X]] {{.*}} to tensor<?x4xf32>
// CHECK: math.exp
// CHECK-NOT: plan.view
// CHECK: math.sin
func.func @unknown_size(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?x4xf32> {
  %rows = scull.dim %y axis = 0 : tensor<?xf32>
  %0 = scull.exp %x : tensor<?xf32>
  %1 = scull.reshape %0 sizes(%rows) : tensor<?xf32> to tensor<?x4xf32>
  %2 = scull.sin %1 : tensor<?x4xf32>
  return %2 : tensor<?x4xf32>
}

// A dimension is split into two unknown ones, and the division cancels.
// CHECK-LABEL: @flattened(
// CHECK-NOT: plan.view
// CHECK: math.sin
// CHECK: -> tensor<?x?x8xf32>
// CHECK: plan.view reshape {{.*}} : tensor<?x?x8xf32> to tensor<?x8xf32>
func.func @flattened(%x: tensor<?x?x8xf32>, %scales: tensor<?x1x1xf32>) -> tensor<?x8xf32> {
  %c8 = arith.constant 8 : index
  %batch = scull.dim %x axis = 0 : tensor<?x?x8xf32>
  %length = scull.dim %x axis = 1 : tensor<?x?x8xf32>
  %row = arith.muli %length, %c8 : index
  %all = arith.muli %batch, %row : index
  %rows = arith.divui %all, %c8 : index
  %0 = scull.mul %x, %scales : (tensor<?x?x8xf32>, tensor<?x1x1xf32>) -> tensor<?x?x8xf32>
  %1 = scull.reshape %0 sizes(%rows) : tensor<?x?x8xf32> to tensor<?x8xf32>
  %2 = scull.sin %1 : tensor<?x8xf32>
  return %2 : tensor<?x8xf32>
}

// The sum makes the rows of %x and %y equal, so there are 3 groups unless there
// is no row. The result keeps the size that the program gave it.
// CHECK-LABEL: @quotient(
// CHECK: %[[DIVISOR:.+]] = arith.maxsi
// CHECK: %[[GROUPS:.+]] = arith.divui %{{.+}}, %[[DIVISOR]]
// CHECK: math.exp
// CHECK-NOT: plan.view
// CHECK: "reduction"{{.*}} : tensor<?x3x4xf32>) outs(%{{.+}} : tensor<?x3xf32>)
// CHECK: plan.view reshape {{.*}} sizes [%{{.+}}, %[[GROUPS]]] {{.*}} to tensor<?x?xf32>
func.func @quotient(%x: tensor<?x12xf32>, %y: tensor<?x12xf32>) -> tensor<?x?xf32> {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c12 = arith.constant 12 : index
  %n = scull.dim %x axis = 0 : tensor<?x12xf32>
  %m = scull.dim %y axis = 0 : tensor<?x12xf32>
  %all = arith.muli %n, %c12 : index
  %others = arith.muli %m, %c4 : index
  %divisor = arith.maxsi %others, %c1 : index
  %groups = arith.divui %all, %divisor : index
  %sum = scull.add %x, %y : tensor<?x12xf32>
  %0 = scull.exp %sum : tensor<?x12xf32>
  %1 = scull.reshape %0 sizes(%m, %groups) : tensor<?x12xf32> to tensor<?x?x4xf32>
  %2 = scull.reduce_sum %1 axes = [2] : (tensor<?x?x4xf32>) -> tensor<?x?xf32>
  return %2 : tensor<?x?xf32>
}

// With no rows this result has no elements, where 3 groups would give it three.
// CHECK-LABEL: @quotient_outlives_divisor(
// CHECK: plan.view reshape {{.*}} to tensor<?x?x4xf32>
// CHECK: "reduction"{{.*}} outs(%{{.+}} : tensor<?xf32>)
func.func @quotient_outlives_divisor(%x: tensor<?x12xf32>) -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c12 = arith.constant 12 : index
  %n = scull.dim %x axis = 0 : tensor<?x12xf32>
  %all = arith.muli %n, %c12 : index
  %others = arith.muli %n, %c4 : index
  %divisor = arith.maxsi %others, %c1 : index
  %groups = arith.divui %all, %divisor : index
  %0 = scull.exp %x : tensor<?x12xf32>
  %1 = scull.reshape %0 sizes(%n, %groups) : tensor<?x12xf32> to tensor<?x?x4xf32>
  %2 = scull.reduce_sum %1 axes = [0, 2] : (tensor<?x?x4xf32>) -> tensor<?xf32>
  return %2 : tensor<?xf32>
}

// Equal products do not make their factors equal. But the sine can work in either shape.
// CHECK-LABEL: @other_factors(
// CHECK: arith.addf
// CHECK-NOT: plan.view
// CHECK: math.sin
// CHECK: plan.view reshape {{.*}} : tensor<?x?xf32> to tensor<?x?xf32>
func.func @other_factors(%x: tensor<?x?xf32>, %row: tensor<?xf32>) -> tensor<?x?xf32> {
  %rows = scull.dim %x axis = 0 : tensor<?x?xf32>
  %columns = scull.dim %x axis = 1 : tensor<?x?xf32>
  %0 = scull.add %x, %row : (tensor<?x?xf32>, tensor<?xf32>) -> tensor<?x?xf32>
  %1 = scull.reshape %0 sizes(%columns, %rows) : tensor<?x?xf32> to tensor<?x?xf32>
  %2 = scull.sin %1 : tensor<?x?xf32>
  return %2 : tensor<?x?xf32>
}
