// Winograd's form, forward and transposed, on an image whose sizes are not known.

// RUN: scull-run %s --compile-to=linalg | FileCheck %s --check-prefix=FORM
// FORM-COUNT-4: linalg.contract {{.*}} -> tensor<?x?x?x2x2x49xf32>

// RUN: scull-run %s --size-generic --input=2x48x5x8xf16=random --random \
// RUN:   --grad=0 --check | FileCheck %s
// CHECK: check: passed

func.func @main(%x: tensor<?x48x?x?xf16>, %w: tensor<49x48x3x3xf16>)
    -> (tensor<f16>, tensor<?x49x?x?xf16>) {
  %y = scull.conv %x, %w paddings = [0, 2, 1, 0]
      : (tensor<?x48x?x?xf16>, tensor<49x48x3x3xf16>) -> tensor<?x49x?x?xf16>
  %wave = scull.sin %y : tensor<?x49x?x?xf16>
  %loss = scull.reduce_sum %wave axes = [0, 1, 2, 3] : (tensor<?x49x?x?xf16>) -> tensor<f16>
  return %loss, %y : tensor<f16>, tensor<?x49x?x?xf16>
}
