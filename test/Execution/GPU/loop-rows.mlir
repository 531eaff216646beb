// A row of 5 floats need not start on a multiple of 16 bytes, so no access to it may be that wide.

// RUN: scull-run %s --target=cuda --compile-to=threads | FileCheck %s --implicit-check-not=vector.load
// RUN: %if opencl %{ scull-run %s --target=opencl --random --check %}

// CHECK: scf.while
// CHECK: gpu.launch
func.func @main(%rows: tensor<3x5xf32>) -> tensor<3x4xf32> {
  %steps = arith.constant 3 : index
  %0 = scull.loop %steps over(%rows : tensor<3x5xf32>) -> tensor<3x4xf32> {
  ^bb0(%row: tensor<5xf32>):
    %part = scull.slice %row[:4] : (tensor<5xf32>) -> tensor<4xf32>
    %negated = scull.neg %part : tensor<4xf32>
    scull.next %negated : tensor<4xf32>
  }
  return %0 : tensor<3x4xf32>
}
