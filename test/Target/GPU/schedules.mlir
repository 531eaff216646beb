// RUN: scull-opt %s --scull-gpu-pipeline="arch=sm_90 compile-to=scalars" --scull-gpu-tile=arch=sm_90 \
// RUN:   | FileCheck %s
// RUN: scull-opt %s --scull-gpu-pipeline=compile-to=scalars | sed 's/{tile = .64, 0, 64./{lanes = 4/' > %t
// RUN: %fails "a GPU's threads have no lanes" scull-opt %t --scull-gpu-tile

!matrix = tensor<128x256xf32>

// CHECK-LABEL: @both(
// CHECK: repeats = array<i64: 3, 1>, {{.*}} threads = array<i64: 2, 8>, vector = 2
func.func @both(%x: !matrix) -> !matrix {
  %y = scull.exp %x {scull.schedule = {tile = [6, 16], registers = [3, 2]}} : !matrix
  return %y : !matrix
}

// So many threads as cover the row.
// CHECK-LABEL: @whole_row(
// CHECK: repeats = array<i64: 1, 2>, {{.*}} threads = array<i64: {{[0-9]+}}, 32>, vector = 4
func.func @whole_row(%x: !matrix) -> !matrix {
  %y = scull.softmax %x {scull.schedule = {registers = [1, 8]}} : !matrix
  return %y : !matrix
}

// A tile alone leaves the threads open.
// CHECK-LABEL: @product(
// CHECK: repeats = array<i64: 4, 1, 1>, {{.*}} threads = array<i64: 16, 1, 16>, vector = 4
func.func @product(%x: !matrix, %w: tensor<256x128xf32>) -> tensor<128x128xf32> {
  %y = scull.matmul %x, %w {scull.schedule = {tile = [64, 0, 64]}}
      : (!matrix, tensor<256x128xf32>) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}
