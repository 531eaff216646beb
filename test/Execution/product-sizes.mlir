// A `?` that turns out to be 1 is stretched, in gradients too. Sizes that do not meet are refused,
// also by code that was compiled for any size.
// RUN: scull-run %s --grad=0,1 --input=1x1x2xf32=1,2 --input=2x2x1xf32=1,2,3,4 | FileCheck %s
// RUN: scull-run %s --grad=0,1 --input=1x1x2xf32=1,2 --input=2x2x1xf32=1,2,3,4 --size-generic \
// RUN:   | FileCheck %s
// CHECK: result 0
// CHECK-NEXT: 16
// CHECK: result 1: 1x1x2xf32
// CHECK-NEXT: 4, 6
// CHECK: result 2: 2x2x1xf32

// RUN: not scull-run %s --input=2x3x4xf32=random --input=2x5x6xf32=random 2>&1 \
// RUN:   | FileCheck %s --check-prefix=KNOWN
// KNOWN: 'scull.matmul' op dimension 2 of x (4) and dimension 1 of y (5) are summed together

// RUN: scull-compile %s -o %t.so
// RUN: not scull-run %t.so --input=2x3x4xf32=random --input=2x5x6xf32=random 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SUMMED
// SUMMED: scull.matmul{{.*}}sizes 4 and 5 meet, so they must be equal
// RUN: not scull-run %t.so --input=1x3x4xf32=random --input=2x4x6xf32=random 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BATCH
// BATCH: scull.matmul{{.*}}sizes 1 and 2 meet, so they must be equal

!any = tensor<?x?x?xf32>
func.func @main(%x: !any, %y: !any) -> tensor<f32> {
  %product = scull.matmul %x, %y : !any
  %sum = scull.reduce_sum %product axes = [0, 1, 2] : (!any) -> tensor<f32>
  return %sum : tensor<f32>
}
