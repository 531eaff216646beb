// RUN: scull-opt %s --scull-to-linalg --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not='= scull.' --implicit-check-not=arith.truncf \
// RUN:       --implicit-check-not=fastmath

// CHECK-LABEL: @broadcast(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: tensor<2x1x4xf32>, %[[Y:[a-z0-9_]+]]:
// CHECK: linalg.generic
// CHECK-SAME: (d0, d1, d2) -> (d0, 0, d2)>, affine_map<(d0, d1, d2) -> (d1)>
// CHECK-SAME: ins(%[[X]], %[[Y]] :
// CHECK: arith.addf
func.func @broadcast(%x: tensor<2x1x4xf32>, %y: tensor<3xf32>) -> tensor<2x3x4xf32> {
  %0 = scull.add %x, %y axis = 1 : (tensor<2x1x4xf32>, tensor<3xf32>) -> tensor<2x3x4xf32>
  return %0 : tensor<2x3x4xf32>
}

// The map is the inverse of perm.
// CHECK-LABEL: @transpose(
// CHECK: indexing_maps = [affine_map<(d0, d1, d2) -> (d2, d0, d1)>
// CHECK-NEXT: ^bb0(%[[IN:[a-z0-9_]+]]: i32
// CHECK-NEXT: linalg.yield %[[IN]]
func.func @transpose(%x: tensor<2x3x4xi32>) -> tensor<3x4x2xi32> {
  %0 = scull.transpose %x perm = [1, 2, 0] : (tensor<2x3x4xi32>) -> tensor<3x4x2xi32>
  return %0 : tensor<3x4x2xi32>
}

// The maximum starts from -inf and propagates NaN.
// CHECK-LABEL: @reduction(
// CHECK: %[[LOWEST:.+]] = arith.constant 0xFF800000 : f32
// CHECK: %[[START:.+]] = linalg.fill ins(%[[LOWEST]]
// CHECK: iterator_types = ["parallel", "reduction"]{{.*}} outs(%[[START]]
// CHECK: arith.maximumf
func.func @reduction(%x: tensor<4x8xf32>) -> tensor<4xf32> {
  %0 = scull.reduce_max %x axes = [-1] : (tensor<4x8xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @rounds_at_the_result(
// CHECK: arith.extf %{{.+}} : f16 to f32
// CHECK: arith.mulf %{{.+}} : f32
// CHECK: arith.addf %{{.+}} : f32
// CHECK: arith.truncf %{{.+}} : f32 to f16
func.func @rounds_at_the_result(%x: tensor<8xf16>) -> tensor<f16> {
  %0 = scull.mul %x, %x : tensor<8xf16>
  %1 = scull.reduce_sum %0 axes = [0] : (tensor<8xf16>) -> tensor<f16>
  return %1 : tensor<f16>
}

// CHECK-LABEL: @rounds_at_a_cast(
// CHECK: arith.mulf %{{.+}} : f32
// CHECK: %[[ROUNDED:.+]] = arith.truncf %{{.+}} : f32 to bf16
// CHECK-NEXT: arith.extf %[[ROUNDED]] : bf16 to f32
// CHECK: math.exp %{{.+}} : f32
// CHECK: arith.truncf %{{.+}} : f32 to bf16
func.func @rounds_at_a_cast(%x: tensor<8xbf16>) -> tensor<8xbf16> {
  %0 = scull.mul %x, %x : tensor<8xbf16>
  %1 = scull.cast %0 : tensor<8xbf16>
  %2 = scull.exp %1 : tensor<8xbf16>
  return %2 : tensor<8xbf16>
}

// A later op reads a result as it was before the rounding.
// CHECK-LABEL: @returned_and_used(
// CHECK: arith.extf
// CHECK: %[[WIDE:.+]] = linalg.generic
// CHECK: arith.mulf
// CHECK: arith.truncf
// CHECK: linalg.generic {{.*}} ins(%[[WIDE]] : tensor<8xf32>)
// CHECK: math.exp
// CHECK: arith.truncf
func.func @returned_and_used(%x: tensor<8xf16>) -> (tensor<8xf16>, tensor<8xf16>) {
  %0 = scull.mul %x, %x : tensor<8xf16>
  %1 = scull.exp %0 : tensor<8xf16>
  return %0, %1 : tensor<8xf16>, tensor<8xf16>
}

// CHECK-LABEL: @rules_on_unknown_sizes(
// CHECK-DAG: rt.require %{{.+}}, "{{.*}}'scull.reshape'{{.*}} sizes must be at least {}, but one is {}"
// CHECK-DAG: rt.require %{{.+}}, "{{.*}}'scull.reshape'{{.*}} has {} elements where {} are needed"
// CHECK-DAG: rt.require %{{.+}}, "{{.*}}'scull.reduce_min'{{.*}} needs {} element, but an axis has {}"
// CHECK-DAG: rt.require %{{.+}}, "{{.*}}'scull.neg'{{.*}} gives size {} where its type has {}"
func.func @rules_on_unknown_sizes(%x: tensor<?xf32>, %n: index) {
  %0 = scull.reshape %x sizes(%n) : tensor<?xf32> to tensor<?x2xf32>
  %1 = scull.reduce_min %x axes = [0] : (tensor<?xf32>) -> tensor<f32>
  %2 = scull.neg %x : (tensor<?xf32>) -> tensor<4xf32>
  return
}

// CHECK-LABEL: @rules_on_placement(
// CHECK-DAG: rt.require %{{.+}}, "{{.*}}'scull.add'{{.*}} a size that hangs over the end is {}, not {}"
// CHECK-DAG: rt.require %{{.+}}, "{{.*}}'scull.sub'{{.*}} sizes {} and {} must be equal with this axis"
func.func @rules_on_placement(%x: tensor<2x3x4xf32>, %y: tensor<4x?xf32>, %z: tensor<4x8xf32>) {
  %0 = scull.add %x, %y axis = 2 : (tensor<2x3x4xf32>, tensor<4x?xf32>) -> tensor<2x3x4xf32>
  %1 = scull.sub %y, %z axis = 1 : (tensor<4x?xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}
