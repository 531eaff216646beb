// RUN: scull-opt %s --scull-xpu-pipeline=compile-to=scalars --scull-xpu-tile | FileCheck %s
// RUN: scull-run %s --entry=product --target=xpu-sim --explain | FileCheck %s --check-prefix=LIBRARY

!matrix = tensor<70x3000xf32>

// The cores of a group share a row.
// CHECK-LABEL: @tile(
// CHECK: xpu.tiling = {{.*}} tile = array<i64: 3, 77>
func.func @tile(%x: !matrix) -> !matrix {
  %y = scull.softmax %x {scull.schedule = {tile = [3, 77]}} : !matrix
  return %y : !matrix
}

// How they do is still open.
// CHECK-LABEL: @slice(
// CHECK: xpu.tiling = {{.*}} tile = array<i64: 3, {{[0-9][0-9][0-9]?}}>
func.func @slice(%x: !matrix) -> !matrix {
  %y = scull.softmax %x {scull.schedule = {slice = [3, 0]}} : !matrix
  return %y : !matrix
}

// LIBRARY: kernel 0: {{.*}}, with its contraction in the vendor's library
// LIBRARY-NOT: tile
// LIBRARY: kernel 1:
// LIBRARY: tile [7, 33] (scheduled)
func.func @product(%x: !matrix, %w: tensor<3000x40xf32>) -> tensor<70x40xf32> {
  %y = scull.matmul %x, %w {scull.schedule = {fuse = false}}
      : (!matrix, tensor<3000x40xf32>) -> tensor<70x40xf32>
  %z = scull.tanh %y {scull.schedule = {tile = [7, 33]}} : tensor<70x40xf32>
  return %z : tensor<70x40xf32>
}
