// RUN: scull-opt %s --scull-import-tm-tensor | FileCheck %s --implicit-check-not=tm_tensor.

// CHECK: %[[ORDER:.+]] = scull.sort_indices %[[X:.+]] axis = 0, descending = true
// CHECK: scull.take_along_axis %[[X]], %[[ORDER]]
func.func @sort(%x: tensor<4xf32>) -> tensor<4xf32> {
  %sorted = tm_tensor.sort dimension(0) outs(%x : tensor<4xf32>) {
  ^bb0(%a: f32, %b: f32):
    %is_first = arith.cmpf oge, %a, %b : f32
    tm_tensor.yield %is_first : i1
  } -> tensor<4xf32>
  return %sorted : tensor<4xf32>
}
