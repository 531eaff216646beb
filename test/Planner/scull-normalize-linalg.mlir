// RUN: scull-opt %s --scull-normalize-linalg \
// RUN:   | FileCheck %s --implicit-check-not='tensor.{{extract_slice|collapse_shape|expand_shape}}'

#same = affine_map<(i) -> (i)>

// The reduction starts from 0, and the given start is added afterwards.
// CHECK-LABEL: @named_reduction(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: tensor<4x8xf32>, %[[START:[a-z0-9_]+]]:
// CHECK: %[[ZEROS:.+]] = linalg.fill
// CHECK: %[[SUMS:.+]] = linalg.generic {{.*}} ins(%[[X]] : {{.*}} outs(%[[ZEROS]]
// CHECK: %[[TOTAL:.+]] = linalg.generic {{.*}} ins({{.*}}%[[START]]
// CHECK: return %[[TOTAL]]
func.func @named_reduction(%x: tensor<4x8xf32>, %start: tensor<4xf32>) -> tensor<4xf32> {
  %0 = linalg.reduce { arith.addf } ins(%x : tensor<4x8xf32>) outs(%start : tensor<4xf32>) dimensions = [1]
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @two_results(
// CHECK: %[[FIRST:[a-z0-9_]+]] = linalg.generic
// CHECK-NOT: math.log
// CHECK: math.exp
// CHECK: %[[SECOND:[a-z0-9_]+]] = linalg.generic
// CHECK-NOT: math.exp
// CHECK: return %[[FIRST]], %[[SECOND]]
func.func @two_results(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %0:2 = linalg.generic {indexing_maps = [#same, #same, #same], iterator_types = ["parallel"]}
      ins(%x : tensor<4xf32>) outs(%x, %x : tensor<4xf32>, tensor<4xf32>) {
  ^bb0(%in: f32, %first: f32, %second: f32):
    %exp = math.exp %in : f32
    %log = math.log %in : f32
    linalg.yield %exp, %log : f32, f32
  } -> (tensor<4xf32>, tensor<4xf32>)
  return %0#0, %0#1 : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @reshapes_and_a_slice(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK: %[[VIEW:.+]] = plan.view %[[X]] offset [5] sizes [3, 1] strides [8, 1]
// CHECK: linalg.generic {{.*}} ins(%[[VIEW]]
func.func @reshapes_and_a_slice(%x: tensor<4x8xf32>) -> tensor<3xf32> {
  %0 = tensor.collapse_shape %x [[0, 1]] : tensor<4x8xf32> into tensor<32xf32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [8, 4] : tensor<32xf32> into tensor<8x4xf32>
  %2 = tensor.extract_slice %1[1, 1] [3, 1] [2, 1] : tensor<8x4xf32> to tensor<3xf32>
  return %2 : tensor<3xf32>
}

// CHECK-LABEL: @diagonal(
// CHECK: plan.view %{{.+}} offset [0] sizes [4] strides [5]
func.func @diagonal(%x: tensor<4x4xf32>) -> tensor<4xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>, #same], iterator_types = ["parallel"]}
      ins(%x : tensor<4x4xf32>) outs(%empty : tensor<4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @each_result_is_written(
// CHECK: %[[FIRST:.+]] = linalg.generic
// CHECK: %[[SECOND:.+]] = linalg.generic
// CHECK: return %[[FIRST]], %[[SECOND]]
func.func @each_result_is_written(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  return %x, %x : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @rules_on_unknown_sizes(
// CHECK-DAG: rt.require %{{.+}}, "{{.*}}sizes {} and {} meet, so they must be equal"
// CHECK-DAG: rt.require %{{.+}}, "{{.*}}needs {} elements along a dimension that has {}"
// CHECK-DAG: rt.require %{{.+}}, "{{.*}}gives size {} where its type has {}"
// CHECK-DAG: rt.require %{{.+}}, "{{.*}}has {} elements where {} are needed"
func.func @rules_on_unknown_sizes(%x: tensor<?xf32>, %y: tensor<?xf32>, %n: index) {
  %0 = linalg.add ins(%x, %y : tensor<?xf32>, tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  %1 = tensor.extract_slice %x[0] [4] [1] : tensor<?xf32> to tensor<4xf32>
  %2 = tensor.cast %y : tensor<?xf32> to tensor<8xf32>
  %3 = tensor.expand_shape %x [[0, 1]] output_shape [%n, 2] : tensor<?xf32> into tensor<?x2xf32>
  return
}
