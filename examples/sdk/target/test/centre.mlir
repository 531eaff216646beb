// RUN: scull-run %plugins %s --target=c --check --size-generic \
// RUN:   --input=25x100xf32=random --input=25x100xi1=random
// RUN: scull-run %plugins %s --target=c --bisect --input=3x100xf32=random --input=3x100xi1=random \
// RUN:   | grep 'the lowering alone: agrees'

// A slice has ten rows, and sums of its own.
// RUN: scull-opt %plugins %s --scull-c-pipeline=compile-to=buffers --c-cut-sweeps | FileCheck %s
// CHECK: linalg.fill {{.*}} outs(%[[SUMS:.+]] : memref<100xf32
// CHECK: scf.for %[[ROW:.+]] = %{{.+}} to
// CHECK: memref.subview %arg0[%[[ROW]], 0]
// CHECK: %[[PARTIAL:.+]] = memref.alloc() : memref<100xf32>
// CHECK: arith.maximumf
// CHECK: ins(%[[PARTIAL]] : memref<100xf32>) outs(%[[SUMS]] :

!rows = tensor<?x100xf32>
func.func @main(%x: !rows, %keep: tensor<?x100xi1>) -> (tensor<?x100xf16>, tensor<100xf32>) {
  %top = scull.reduce_max %x axes = [1], keepdims = true : (!rows) -> tensor<?x1xf32>
  %y = scull.sub %x, %top : (!rows, tensor<?x1xf32>) -> !rows
  %z = scull.select %keep, %y, %x : (tensor<?x100xi1>, !rows, !rows) -> !rows
  %half = scull.cast %z : (!rows) -> tensor<?x100xf16>
  %sums = scull.reduce_sum %y axes = [0] : (!rows) -> tensor<100xf32>
  return %half, %sums : tensor<?x100xf16>, tensor<100xf32>
}
